"""A plain CSV of poses, with a row for each instance or for each point."""

from posepick.formats.declarations import Addressing, Holds, Reader
from posepick.formats.tools.plain_csv.reader import read, recognises

_ROWS = Addressing("every frame", may_count_from_1=True)
READER = Reader(recognises, read, holds=Holds(completeness="mark stays"), rows=_ROWS)
