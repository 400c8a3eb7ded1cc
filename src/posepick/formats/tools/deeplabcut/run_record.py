"""What DeepLabCut recorded of a run over a video, in the `_meta.pickle` beside its table."""

import re
from pathlib import Path
from typing import Any

from posepick.formats.tools.deeplabcut.plain_data import plain_data

MAX_BYTES = 1 << 22
_ENDINGS = ("_meta.pickle", "includingmetadata.pickle")
_OF_A_MODEL = re.compile("DLC|DeepCut|_superanimal")


def record_path(table: Path) -> Path | None:
    """The record of a table, which its tracked and filtered copies (`..._el_filtered.h5`) share."""
    stem = table.stem.removesuffix("filtered")  # Old versions put no underscore before it.
    while stem:
        for ending in _ENDINGS:
            if len(stem + ending) < 256 and (path := table.with_name(stem + ending)).is_file():
                return path
        stem = stem.rpartition("_")[0]
        if not _OF_A_MODEL.search(stem):
            break
    return None


class RunRecord:
    def __init__(self, path: Path) -> None:
        """Raises ValueError or OSError for a file that is no such record."""
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("it is far too large")
        stored = plain_data(path.read_bytes(), skip_objects=True)
        data = stored.get("data") if isinstance(stored, dict) else None
        if not isinstance(data, dict):
            raise ValueError("it holds no settings")
        box = _numbers(data.get("cropping_parameters"), 4)
        cropped = bool(data.get("cropping"))
        if cropped and not box:
            raise ValueError("its crop is not four numbers")
        self.crop = (box[0], box[2]) if cropped else None
        """The corner of the crop that the video was analysed in."""
        self.size = _whole_frame(data, box, cropped)
        """Width and height of the whole frame, as DeepLabCut saw it."""
        length = _numbers([data.get("nframes")], 1)
        self.length = int(length[0]) if length and 0 < length[0] < 2**62 else None
        self.counted = "pytorch-config" not in data
        """False where `length` is only what the video's header claims."""


def _numbers(value: Any, count: int) -> list[float]:
    """Empty for anything but `count` numbers."""
    if not isinstance(value, list | tuple) or len(value) != count:
        return []
    plain = all(isinstance(each, int | float) and abs(each) < 2**63 for each in value)
    return [float(each) for each in value] if plain else []


def _whole_frame(data: dict[str, Any], box: list[float], cropped: bool) -> tuple[int, int] | None:
    """PyTorch's `frame_dimensions` are width and height, and TensorFlow's are height and width.

    After a crop they are the crop's own, except from TensorFlow's model for one animal.
    """
    stated = _numbers(data.get("frame_dimensions"), 2) or [0, 0]
    width, height = stated if "pytorch-config" in data else stated[::-1]
    if box and not cropped:
        width, height = box[1], box[3]
    elif cropped:
        left, right, top, bottom = box
        larger = width > right - left + 1 or height > bottom - top + 1
        if not (larger and width >= right and height >= bottom):
            return None
    return (int(width), int(height)) if width > 0 and height > 0 else None
