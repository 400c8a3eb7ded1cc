"""Frames in which no subject has been predicted, compared by their pixels."""

import numpy as np
from PIL import Image

from posepick.strategies import spaces
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample, thumbnails

_SIDE = 24
_THUMBNAIL_SIDE = 4 * _SIDE
_CELLS, _DIRECTIONS = 3, 8
_ENOUGH_FOR_BACKDROP = 5
_NOISE = 4
"""Grey levels by which a tiny picture of an empty scene may differ from the backdrop."""


def scenes_of(pool: Pool, sample: Sample, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's embedding (tiny pixels, the edges of what is not backdrop, its moment) and its content.

    The content is how much of it differs from its footage's backdrop: 1 for the upper quarter, 0 for nothing.
    """
    images = (image for image, _ in thumbnails(pool, sample, _THUMBNAIL_SIDE))
    pixels = np.array([image.resize((_SIDE, _SIDE), Image.Resampling.BOX) for image in images], np.float32)
    moving, content = np.zeros(pixels.shape[:3], np.float32), np.ones(len(sample))
    for _, rows in sample.by_footage():
        if len(rows) >= _ENOUGH_FOR_BACKDROP:
            moving[rows] = np.abs(pixels[rows] - np.median(pixels[rows], axis=0)).mean(axis=-1)
            amount = np.linalg.norm(moving[rows], axis=(1, 2))
            content[rows] = np.minimum(1, (amount + 1) / (np.quantile(amount, 0.75) + 1))
            # Where the subject is seldom in view, the upper quarter is noise too.
            peak = moving[rows].max(axis=(1, 2))
            content[rows[peak < min(_NOISE, np.quantile(peak, 0.98) / 4)]] = 0
    moment = spaces.moment(sample.footage, sample.frame, rng)
    return spaces.balanced((0.4, pixels), (0.2, _edges(moving)), (0.4, moment)), content


def _edges(grey: np.ndarray) -> np.ndarray:
    """Histograms of the gradient's direction on a coarse grid. A flat picture gives nearly zero."""
    down, right = (slope[..., None] for slope in np.gradient(grey, axis=(1, 2)))
    angles = np.arange(_DIRECTIONS, dtype=np.float32) * 2 * np.pi / _DIRECTIONS
    along = np.maximum(right * np.cos(angles) + down * np.sin(angles), 0) ** 2
    along /= np.hypot(right, down) + 1e-6
    cells = along.reshape(len(grey), _CELLS, -1, _CELLS, _SIDE // _CELLS, _DIRECTIONS).mean(axis=(2, 4))
    histograms = np.sqrt(cells).reshape(len(grey), -1)
    return histograms / (np.linalg.norm(histograms, axis=1, keepdims=True) + 0.5)
