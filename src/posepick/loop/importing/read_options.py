"""What the user says of a file that does not say it, and what a file must be for the loop to use it."""

from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import Keypoints, given_skeleton
from posepick.formats.model import PoseFile, ReadOptions

MOST_STRIDE = 100_000


def read_options(
    keypoints: Keypoints | None, stride: int | None = None, *, predictions: bool = False
) -> ReadOptions:
    if stride is not None and not 1 <= stride <= MOST_STRIDE:
        raise UsageError(f"--stride must be 1 to {MOST_STRIDE:,}.")
    return ReadOptions(None if keypoints is None else given_skeleton(keypoints), stride, predictions)


def need_pictures(file: PoseFile) -> None:
    if any(clip.units == "space" for clip in file.clips):
        raise PosepickError(
            f"{file.path} holds 3D poses, which have no place in a picture. Give the 2D model's output."
        )
