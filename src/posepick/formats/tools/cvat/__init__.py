"""CVAT: its XML and its archives."""

from posepick.formats.declarations import Holds, Reader
from posepick.formats.tools.cvat.reader import read, recognises

READER = Reader(recognises, read, holds=Holds(crowds=False, corner_origin=True, runs=False))
