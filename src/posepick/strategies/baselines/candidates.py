"""Candidates and their appearance, for the published methods, which know nothing of error signals."""

import numpy as np
from PIL import Image

from posepick.core.geometry import extent
from posepick.strategies import spaces
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample, open_sample, thumbnails

CANDIDATES = 4000
DECODED = 400
"""Candidates where no model gives features, and each must be decoded."""
_THUMBNAIL_SIDE = 320
_SCENE, _SUBJECT = (24, 24), (16, 16)


def even_sample(pool: Pool, n: int, rng: np.random.Generator, limit: int = CANDIDATES) -> Sample:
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
        vectors = _pixels(pool, ordered)
    return vectors[np.argsort(order)].astype(np.float32)


def _pixels(pool: Pool, sample: Sample) -> np.ndarray:
    rows, points, _ = spaces.items_of(pool, sample)
    boxes = extent(points[np.searchsorted(rows, np.arange(len(sample)))])
    scenes, subjects = [], []
    for box, (image, scale) in zip(boxes, thumbnails(pool, sample, _THUMBNAIL_SIDE), strict=True):
        scenes.append(image.resize(_SCENE, Image.Resampling.BOX))
        subjects.append(image.resize(_SUBJECT, Image.Resampling.BOX, _window(box * scale, image)))
    return spaces.balanced((1.0, np.array(scenes)), (1.0, np.array(subjects)))


def _window(box: np.ndarray, image: Image.Image) -> tuple[float, float, float, float] | None:
    """A square round the box, moved and cut to lie in the image; None for all of it."""
    if np.isnan(box).any():
        return None
    size = np.array(image.size, float)
    sides = np.minimum(max(1.2 * box[2:].max(), 8.0), size)
    low = (box[:2] + box[2:] / 2 - sides / 2).clip(0, size - sides)
    high = np.minimum(low + sides, size)
    return low[0], low[1], high[0], high[1]
