"""What a video and an image folder have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.media import brightness, files

_MOST_DRIFT = 0.4
"""In frames. From a half on, the frame nearest to a time is another one."""


class BadFramesError(PosepickError):
    """Some frames cannot be read, while the source's others may be."""

    def __init__(self, message: str, frames: range = range(0)) -> None:
        super().__init__(message)
        self.frames = frames


class Media(ABC):
    """Upright frames, numbered from 0. Use one object from one thread at a time."""

    path: Path
    size: tuple[int, int]
    """Upright width and height; a folder gives its first image's."""
    keyframes: np.ndarray
    """The frames that are cheap to reach, ascending."""
    names: list[str] | None = None
    """A folder's file names, in frame order."""
    fps: float | None = None
    times: np.ndarray | None = None
    """For each frame of a video, the seconds since the first."""
    camera: Camera | None = None
    """The intrinsics of a folder of depth images."""
    turn: tuple[int, int, int] = (0, 1, 1)
    """What made a video's stored frames upright: whether to transpose, then the step along x and along y."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _read(self, frames: list[int], max_side: int | None, raw: bool) -> Iterator[np.ndarray]:
        """The pixels of `frames`, which are ascending, distinct and in range."""

    def close(self) -> None:  # noqa: B027 (a folder keeps no file open)
        """Let go of any open file. A later read opens it again."""

    @cached_property
    def fingerprint(self) -> str:
        return files.fingerprint(self.path)

    def _deep_values(self, frame: int) -> np.ndarray | None:
        """The stored values of a frame, if they have over 8 bits and no fixed scale."""
        return None

    @cached_property
    def white(self) -> float | None:
        """The value that is shown as white in every frame of over 8 bits. None if there are none."""
        return self.scale_from(None)

    def scale_from(self, so_far: float | None) -> float | None:
        """`white` for a source that has been shown with `so_far` until now."""
        return brightness.white_of(self._deep_sample(), so_far)

    def _deep_sample(self) -> Iterator[np.ndarray]:
        for frame in files.spread(len(self) - 1, brightness.SAMPLED):
            with suppress(PosepickError):
                if (values := self._deep_values(frame)) is not None:
                    yield values

    def stated_lengths(self) -> set[int]:
        """The numbers of frames that a tool which trusts the file's header may take it to have."""
        return {len(self)}

    @property
    def evenly_timed(self) -> bool:
        """Whether frame N is shown at N / fps, which tools that seek by time take for granted."""
        if self.times is None or not self.fps:
            return True
        drift = self.times * self.fps - np.arange(len(self.times))
        return bool(np.abs(drift).max() < _MOST_DRIFT)

    def read(self, frame: int, raw: bool = False) -> np.ndarray:
        """(H, W, 3) uint8 pixels. With `raw`, a 16-bit single-channel image stays (H, W) uint16."""
        return next(self.read_many([frame], raw=raw))[1]

    def read_many(
        self, frames: Iterable[int], max_side: int | None = None, raw: bool = False
    ) -> Iterator[tuple[int, np.ndarray]]:
        """(frame, pixels) once for each of `frames`, ascending, shrunk to `max_side` if larger."""
        wanted = sorted({int(frame) for frame in frames})
        for frame in wanted[:1] + wanted[-1:]:
            if not 0 <= frame < len(self):
                raise PosepickError(f"{self.path} has no frame {frame}: its frames are 0 to {len(self) - 1}.")
        return zip(wanted, self._read(wanted, max_side, raw), strict=True)

    def read_sound(
        self,
        frames: Iterable[int],
        max_side: int | None = None,
        raw: bool = False,
        failed: Callable[[BadFramesError], object] = lambda _: None,
    ) -> Iterator[tuple[int, np.ndarray]]:
        """As `read_many`, less the frames that cannot be read. `failed` hears of those."""
        left = sorted({int(frame) for frame in frames})
        while left:
            done = 0
            try:
                for pair in self.read_many(left, max_side, raw):
                    done += 1
                    yield pair
            except BadFramesError as error:
                failed(error)
                left = [frame for frame in left[done + 1 :] if frame not in error.frames]
            else:
                return

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
