"""Telling whether a video is the same footage as another, encoded again, from a few small grey frames."""

import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from posepick.core.files import replacing
from posepick.media.base import Media
from posepick.media.files import spread

FRAMES, _BUDGET = 8, 128
_LONGEST, _LEAST_BLOCK = 200, 6
_MOST_DIFFERENCE = 60
"""Grey levels by which a coarse encoding may differ in a frame's worst block."""
_NOISE = 10
"""The same for a fine encoding, in a frame that shows nothing but the backdrop."""
_TAIL = 6
"""How far compression's worst block may lie above the difference that nine blocks in ten keep within."""
_SHARE = 0.5
"""Of what stands out from the backdrop, how much may differ. A subject that is elsewhere differs by all."""
_MOST_OFFSET = 4
_SHIFTED = 0.8
"""A neighbouring frame whose difference is under this share of the frame's own is the true match."""

Sketch = Mapping[int, np.ndarray]
"""Some frames of a video by their numbers, each `shrunk`."""


def block_of(size: tuple[int, int]) -> int:
    """The side of the squares that are averaged: enough to even out compression, and to keep a fly."""
    return max(_LEAST_BLOCK, -(-max(size) // _LONGEST))


def shrunk(rgb: np.ndarray) -> np.ndarray:
    image = Image.fromarray(rgb)
    return np.asarray(image.convert("L").reduce(block_of(image.size)))


def save(sketch: Sketch, path: Path) -> None:
    named: dict[str, Any] = {str(frame): pixels for frame, pixels in sketch.items()}
    with replacing(path) as scratch:
        np.savez_compressed(scratch, **named)


def load(path: Path) -> Sketch:
    """Empty if there is none."""
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as saved:
        return {int(frame): saved[frame] for frame in saved.files}
    return {}


def cheap_spread(video: Media, count: int, budget: int) -> list[int]:
    """Up to `count` frames from all through a video, for which about `budget` frames at most are decoded."""
    offered = video.keyframes
    if 2 * len(offered) <= count:
        offered = np.unique(offered[:, None] + np.arange(budget // len(offered)))
        offered = offered[offered < len(video)]
    return offered[spread(len(offered) - 1, count)].tolist()


class Sketcher:
    """A video's small frames, each decoded once."""

    def __init__(self, video: Media) -> None:
        self.video = video
        self._seen: dict[int, np.ndarray] = {}

    def at(self, frames: Iterable[int]) -> Sketch:
        """Those of the frames that the video has and can decode."""
        wanted = [frame for frame in frames if 0 <= frame < len(self.video)]
        if missing := set(wanted) - set(self._seen):
            self._seen |= {frame: shrunk(rgb) for frame, rgb in self.video.read_sound(missing)}
        return {frame: self._seen[frame] for frame in wanted if frame in self._seen}

    @cached_property
    def sketch(self) -> Sketch:
        return self.at(cheap_spread(self.video, FRAMES, _BUDGET))

    @cached_property
    def _backdrop(self) -> np.ndarray:
        first, *others = self.sketch.values()
        return np.median([first, *(each for each in others if each.shape == first.shape)], axis=0)

    def contradicts(self, other: Sketch) -> bool:
        """Whether one of the other's frames shows something else than ours. Those at hand are tried first."""
        if not self.sketch:
            return True
        for frame in sorted(other, key=lambda frame: frame not in self._seen):
            ours = self.at([frame]).get(frame)
            if ours is not None and not self._matches(ours, other[frame]):
                return True
        return False

    def _matches(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        if not ours.shape == theirs.shape == self._backdrop.shape:
            return False
        if abs(ours.mean() - theirs.mean()) > _MOST_OFFSET:
            return False
        difference = _difference(ours, theirs)
        content = _worst(ours, self._backdrop)
        allowed = max(_NOISE, _TAIL * float(np.quantile(difference, 0.9)), _SHARE * content)
        return bool(difference.max() <= min(allowed, _MOST_DIFFERENCE))

    def shows(self, other: Sketch) -> bool:
        """Whether the other's frames are this video's, at the same numbers.

        Frames of the bare backdrop prove nothing, since any recording of that scene has them.
        """
        if self.contradicts(other):
            return False
        ours = self.at(other)
        telling = [
            frame
            for frame, pixels in ours.items()
            if _SHARE * _worst(pixels, self._backdrop) > max(_worst(pixels, other[frame]), _NOISE / 2)
        ]
        if len(telling) < (2 if len(other) > 3 else 1):
            return False
        return not self._is_shifted({frame: other[frame] for frame in telling})

    def _is_shifted(self, other: Sketch) -> bool:
        """Slow motion hides a shift of a few frames, but the frames before or after then fit better."""
        ours = self.at(frame + step for frame in other for step in (-1, 0, 1))
        for step in (-1, 1):
            frames = [frame for frame in other if frame + step in ours]
            here = sum(_energy(ours[frame], other[frame]) for frame in frames)
            beside = sum(_energy(ours[frame + step], other[frame]) for frame in frames)
            if beside < _SHIFTED * here:
                return True
        return False


def _difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    difference = a.astype(np.float32) - b
    return np.abs(difference - difference.mean())


def _worst(a: np.ndarray, b: np.ndarray) -> float:
    return float(_difference(a, b).max())


def _energy(a: np.ndarray, b: np.ndarray) -> float:
    """The fourth power lets a small subject outweigh the noise of a whole picture."""
    return float((_difference(a, b) ** 4).sum())
