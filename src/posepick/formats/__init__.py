"""Other tools' files of poses: reading them, finding them, and writing them."""

from posepick.formats.discovery.beside import is_rendering, predictions_beside, series_beside, video_named_by
from posepick.formats.discovery.deeplabcut_project import Workspace
from posepick.formats.discovery.folders import open_workspace, pose_files_in
from posepick.formats.dispatch import read, summary, write
from posepick.formats.model import (
    Clip,
    Export,
    ExportedFrame,
    ExportedPredictions,
    PoseFile,
    ReadOptions,
    Written,
)
from posepick.formats.paths import locate
from posepick.formats.registry import READERS, WRITERS

__all__ = [
    "READERS",
    "WRITERS",
    "Clip",
    "Export",
    "ExportedFrame",
    "ExportedPredictions",
    "PoseFile",
    "ReadOptions",
    "Workspace",
    "Written",
    "is_rendering",
    "locate",
    "open_workspace",
    "pose_files_in",
    "predictions_beside",
    "read",
    "series_beside",
    "summary",
    "video_named_by",
    "write",
]
