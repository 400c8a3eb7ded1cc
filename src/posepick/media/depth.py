"""Depth images for people: colours in which a body's shape shows, and the depth under a click."""

from pathlib import Path

import numpy as np

from posepick.media.images import read_image

_NO_READING = (0, 65535)
_NEAR_TO_FAR = np.array([(253, 231, 37), (94, 201, 98), (33, 145, 140), (59, 82, 139), (68, 1, 84)])
"""Viridis, which stays in order for colour-blind eyes."""
_REACH = 3
"""In pixels. A fingertip or the edge of a limb often has no reading of its own."""


def coloured(depth: np.ndarray) -> np.ndarray:
    """(H, W, 3) uint8 from (H, W) uint16, with black for no reading.

    The colours are spread evenly over the picture's own depths. In plain grey a body is nearly one shade.
    """
    counts = np.bincount(depth.ravel(), minlength=2**16)
    counts[list(_NO_READING)] = 0
    rank = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
    stops = np.linspace(0, 1, len(_NEAR_TO_FAR))
    table = np.column_stack([np.interp(rank, stops, channel) for channel in _NEAR_TO_FAR.T]).astype(np.uint8)
    table[list(_NO_READING)] = 0
    return np.asarray(table[depth])


def read_shown(path: Path, is_depth: bool) -> np.ndarray:
    """An image as people are shown it: RGB, with depth in colours."""
    pixels = read_image(path, raw=is_depth)
    return coloured(pixels) if pixels.ndim == 2 else pixels


def depth_at(depth: np.ndarray, x: float, y: float) -> float:
    """That of the nearest pixel with a reading, or NaN if there is none close by."""
    top, left = max(round(y) - _REACH, 0), max(round(x) - _REACH, 0)
    patch = depth[top : max(round(y) + _REACH + 1, 0), left : max(round(x) + _REACH + 1, 0)]
    rows, columns = np.nonzero(~np.isin(patch, _NO_READING))
    if not len(rows):
        return np.nan
    nearest = np.hypot(rows + top - y, columns + left - x).argmin()
    return float(patch[rows[nearest], columns[nearest]])
