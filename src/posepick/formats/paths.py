"""Paths that a file names, perhaps from another machine or operating system, and numbered ones."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

_EXTRACTED = re.compile(r"(?:img|frame_?)?([0-9]+)", re.IGNORECASE)
_CVAT_FRAME = re.compile(r"frame_[0-9]{6}(\.PNG|\.png|\.\*)?")


def forward(named: str) -> str:
    return named.replace("\\", "/")


def last_part(named: str) -> Path:
    """The file's own name, without its folders."""
    return Path(forward(named).rstrip("/").rpartition("/")[2])


def extracted_number(name: PurePosixPath) -> int | None:
    """The frame that a picture taken from a video is named after, as in `img0012.png`."""
    number = _EXTRACTED.fullmatch(name.stem)
    return int(number[1]) if number else None


def is_extracted(picture: Path) -> bool:
    """Whether it lies where DeepLabCut and Lightning Pose keep the frames that they took from videos."""
    return "labeled-data" in (picture.parent.name, picture.parent.parent.name)


def is_frame_of_task(name: PurePosixPath) -> bool:
    """Whether it is named as CVAT names the frames of a task's video, in any format that it exports."""
    return bool(_CVAT_FRAME.fullmatch(name.name))


def locate(named: str, near: Path) -> Path | None:
    """Find the video or image that the file or folder `near` names; None if it is not here.

    An absolute path that exists wins. Otherwise the longest tail of the path that exists in `near`'s
    folder or a folder above it does. A bare name cut from a longer path counts only in `near`'s own
    folder and its `videos` and `images`, since further off it would be some other `img001.png`.
    """
    # os.path.exists, unlike Path.exists, is false for a name that is too long or a folder that is shut.
    return next((path for path in _candidates(forward(named), near) if os.path.exists(path)), None)  # noqa: PTH110


def numbered(first: Path) -> Iterator[Path]:
    """`first`, `first-2`, `first-3` and so on."""
    yield first
    yield from (first.with_stem(f"{first.stem}-{number}") for number in count(2))


def _candidates(named: str, near: Path) -> Iterator[Path]:
    parts = [part for part in named.split("/") if part not in ("", ".")][-32:]
    if not parts:
        return
    if Path(named).is_absolute():
        yield Path(named)
    folder = near.absolute() if near.is_dir() else near.absolute().parent
    for start in range(len(parts) - 1):
        for base in (folder, *folder.parents):
            yield Path(os.path.normpath(base.joinpath(*parts[start:])))
    yield from (base / parts[-1] for base in (folder, folder / "videos", folder / "images"))
    if len(parts) == 1:
        yield from (base / parts[0] for base in folder.parents)
    elif folder.name == "predictions":
        yield folder.parent / parts[-1]
