"""What a subject looks like, whichever way it faces: its build, and its colours where there is video."""

import numpy as np

from posepick.core.geometry import longer_side, nan_mean
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton

LEAST_SPREAD = 0.04
"""Features are logarithms, and one subject's differ by at least this much."""
_MOST_POINTS = 24
_INWARD = 0.25
"""Colours are taken this share of the way to the body's middle, since keypoints often lie on its edge."""
_PATCH = np.stack(np.meshgrid([-1, 0, 1], [-1, 0, 1]), -1).reshape(-1, 2) / 30
_DARK = 16
_CHANNELS = np.array([[1, 1, 1], [3, -3, 0], [1.5, 1.5, -3]]).T / 3
"""Brightness apart from the two hues, which change less with the light."""


def feature_count(skeleton: Skeleton) -> int:
    return 4 * len(_described(skeleton)) + 1


def describe(poses: Poses, picture: np.ndarray | None) -> np.ndarray:
    """(N, features) for poses in one picture, with NaN for what cannot be seen."""
    skeleton, xy = poses.skeleton, poses.xy.astype(float)
    size, spokes = np.maximum(longer_side(xy), 1), xy - nan_mean(xy, 1)[:, None]
    by_point = np.full((*xy.shape[:2], 4), np.nan)
    by_point[..., 0] = np.log(np.linalg.norm(spokes, axis=-1) + 0.1 * size[:, None])
    if picture is not None:
        places = (xy - _INWARD * spokes)[:, :, None] + size[:, None, None, None] * _PATCH
        by_point[..., 1:] = np.log(_colours(picture, places) + _DARK) @ _CHANNELS
    both_sides = nan_mean(np.stack([by_point, by_point[:, skeleton.flip_index]]), 0)
    return np.column_stack([both_sides[:, _described(skeleton)].reshape(len(poses), -1), np.log(size)])


def _described(skeleton: Skeleton) -> np.ndarray:
    """One keypoint of each left/right pair, and the others."""
    ones = np.flatnonzero(skeleton.flip_index >= np.arange(len(skeleton)))
    return ones[:: -(-len(ones) // _MOST_POINTS)]


def _colours(picture: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(N, K, 3) the mean of each patch of `places`, (N, K, n, 2)."""
    height, width = picture.shape[:2]
    inside = ((places >= 0) & (places <= (width - 1, height - 1))).all(axis=-1, keepdims=True)
    x, y = np.moveaxis(np.where(inside, places, 0).round().astype(int), -1, 0)
    return nan_mean(np.where(inside, picture[y, x], np.nan), 2)
