"""A bounded, evenly spread sample of a pool of any size, rich in its likely errors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image

from posepick.core.progress import steps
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

    @classmethod
    def of(cls, footage: np.ndarray, frame: np.ndarray) -> "Sample":
        """Frames that stand for themselves alone, and have no error signal."""
        return cls(footage, frame, np.ones(len(frame)), np.full(len(frame), np.nan))

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return Sample(self.footage[rows], self.frame[rows], self.weight[rows], self.error_score[rows])

    def at_most(self, limit: int, rng: np.random.Generator) -> "Sample":
        """Up to `limit` of the frames, drawn at random."""
        return self[np.sort(rng.permutation(len(self))[:limit])]

    def by_footage(self) -> list[tuple[int, np.ndarray]]:
        """Each footage's index, with its rows."""
        return [(int(index), np.flatnonzero(self.footage == index)) for index in np.unique(self.footage)]

    def choice(self, row: int, score: float, reason: str) -> Choice:
        return Choice(int(self.footage[row]), int(self.frame[row]), float(score), reason)

    @property
    def time(self) -> np.ndarray:
        """Frame numbers on one line, with the footages far apart."""
        return (self.footage << 40) + self.frame


def join(*samples: Sample) -> Sample:
    columns = ("footage", "frame", "weight", "error_score")
    return Sample(*(np.concatenate([getattr(sample, name) for sample in samples]) for name in columns))


def in_order(*samples: Sample) -> Sample:
    joined = join(*samples)
    return joined[np.argsort(joined.time)]


def batches(pool: Pool, sample: Sample) -> Iterator[tuple[Footage, np.ndarray]]:
    """The sample's rows, so few at a time that their heatmaps fit in memory."""
    for index, rows in sample.by_footage():
        for first in range(0, len(rows), _BATCH):
            yield pool.footage[index], rows[first : first + _BATCH]


def thumbnails(pool: Pool, sample: Sample, max_side: int) -> Iterator[tuple[Image.Image, float]]:
    """Each of the sample's frames as a small picture, with its scale. This decodes them."""
    decoded = (
        (Image.fromarray(rgb), scale)
        for index, rows in sample.by_footage()
        for rgb, scale in pool.footage[index].thumbnails(sample.frame[rows], max_side)
    )
    return steps(decoded, "Looking at frames", len(sample))


def all_taken(pool: Pool) -> Sample:
    """The frames already labelled or queued."""
    frames = [footage.taken_frames() for footage in pool.footage]
    return Sample.of(np.repeat(np.arange(len(frames)), list(map(len, frames))), np.concatenate(frames))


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
            quota = math.ceil(predicted * share * covered.mean())
            rows, weight = _worst_and_typical(error_score[known], quota, rng)
            weight *= covered.sum() / known.sum()
            rows = np.flatnonzero(known)[rows]
            samples.append(Sample(np.full(len(rows), index), frames[rows], weight, error_score[rows]))
        if len(rest := frames[~covered]):
            rows, weight = _spread(footage, rest, math.ceil(unseen * share * len(rest) / len(frames)), rng)
            samples.append(Sample(np.full(len(rows), index), rest[rows], weight, np.full(len(rows), np.nan)))
    return in_order(*samples)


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
