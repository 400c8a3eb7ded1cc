"""The parts of a `Clip` that are read when they are asked for: its chunks, and its saved pictures."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from posepick import media
from posepick.core.poses import Poses
from posepick.formats.model import CHUNK_FRAMES, Clip
from posepick.formats.reading.left_out import LeftOut, batches

Content = TypeVar("Content")
_BATCH = 2_000
MOST_HELD = 2_000_000
"""Points that are kept from the first reading, so that a short run is read only once."""


def chunked(poses: Poses) -> Callable[[], Iterator[Poses]]:
    """`Clip.chunks` for poses that are already in memory."""

    def chunks() -> Iterator[Poses]:
        starts = np.unique(poses.frame, return_index=True)[1][CHUNK_FRAMES::CHUNK_FRAMES].tolist()
        for start, stop in zip([0, *starts], [*starts, len(poses)], strict=True):
            yield poses[start:stop]

    return chunks


def series(
    frames: Callable[[], Iterable[tuple[int, Content]]],
    convert: Callable[[Sequence[tuple[int, Content]]], Poses],
    name: Callable[[tuple[int, Content]], str | Path],
    left_out: LeftOut,
) -> tuple[np.ndarray, Callable[[], Iterator[Poses]]]:
    """For frames in a file or on a line each: the numbers of the sound ones, and their `Clip.chunks`."""
    sound: list[int] = []
    held: list[Poses] = []
    points = held_frames = 0
    for batch in batches(frames(), _BATCH):
        kept, poses = left_out.using(batch, convert, name)
        sound += [frame for frame, _ in kept]
        if (points := points + poses.visibility.size) <= MOST_HELD:
            held.append(poses)
            held_frames = len(sound)
    later = set(sound[held_frames:])

    def chunks() -> Iterator[Poses]:
        yield from held or [convert([])] * (not later)
        if later:
            yield from map(convert, batches((each for each in frames() if each[0] in later), _BATCH))

    return np.array(sound, np.int64), chunks


def with_copies(clip: Clip, folder: Path, of_depth: Container[int] = ()) -> Clip:
    """With the pictures that an export saved, if the `copy` that each frame is tagged with is there."""
    saved = {frame: folder / str(tags["copy"]) for frame, tags in clip.tags.items() if "copy" in tags}
    if not saved or len(saved) < len(clip.frames) or not all(map(Path.is_file, saved.values())):
        return clip
    return replace(clip, embedded=lambda frame: media.read_image(saved[frame], raw=frame in of_depth))
