"""A pose tracker in the manner of PoseFlow (Xiu et al. 2018), without its image features.

Each frame's poses are matched one to one with those of the frame before. A pose that is left over
may resume a track that was lost in the last MAX_GAP frames. No pose is ever added, moved or dropped.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from posepick.core.matching import assign, first_rows, pairs_within
from posepick.core.poses import Poses
from posepick.tracking.likeness import Likeness

MAX_GAP = 100
"""The most frames for which a track may go unseen."""
_POINTS_AT_ONCE = 100_000
_CANDIDATES_AT_ONCE = 20_000


def track(poses: Poses) -> Poses:
    """The same rows, with tracks named 0, 1... in order of appearance. A pose with no point gets none."""
    return next(track_chunks([poses]))


def track_chunks(chunks: Iterable[Poses]) -> Iterator[Poses]:
    """`track` for chunks in frame order that split no frame. A track has one name in all of them."""
    tracker = Tracker()
    for poses in chunks:
        numbers = tracker.identify(poses)
        used = np.unique(numbers[numbers >= 0])
        local = np.where(numbers < 0, -1, np.searchsorted(used, numbers)).astype(np.int32)
        yield replace(poses, track=local, track_names=tuple(map(str, used.tolist())))


class Tracker:
    """Remembers the last pose of each live track, and nothing else."""

    def __init__(self) -> None:
        self._last: list[Poses] = []
        self._numbers = np.empty(0, np.int64)
        self._count = 0

    def identify(self, poses: Poses) -> np.ndarray:
        """(N,) the track numbers of the next chunk, or -1 for a pose with no point."""
        numbers = np.full(len(poses), -1, np.int64)
        rows = np.flatnonzero(poses.placed.any(axis=1))
        frame = poses.frame[rows]
        starts = np.unique(np.searchsorted(frame, frame[:: _POINTS_AT_ONCE // len(poses.skeleton)]))
        for start, stop in pairwise([*starts, len(rows)]):
            numbers[rows[start:stop]] = self._advance(poses[rows[start:stop]])
        return numbers

    def _advance(self, new: Poses) -> np.ndarray:
        known = len(self._numbers)
        poses = Poses.concatenate([*self._last, new])
        likeness = Likeness(poses)
        before = _follow(poses.frame, known, likeness)
        ended = _resume(poses.frame, known, likeness, before)

        linked = np.flatnonzero(before >= 0)
        first = first_rows(before[linked], linked, len(poses))
        born = np.flatnonzero(before < 0)[known:]
        numbers = np.empty(len(poses), np.int64)
        numbers[:known], numbers[born] = self._numbers, self._count + np.arange(len(born))
        numbers = numbers[first]

        live = ended & (poses.frame >= poses.frame[-1] - MAX_GAP)
        self._last, self._numbers, self._count = [poses[live]], numbers[live], self._count + len(born)
        return numbers[known:]


def _follow(frame: np.ndarray, known: int, likeness: Likeness) -> np.ndarray:
    """For each row after the first `known`, its row in the last frame that held any; else -1."""
    place = np.cumsum(np.diff(frame, prepend=frame[0]) > 0)
    j, i = pairs_within(place - 1, place)
    gap = frame[j] - frame[i]
    lone = np.bincount(place)[place] == 1
    possible = (j >= known) & (gap <= MAX_GAP + 1) & likeness.possible(i, j, lone[i] & lone[j] & (gap == 1))
    i, j = i[possible], j[possible]
    # The usual pair has no rival, and so needs no closer look.
    rivalled = np.flatnonzero((np.bincount(i)[i] > 1) | (np.bincount(j)[j] > 1))
    kept = np.ones(len(i), bool)
    a, b = i[rivalled], j[rivalled]
    kept[rivalled] = assign(a, b, likeness.gain(a, b), place[b])
    before = np.full(len(frame), -1)
    before[j[kept]] = i[kept]
    return before


def _resume(frame: np.ndarray, known: int, likeness: Likeness, before: np.ndarray) -> np.ndarray:
    """Give rows with nothing `before` them the likest lost track. Returns which rows end their tracks."""
    ended = np.ones(len(frame), bool)
    ended[before[before >= 0]] = False
    ends, starts = np.flatnonzero(ended), np.flatnonzero(before < 0)[known:]
    first = np.searchsorted(frame[ends], frame[starts] - MAX_GAP - 1)
    count = np.searchsorted(frame[ends], frame[starts]) - first
    batch = np.cumsum(count)[np.searchsorted(frame[starts], frame[starts])] // _CANDIDATES_AT_ONCE
    for some in np.split(np.arange(len(starts)), np.flatnonzero(np.diff(batch)) + 1):
        n = count[some]
        j = np.repeat(starts[some], n)
        i = ends[np.arange(len(j)) + np.repeat(first[some] - (np.cumsum(n) - n), n)]
        possible = ended[i] & likeness.possible(i, j)
        i, j = i[possible], j[possible]
        order = np.lexsort((-frame[i], -likeness.gain(i, j), frame[j]))
        for end, start in zip(i[order].tolist(), j[order].tolist(), strict=True):
            if ended[end] and before[start] < 0:
                before[start], ended[end] = end, False
    return ended
