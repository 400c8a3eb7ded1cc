"""A run of frames, each in a file or on a line of its own, read in chunks and without the faulty ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from posepick.core.poses import Poses
from posepick.formats.reading.left_out import LeftOut, batches

Content = TypeVar("Content")
CHUNK_FRAMES = 2_000
MOST_HELD = 2_000_000
"""Points that are kept from the first reading, so that a short run is read only once."""


def series(
    frames: Callable[[], Iterable[tuple[int, Content]]],
    convert: Callable[[Sequence[tuple[int, Content]]], Poses],
    name: Callable[[tuple[int, Content]], str | Path],
    left_out: LeftOut,
) -> tuple[np.ndarray, Callable[[], Iterator[Poses]]]:
    """The numbers of the sound frames, and `Clip.chunks` for them."""
    sound: list[int] = []
    held: list[Poses] = []
    points = held_frames = 0
    for batch in batches(frames(), CHUNK_FRAMES):
        kept, poses = left_out.using(batch, convert, name)
        sound += [frame for frame, _ in kept]
        if (points := points + poses.visibility.size) <= MOST_HELD:
            held.append(poses)
            held_frames = len(sound)
    later = set(sound[held_frames:])

    def chunks() -> Iterator[Poses]:
        yield from held or [convert([])] * (not later)
        if later:
            yield from map(convert, batches((each for each in frames() if each[0] in later), CHUNK_FRAMES))

    return np.array(sound, np.int64), chunks
