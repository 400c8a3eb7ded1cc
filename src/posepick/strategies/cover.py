"""Greedy facility location: the frames whose labels would bring all other frames nearest to a label."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from posepick.strategies.shortlist import within

FAR = 2.0
"""No distance counts for more. The usual one between two subjects is about 1.4."""
_MOST_DISTANCES = 64_000_000
_BATCH = 256


@dataclass(frozen=True)
class Subjects:
    """N subjects, each in K parts that are compared only with the same part of another subject."""

    time: np.ndarray
    """(N,) sorted. Subjects with the same time are in one frame, and are labelled together."""
    embeddings: np.ndarray
    """(N, K, d) float32"""
    gives: np.ndarray
    """(N, K) whether a label of the frame would place the part."""
    need: np.ndarray
    """(N, K) what it is worth to have a label near the part."""
    weight: np.ndarray
    """(N,) how many of the pool's frames the subject stands for."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: np.ndarray) -> "Subjects":
        return Subjects(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True)
class Step:
    time: int
    share: float
    """The part of all need x distance at the start that this pick took away."""
    weight: float
    """How many frames it is the nearest label of, once all are picked."""


def cover(subjects: Subjects, taken: np.ndarray, n: int, gap: float, marks: np.ndarray) -> list[Step]:
    """Choose up to `n` frames, each time the one that most lowers the sum of need x distance to a label.

    The subjects `taken` are labelled or queued. Frames within `gap` in time of a choice or of the sorted
    `marks` wait until no other gains anything. A job too big for memory is done in interleaved portions.
    """
    times = np.unique(subjects.time[~taken])
    portions = math.ceil(math.sqrt(len(times) * subjects.need[~taken].size / _MOST_DISTANCES))
    steps: list[Step] = []
    for i in range(portions := min(portions, n)):
        picked = np.array([step.time for step in steps], np.int64)
        mine = subjects[np.isin(subjects.time, times[i::portions])]
        centres = subjects[taken | np.isin(subjects.time, picked)]
        count = math.ceil((n - len(steps)) / (portions - i))
        found = _greedy(mine, centres, count, gap, np.union1d(marks, picked))
        steps += [replace(step, weight=step.weight * portions) for step in found]
    return steps


def _distances(givers: Subjects, takers: Subjects, part: int) -> np.ndarray:
    a, b = givers.embeddings[:, part], takers.embeddings[:, part]
    squares = (a * a).sum(axis=1)[:, None] - 2 * a @ b.T + (b * b).sum(axis=1)
    squares[~givers.gives[:, part]] = FAR**2
    return np.sqrt(squares.clip(0, FAR**2, out=squares), out=squares)


def _table(subjects: Subjects, starts: np.ndarray) -> np.ndarray:
    """(frames, K x N) how near a label of each frame, whose first subject is at `starts`, is to each part."""
    parts, ends = subjects.need.shape[1], np.append(starts, len(subjects))
    table = np.empty((len(starts), parts, len(subjects)), np.float32)
    for first in range(0, len(starts), _BATCH):
        edges = ends[first : first + _BATCH + 1]
        givers = subjects[np.arange(edges[0], edges[-1])]
        for part in range(parts):
            distances = _distances(givers, subjects, part)
            if len(givers) >= len(edges):
                distances = np.minimum.reduceat(distances, edges[:-1] - edges[0])
            table[first : first + _BATCH, part] = distances
    return table.reshape(len(starts), -1)


def _greedy(subjects: Subjects, centres: Subjects, n: int, gap: float, marks: np.ndarray) -> list[Step]:
    times, starts = np.unique(subjects.time, return_index=True)
    parts, table = subjects.need.shape[1], _table(subjects, starts)
    nearest = np.concatenate(
        [_distances(centres, subjects, k).min(axis=0, initial=FAR) for k in range(parts)]
    )
    need, weight = subjects.need.T.astype(np.float32).ravel(), np.tile(subjects.weight / parts, parts)
    whole = float(nearest @ need) or 1.0

    # A frame's gain only falls as others are picked, so an old one is a bound, and few need working out anew.
    gain, fresh = np.full(len(times), np.inf), np.zeros(len(times), bool)
    free, crowded = np.ones(len(times), bool), within(times, marks, gap)

    def best_of(allowed: np.ndarray) -> int:
        while not fresh[best := int(np.where(allowed, gain, -1).argmax())]:
            gain[best], fresh[best] = np.maximum(nearest - table[best], 0) @ need, True
        return best

    chosen, owner = list[int](), np.zeros(len(nearest), int)
    while len(chosen) < n and free.any():
        best = best_of(free & ~crowded if (free & ~crowded).any() else free)
        if gain[best] == 0 and gain[near := best_of(free)] > 0:
            best = near
        chosen.append(best)
        owner[table[best] < nearest] = len(chosen)
        nearest = np.minimum(nearest, table[best])
        free[best], fresh[:] = False, False
        crowded |= np.abs(times - times[best]) < gap
    owned = np.bincount(owner, weight, len(chosen) + 1)[1:]
    return [Step(int(times[i]), float(gain[i]) / whole, each) for i, each in zip(chosen, owned, strict=True)]
