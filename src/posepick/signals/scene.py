"""A block's poses laid out track by track, and the findings that signals note about them."""

from functools import cached_property

import numpy as np

from posepick.signals.recording import Block
from posepick.signals.scores import Cause, Scores


def length(offset: np.ndarray) -> np.ndarray:
    """The lengths of vectors whose first axis is x and y."""
    return np.sqrt(offset[0] * offset[0] + offset[1] * offset[1])


def known(values: np.ndarray) -> np.ndarray:
    """Values of 0 or more, with 0 for NaN."""
    return np.fmax(values, 0)


def product(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix @ columns`, in pieces too small for BLAS to share among threads.

    Its threads gain nothing at this size, and on a busy machine their waiting makes scoring 6 times slower.
    """
    width = max(250_000 // matrix.size, 16)
    whole = columns.shape[1] // width * width
    result = np.empty((len(matrix), columns.shape[1]), np.float32)
    pieces, out = (a[:, :whole].reshape(len(a), -1, width).swapaxes(0, 1) for a in (columns, result))
    np.matmul(matrix, pieces, out=out)
    result[:, whole:] = matrix @ columns[:, whole:]
    return result


class Scene:
    """N subjects, sorted by track and then by time, in the last axis of every array.

    A subject's neighbours in time are thus its neighbours in memory, and arithmetic runs along the
    long axis.
    """

    def __init__(self, block: Block, tracks: np.ndarray) -> None:
        """`tracks` has a number for each of the block's rows."""
        poses = block.poses
        rows = np.flatnonzero(poses.placed.any(axis=1))
        self.block = block
        self.rows = rows[np.argsort(tracks[rows], kind="stable")]
        self.track = tracks[self.rows]
        self.at = np.searchsorted(block.frames, poses.frame[self.rows])
        """Each subject's frame, as an index into the block's frames."""
        self.tick = block.ticks[self.at]
        self.xy = np.ascontiguousarray(poses.points.take(self.rows, axis=0)[..., :2].T)
        """(2, K, N)"""
        self.placed = ~np.isnan(self.xy[0])
        self.points = self.placed.sum(axis=0, dtype=np.float32)
        self.subjects = np.bincount(self.at, minlength=len(block.frames))
        """For each frame, how many subjects it holds."""

        self._verdict = Scores.of(block.frames, np.zeros(len(block.frames)))
        self._verdict.cause[self.subjects == 0] = Cause.EMPTY
        self._strength = np.full(len(block.frames), -np.inf)
        self.suspect = np.zeros_like(self.placed)
        """(K, N) the points that a signal has doubts about."""

    def __len__(self) -> int:
        return len(self.rows)

    def shift(self, values: np.ndarray, by: int) -> np.ndarray:
        """Each subject's values `by` frames later; NaN where it is not seen all the way there."""
        moved = np.roll(values, -by, axis=-1)
        here = np.arange(len(self))
        first, last = self.run
        moved[..., np.flatnonzero((here + by < first) | (here + by > last))] = np.nan
        return moved

    @cached_property
    def run(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and last index of the unbroken stretch of frames in which each subject is seen."""
        opens = np.append(True, (np.diff(self.track) != 0) | (np.diff(self.tick) != 1))[: len(self)]
        starts, number = np.flatnonzero(opens), np.cumsum(opens) - 1
        return starts[number], np.append(starts[1:], len(self))[number] - 1

    @cached_property
    def before(self) -> np.ndarray:
        return self.shift(self.xy, -1)

    @cached_property
    def after(self) -> np.ndarray:
        return self.shift(self.xy, 1)

    @cached_property
    def step(self) -> np.ndarray:
        """(K, N) each point's distance from where it was a frame before."""
        return length(self.xy - self.before)

    @cached_property
    def sides(self) -> np.ndarray:
        """(2, N) the width and height of each subject's extent."""
        return np.fmax.reduce(self.xy, axis=1) - np.fmin.reduce(self.xy, axis=1)

    def smooth(self, values: np.ndarray, reach: int) -> np.ndarray:
        """(N,) the mean of a subject's known values within `reach` frames, in its run; 0 for none."""
        here = np.arange(len(self))
        first, stop = np.maximum(here - reach, self.run[0]), np.minimum(here + reach, self.run[1]) + 1
        total = np.append(0, np.cumsum(known(values), dtype=float))
        count = np.append(0, np.cumsum(~np.isnan(values)))
        return ((total[stop] - total[first]) / np.maximum(count[stop] - count[first], 1)).astype(np.float32)

    def per_frame(self, values: np.ndarray) -> np.ndarray:
        """The sum of (N,) values over each frame's subjects."""
        return np.bincount(self.at, values, len(self.block.frames)).astype(float)

    def note(
        self,
        at: np.ndarray,
        cause: Cause | np.ndarray,
        strength: np.ndarray | float,
        keypoint: np.ndarray | int = -1,
        amount: np.ndarray | float = 0,
    ) -> None:
        """Offer reasons for the frames `at`. Each frame keeps its strongest."""
        at, strength = np.broadcast_arrays(at, strength)
        order = np.lexsort((-strength, at))
        best = order[np.diff(at[order], prepend=-1) != 0]
        best = best[strength[best] > self._strength[at[best]]]
        columns = self._strength, self._verdict.cause, self._verdict.keypoint, self._verdict.amount
        for column, values in zip(columns, (strength, cause, keypoint, amount), strict=True):
            column[at[best]] = np.broadcast_to(values, at.shape)[best]

    def blame(self, flagged: np.ndarray, severity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mark (K, N) points as suspect. Returns their subjects, after the worst keypoint of each."""
        self.suspect |= flagged
        subjects = np.flatnonzero(flagged.any(axis=0))
        return np.where(flagged[:, subjects], severity[:, subjects], -np.inf).argmax(axis=0), subjects

    def scores(self, score: np.ndarray, parts: np.ndarray | None = None) -> Scores:
        """The block's own frames, with `score`, its (frames, P) `parts` and what was noted."""
        own, frame = self.block.own, self.block.poses.frame
        suspect = self.suspect & self.placed
        subjects = np.flatnonzero(suspect.any(axis=0) & (own.start <= self.at) & (self.at < own.stop))
        subjects = subjects[np.argsort(self.rows[subjects])]
        rows, verdict = self.rows[subjects], self._verdict
        return Scores(
            verdict.frame[own],
            score[own].astype(np.float32),
            verdict.cause[own],
            verdict.keypoint[own],
            verdict.amount[own],
            frame[rows],
            (rows - np.searchsorted(frame, frame[rows])).astype(np.int32),
            np.packbits(suspect[:, subjects].T, axis=1),
            (np.empty((len(score), 0)) if parts is None else parts)[own].astype(np.float16),
        )
