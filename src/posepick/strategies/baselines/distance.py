"""Methods that go by distance in appearance alone."""

import numpy as np

from posepick.strategies.baselines.candidates import appearance, even_sample
from posepick.strategies.pool import Choice, Pool
from posepick.strategies.shortlist import Sample, all_taken, join

TAKEN = 4000


class Clusters:
    """Assigns items to their nearest centre as centres are added."""

    def __init__(self, items: np.ndarray, centres: np.ndarray) -> None:
        self.items = items
        self._norms = np.einsum("ij,ij->i", items, items)
        self.count = 0
        self.owner = np.zeros(len(items), np.int64)
        self.distance = np.full(len(items), np.inf)
        """Squared, to the nearest centre."""
        for start in range(0, len(centres), 256):
            self.add(centres[start : start + 256])

    def add(self, centres: np.ndarray) -> None:
        distances = self._norms[:, None] - 2 * self.items @ centres.T + (centres**2).sum(axis=1)
        nearest = distances.min(axis=1).clip(0)
        closer = nearest < self.distance
        self.owner[closer] = self.count + distances.argmin(axis=1)[closer]
        self.distance[closer] = nearest[closer]
        self.count += len(centres)


def coreset(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Sener and Savarese, "Active Learning for Convolutional Neural Networks: A Core-Set Approach".

    Again and again, the frame that looks least like any labelled, queued or picked. The score is that
    distance. With nothing to be far from, the first pick is random.
    """
    if (n := min(n, int(pool.sizes().sum()))) == 0:
        return []
    sample = even_sample(pool, n, rng)
    clusters = clusters_of(pool, sample, rng)
    choices = []
    for _ in range(n):
        row = int(clusters.distance.argmax() if clusters.count else rng.integers(len(sample)))
        distance = clusters.distance[row]
        clusters.add(clusters.items[[row]])
        score = float(np.sqrt(distance if np.isfinite(distance) else clusters.distance.max()))
        clusters.distance[row] = -1
        choices.append(sample.choice(row, score, "the least like any frame labelled, queued or picked"))
    return choices


def lcmd(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Holzmüller et al., "A Framework and Benchmark for Deep Batch Active Learning for Regression".

    Again and again, the farthest member of the cluster with the largest sum of squared distances. With
    nothing to be far from, the first pick is the farthest from the mean.
    """
    if (n := min(n, int(pool.sizes().sum()))) == 0:
        return []
    sample = even_sample(pool, n, rng)
    clusters = clusters_of(pool, sample, rng)
    free = np.ones(len(sample), bool)
    choices = []
    for rank in range(n):
        if clusters.count:
            loads = np.bincount(clusters.owner[free], clusters.distance[free], clusters.count)
            largest = max(np.unique(clusters.owner[free]), key=loads.__getitem__)
            row = int(np.where(free & (clusters.owner == largest), clusters.distance, -1).argmax())
        else:
            row = int(((clusters.items - clusters.items.mean(axis=0)) ** 2).sum(axis=1).argmax())
        clusters.add(clusters.items[[row]])
        free[row] = False
        choices.append(sample.choice(row, 1 - rank / n, "the farthest frame of the widest cluster"))
    return choices


def clusters_of(pool: Pool, sample: Sample, rng: np.random.Generator) -> Clusters:
    """The sample's frames, each assigned to the labelled or queued frame that it looks most like."""
    embeddings = appearance(pool, join(sample, all_taken(pool).at_most(TAKEN, rng))).astype(float)
    return Clusters(embeddings[: len(sample)], embeddings[len(sample) :])
