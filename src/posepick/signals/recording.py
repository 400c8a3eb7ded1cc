"""One source's predictions, cut into overlapping blocks that do not depend on how they were read."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from posepick.core.poses import Poses
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.tracking.bodies import FARTHEST
from posepick.tracking.poseflow import MAX_GAP

MARGIN = MAX_GAP + 12
"""Frames of context on each side of a block: as far as any signal looks."""
_BLOCK_POINTS = 70_000
_SAMPLE_POINTS = 70_000


def _bounded(poses: Poses) -> Poses:
    """With wild coordinates brought in far enough that their squares cannot overflow."""
    wild = (poses.points > FARTHEST).any() or (poses.points < -FARTHEST).any()
    return replace(poses, points=poses.points.clip(-FARTHEST, FARTHEST)) if wild else poses


@dataclass(frozen=True)
class Block:
    """A run of frames with its margins."""

    poses: Poses
    frames: np.ndarray
    """The frames that the model looked at."""
    ticks: np.ndarray
    """Their times, in steps of the recording: two frames are neighbours if their ticks differ by 1."""
    own: slice
    """The part of `frames` that is not margin."""


class Recording:
    """Reads the predictions once to learn what is usual, and again whenever `blocks` is called."""

    def __init__(
        self, chunks: Callable[[], Iterable[Poses]], frames: np.ndarray | None, ordered: bool
    ) -> None:
        self.chunks: Callable[[], Iterable[Poses]] = lambda: map(_bounded, chunks())
        self.ordered = ordered
        self.sample = Poses.empty(Skeleton(("point",)))
        """The instances of a bounded number of evenly spread frames."""
        self.most = 0
        """The most subjects in any frame."""
        self.identified = True
        """Whether every subject has an identity, and there are no more identities than `most`."""
        given = np.asarray([] if frames is None else frames, np.int64)
        given = given if (np.diff(given) > 0).all() else np.unique(given)
        others, tally = self._survey(given)
        self.frames = np.sort(np.concatenate([given, *others]), kind="stable")
        tally[0] = len(self.frames) - tally[1:].sum()
        self.usual = int(np.searchsorted(tally.cumsum(), len(self.frames) / 2))
        """The median number of subjects in a frame."""
        gaps = np.diff(self.frames)
        self._step = int(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 1

    def _survey(self, given: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Frames that hold an instance but were not `given`, and how many frames hold 0, 1... subjects."""
        others, tally, names = [], np.zeros(1, np.int64), set()
        seen, stride, places = 0, 1, np.empty(0, np.int64)
        for poses in self.chunks():
            opens = np.diff(poses.frame, prepend=poses.frame[:1] - 1) > 0
            held, place = poses.frame[opens], np.cumsum(opens) - 1
            others.append(held[np.searchsorted(given, held) == np.searchsorted(given, held, side="right")])
            real = poses.placed.any(axis=1)
            counts = np.bincount(np.bincount(place[real]), minlength=len(tally))
            tally = counts + np.pad(tally, (0, len(counts) - len(tally)))
            tracks = poses.track[real]
            self.identified &= bool((tracks >= 0).all())
            if self.identified:
                names |= {poses.track_names[i] for i in np.flatnonzero(np.bincount(tracks))}

            taken = real & ((place + seen) % stride == 0)
            places = np.concatenate([places, place[taken] + seen])
            rows, seen = np.flatnonzero(taken), seen + len(held)
            kept = np.ones(len(places), bool)
            while kept.sum() * len(poses.skeleton) > _SAMPLE_POINTS and stride < seen:
                stride *= 2
                kept = places % stride == 0
            old = len(self.sample)
            self.sample = Poses.concatenate([poses[rows[kept[old:]]], self.sample[kept[:old]]])
            places = places[kept]
        if len(others) == 1:  # One chunk is in memory already, and need not be read again.
            self.chunks = [poses].copy
        self.most = len(tally) - 1
        self.identified &= len(names) <= self.most
        return others, tally

    def blocks(self, chunks: Iterable[Poses] | None = None) -> Iterator[Block]:
        """Every frame once, with its margins. `chunks` stands in for the recording's own poses."""
        unread = iter(self.chunks() if chunks is None else chunks)
        held = self.sample[:0]
        length = max(4 * MARGIN, _BLOCK_POINTS // (len(held.skeleton) * max(self.usual, 1)))
        starts = range(0, len(self.frames), length)
        for start in steps(starts, "Scoring frames", len(starts)):
            first = max(start - MARGIN, 0)
            frames = self.frames[first : start + length + MARGIN]
            pieces = [held[np.searchsorted(held.frame, frames[0]) :]]
            while not len(pieces[-1]) or pieces[-1].frame[-1] < frames[-1]:
                if (poses := next(unread, None)) is None:
                    break
                pieces.append(poses)
            held = Poses.concatenate(pieces)
            gaps = np.maximum(np.diff(frames, prepend=frames[0]) // self._step, 1)
            ticks = np.cumsum(gaps) if self.ordered else np.arange(len(frames)) * 2 * MARGIN
            own = slice(start - first, start - first + length)
            yield Block(held.between(frames[0], frames[-1] + 1), frames, ticks, own)
