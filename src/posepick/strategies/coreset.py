"""Sener and Savarese, "Active Learning for Convolutional Neural Networks: A Core-Set Approach"."""

import numpy as np

from posepick.strategies.lcmd import Clusters
from posepick.strategies.looks import appearance, even_sample
from posepick.strategies.pool import Choice, Pool
from posepick.strategies.shortlist import join, taken_sample

CANDIDATES = 4000
TAKEN = 4000


def coreset(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Their greedy rule: again and again, the frame that looks least like any labelled, queued or picked.

    The score is that distance. With nothing to be far from, the first pick is random.
    """
    if (n := min(n, int(pool.sizes().sum()))) == 0:
        return []
    sample, taken = even_sample(pool, n, CANDIDATES, rng), taken_sample(pool, TAKEN, rng)
    items, centres = np.split(appearance(pool, join([sample, taken])).astype(float), [len(sample)])
    clusters = Clusters(items, centres)
    choices = []
    for _ in range(n):
        row = int(clusters.distance.argmax() if clusters.count else rng.integers(len(items)))
        distance = clusters.distance[row]
        clusters.add(items[[row]])
        score = float(np.sqrt(distance if np.isfinite(distance) else clusters.distance.max()))
        clusters.distance[row] = -1
        reason = "the least like any frame labelled, queued or picked"
        choices.append(Choice(int(sample.footage[row]), int(sample.frame[row]), score, reason))
    return choices
