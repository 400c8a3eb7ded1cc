"""A long recording, a stretch of frames at a time."""

from collections.abc import Callable, Iterable, Iterator

from posepick.core.poses import Poses

Chunks = Callable[[], Iterable[Poses]]
"""Reads the poses anew, in frame order, splitting no frame."""


def blocks(chunks: Iterable[Poses], length: int, margin: int = 0) -> Iterator[tuple[range, Poses]]:
    """Each stretch that holds a pose, with the poses in it and in `margin` frames on both sides.

    Stretches start at multiples of `length`, so that no result depends on how the poses were read.
    """
    unread, held, done = iter(chunks), list[Poses](), 0

    def read_past(frame: int) -> Poses | None:
        while not held or held[-1].frame[-1] < frame:
            if (poses := next(unread, None)) is None:
                break
            held.extend([poses] if len(poses) else [])
        held[:] = [Poses.concatenate(held)] if held else []
        return held[0] if held else None

    while (poses := read_past(done)) is not None and poses.frame[-1] >= done:
        start = int(poses.frame[poses.frame.searchsorted(done)]) // length * length
        done = start + length
        poses = read_past(done + margin) or poses
        yield range(start, done), poses.between(start - margin, done + margin)
        rest = poses[poses.frame.searchsorted(done - margin) :]
        held[:] = [rest] if len(rest) else []
