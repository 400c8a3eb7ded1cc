"""Label Studio: its native JSON."""

from posepick.formats.declarations import Holds, Reader
from posepick.formats.tools.label_studio.reader import read, recognises

READER = Reader(recognises, read, holds=Holds(crowds=False, corner_origin=True))
