"""Lightning Pose's labels and predictions: DeepLabCut's CSV layout."""

from posepick.formats.model import PoseFile
from posepick.formats.probe import Probe
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.deeplabcut.reader import is_lightning_pose, open_table, pose_file

recognises = is_lightning_pose


def read(probe: Probe) -> PoseFile:
    left_out = LeftOut(probe.path, "row")
    return left_out.onto(pose_file(probe, "lightning-pose", open_table(probe, left_out)))
