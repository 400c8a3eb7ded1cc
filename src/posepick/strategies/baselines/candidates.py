"""Candidates and their appearance, for the published methods, which know nothing of error signals."""

import numpy as np

from posepick.strategies import spaces
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample, open_sample

DECODED = 400
"""Candidates where no model gives features, and each must be decoded."""


def even_sample(pool: Pool, n: int, limit: int, rng: np.random.Generator) -> Sample:
    """Up to `limit` open frames, and at least three for each of `n` picks, spread over all footage."""
    limit = max(limit if pool.has_features else min(limit, DECODED), 3 * n)
    sample = open_sample(pool, n, 2 * limit, limit, rng)
    # Drawing by weight undoes that sample's leaning towards likely errors.
    return sample[np.sort(np.argsort(rng.exponential(size=len(sample)) / sample.weight)[:limit])]


def appearance(pool: Pool, sample: Sample) -> np.ndarray:
    """A vector a frame, in any order: the model's, or else tiny pictures of it and its first subject."""
    order = np.argsort(sample.time)
    ordered = sample[order]
    if pool.has_features:
        parts = [pool.footage[index].features(ordered.frame[rows]) for index, rows in ordered.by_footage()]
        vectors = np.concatenate(parts)
    else:
        pictures = spaces.pixels(pool, spaces.items_of(pool, ordered))
        vectors = spaces.balanced(*((1.0, each) for each in pictures))
    return vectors[np.argsort(order)].astype(np.float32)
