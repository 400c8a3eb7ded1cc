"""Other tools' files of poses: reading them, finding them, and writing them."""

from posepick.formats.beside import is_rendering, predictions_beside, series_beside, video_named_by
from posepick.formats.deeplabcut.workspace import Workspace
from posepick.formats.dispatch import READERS, WRITERS, read, summary, write
from posepick.formats.folders import open_workspace, pose_files_in
from posepick.formats.model import Bundle, Clip, Hints, Item, PoseFile, Sequenced, Written
from posepick.formats.outgoing import png_name
from posepick.formats.paths import locate

__all__ = [
    "READERS",
    "WRITERS",
    "Bundle",
    "Clip",
    "Hints",
    "Item",
    "PoseFile",
    "Sequenced",
    "Workspace",
    "Written",
    "is_rendering",
    "locate",
    "open_workspace",
    "png_name",
    "pose_files_in",
    "predictions_beside",
    "read",
    "series_beside",
    "summary",
    "video_named_by",
    "write",
]
