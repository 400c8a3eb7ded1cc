"""Ultralytics YOLO: labelled sets with a data.yaml, and the text files of its predictions."""

from posepick.formats.declarations import Addressing, Files, Holds, Reader
from posepick.formats.tools.yolo.holding import as_held, boxed
from posepick.formats.tools.yolo.reader import read, recognises

_HOLDS = Holds(crowds=False, completeness="always", corner_origin=True, clipped=as_held, boxed=boxed)
_FILES = Files(parts="labels/*/*.txt")
READER = Reader(recognises, read, holds=_HOLDS, rows=Addressing("strided"), files=_FILES)
