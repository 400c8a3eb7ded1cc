"""DeepLabCut, and Lightning Pose, which shares its tables."""

from posepick.formats.declarations import Addressing, Files, Holds, Reader
from posepick.formats.tools.deeplabcut import lightning_reader, reader
from posepick.formats.tools.deeplabcut.project_files import MACHINE_LABELS

_HOLDS = Holds(occlusion=False, crowds=False, completeness="by points", fixed_individuals=True)
# Whether a video is turned depends on the tool's version, and on that of the library that decodes for it.
_ROWS = Addressing(may_ignore_rotation=True)
_FILES = Files(twins=(".h5", ".csv"), prelabels=MACHINE_LABELS)
READER = Reader(reader.recognises, reader.read, holds=_HOLDS, rows=_ROWS, files=_FILES)
LIGHTNING_POSE_READER = Reader(lightning_reader.recognises, lightning_reader.read, holds=_HOLDS, rows=_ROWS)
