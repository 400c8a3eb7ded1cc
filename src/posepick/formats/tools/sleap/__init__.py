"""SLEAP's .slp files."""

from posepick.formats.declarations import Holds, Reader
from posepick.formats.tools.sleap.reader import read, recognises

READER = Reader(recognises, read, holds=Holds(occlusion=False, crowds=False, completeness="by points"))
