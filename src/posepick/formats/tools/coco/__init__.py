"""COCO keypoint annotations and results."""

from posepick.formats.declarations import Addressing, Holds, Reader
from posepick.formats.tools.coco import reader, results

READER = Reader(reader.recognises, reader.read, holds=Holds(completeness="mark stays", needs_class=True))
RESULTS_READER = Reader(results.recognises, results.read, rows=Addressing("image ids"))
