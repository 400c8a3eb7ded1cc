"""Whether a file counts a video's frames as we do. YOLO numbers those that it saw, and records no stride."""

from collections.abc import Collection
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.outcome import Outcome

_LOST_AT_END = 2
"""Frames that another decoder may fail to give at the end of a video."""


def explains(stated: Collection[int], length: int) -> bool:
    """Whether a tool may have counted `length` frames in a video whose header and decoding give `stated`."""
    return min(stated) - _LOST_AT_END <= length <= max(stated)


def is_strided(file: PoseFile) -> bool:
    return declared(file.format).rows.numbering == "strided"


def check_stride(file: PoseFile, clip: Clip, video: Path | str, frames: int, command: str) -> None:
    """Files that end early may have been made with a stride."""
    last = int(clip.frames[-1]) + 1
    if is_strided(file) and 2 * last <= frames:
        raise PosepickError(
            f"{file.path} ends at file number {last}, and {video} has {frames} frames or more, as when YOLO "
            f"is run with vid_stride={frames // last}. Give its vid_stride, or 1 if it saw every frame: "
            f"{command}"
        )


def check_reach(file: PoseFile, clip: Clip, frames: int) -> None:
    """Refuse a stride that puts YOLO's files past the end of the video."""
    if clip.step > 1 and clip.frames[-1] >= frames + _LOST_AT_END:
        raise PosepickError(
            f"With --stride {clip.step}, {file.path} reaches frame {clip.frames[-1]}, and its video has "
            f"{frames} frames. Give the vid_stride that YOLO was run with."
        )


def tell_of_stride(file: PoseFile, outcome: Outcome) -> None:
    outcome.note(
        f"The video of {file.path} was not found, so nothing shows whether YOLO saw every frame. "
        "If it was run with vid_stride, give that with --stride."
    )
