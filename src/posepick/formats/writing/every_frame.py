"""A video's predictions a block of frames at a time, for tables that have a row for every frame."""

from collections.abc import Iterator

from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.formats.model import ExportedPredictions

_BLOCK_CELLS = 500_000


def block_frames(cells_a_frame: int) -> int:
    return max(_BLOCK_CELLS // cells_a_frame, 1)


def every_frame(predicted: ExportedPredictions, step: int) -> Iterator[tuple[range, Poses]]:
    """All of the source's frames, at most `step` at a time, with their poses."""
    done, length = 0, predicted.source_frames

    def blocks(poses: Poses, stop: int) -> Iterator[tuple[range, Poses]]:
        for start in range(done, stop, step):
            frames = range(start, min(start + step, stop))
            yield frames, poses.between(frames.start, frames.stop)
            report(f"Writing {predicted.source_name}", frames.stop, length)

    for poses in predicted.chunks():
        if len(poses):
            stop = min(int(poses.frame[-1]) + 1, length)
            yield from blocks(poses, stop)
            done = stop
    yield from blocks(poses[:0], length)
