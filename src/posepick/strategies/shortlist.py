"""A bounded, evenly spread sample of a pool of any size, rich in its likely errors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from posepick.strategies.pool import Choice, Footage, Pool

_BATCH = 200


@dataclass(frozen=True)
class Sample:
    """Frames from several footages, sorted by footage and then by frame."""

    footage: np.ndarray
    frame: np.ndarray
    weight: np.ndarray
    """How many of the pool's frames each stands for."""
    error_score: np.ndarray
    """The error signal; NaN where there is no prediction."""

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(self.footage[rows], self.frame[rows], self.weight[rows], self.error_score[rows])

    def by_footage(self) -> list[tuple[int, np.ndarray]]:
        """Each footage's index, with its rows."""
        return [(int(index), np.flatnonzero(self.footage == index)) for index in np.unique(self.footage)]

    def choice(self, row: int, score: float, reason: str) -> Choice:
        return Choice(int(self.footage[row]), int(self.frame[row]), float(score), reason)

    @property
    def time(self) -> np.ndarray:
        return time_of(self.footage, self.frame)


def time_of(footage: np.ndarray | int, frame: np.ndarray) -> np.ndarray:
    """Frame numbers on one line, with the footages far apart."""
    return (footage << 40) + frame


def join(samples: list[Sample]) -> Sample:
    columns = ("footage", "frame", "weight", "error_score")
    return Sample(*(np.concatenate([getattr(sample, name) for sample in samples]) for name in columns))


def batches(pool: Pool, sample: Sample) -> Iterator[tuple[Footage, np.ndarray]]:
    """The sample's rows, so few at a time that their heatmaps fit in memory."""
    for index, rows in sample.by_footage():
        for first in range(0, len(rows), _BATCH):
            yield pool.footage[index], rows[first : first + _BATCH]


def taken_sample(pool: Pool, limit: int, rng: np.random.Generator) -> Sample:
    """The frames already labelled or queued, or `limit` of them at random."""
    frames = [footage.taken_frames() for footage in pool.footage]
    owners = np.repeat(np.arange(len(frames)), list(map(len, frames)))
    everything = Sample(owners, np.concatenate(frames), np.ones(len(owners)), np.full(len(owners), np.nan))
    return everything[np.sort(rng.permutation(len(owners))[:limit])]


def within(frames: np.ndarray, marks: np.ndarray, gap: float) -> np.ndarray:
    """Whether each frame is less than `gap` from one of the sorted `marks`."""
    return np.searchsorted(marks, frames - gap, side="right") < np.searchsorted(marks, frames + gap)


def open_sample(pool: Pool, n: int, predicted: int, unseen: int, rng: np.random.Generator) -> Sample:
    """About `predicted` frames if all footage has predictions, and `unseen` if none has.

    Each footage gets its share by length, and at least one frame. `n` frames are to be picked.
    """
    sizes = pool.sizes()
    samples = []
    for index, footage in enumerate(pool.footage):
        if not sizes[index]:
            continue
        share = sizes[index] / sizes.sum()
        frames = footage.open_frames()
        scores = footage.scores("auto")
        error_score = np.full(len(frames), np.nan) if scores is None else scores.at(frames, np.nan)
        known = ~np.isnan(error_score)
        covered = known
        if known.sum() >= max(n * share, 3):
            # Predictions for every tenth frame speak for the frames between them.
            covered = within(frames, frames[known], 2 * np.median(np.diff(frames[known])))
        if known.any():
            rows, weight = _worst_and_typical(
                error_score[known], math.ceil(predicted * share * covered.mean()), rng
            )
            weight *= covered.sum() / known.sum()
            samples.append(
                Sample(np.full(len(rows), index), frames[known][rows], weight, error_score[known][rows])
            )
        if len(rest := frames[~covered]):
            rows, weight = _spread(footage, rest, math.ceil(unseen * share * len(rest) / len(frames)), rng)
            samples.append(Sample(np.full(len(rows), index), rest[rows], weight, np.full(len(rows), np.nan)))
    sample = join(samples)
    return sample[np.argsort(sample.time)]


def _windows(count: int, windows: int) -> np.ndarray:
    return np.linspace(0, count, min(windows, count) + 1).astype(np.int64)


def _worst_and_typical(
    error_score: np.ndarray, quota: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """From each stretch, the most doubtful frame and one at random, which stands for the rest."""
    if len(error_score) <= quota:
        return np.arange(len(error_score)), np.ones(len(error_score))
    edges = _windows(len(error_score), (quota + 1) // 2)
    worst = np.array([start + error_score[start:stop].argmax() for start, stop in pairwise(edges)])
    rows, which = np.unique(np.concatenate([worst, rng.integers(edges[:-1], edges[1:])]), return_inverse=True)
    return rows, np.bincount(which, np.concatenate([np.ones(len(worst)), np.diff(edges) - 1]))


def _spread(
    footage: Footage, frames: np.ndarray, quota: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One frame from each stretch: a keyframe where it has one, since that decodes at once."""
    edges = _windows(len(frames), quota)
    rows = rng.integers(edges[:-1], edges[1:])
    cheap = rng.permutation(np.flatnonzero(np.isin(frames, footage.cheap_frames())))
    rows[np.searchsorted(edges, cheap, side="right") - 1] = cheap
    return rows, np.diff(edges).astype(float)
