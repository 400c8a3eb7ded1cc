"""Poses in the form in which trackers compare them, and the distance between two."""

from dataclasses import dataclass

import numpy as np

from posepick.core.geometry import longer_side
from posepick.core.poses import Poses

MIN_SIZE = 20
"""Pixels. Smaller subjects, down to a single point, are treated as this large."""
FARTHEST = 1e7
"""Wild coordinates are brought in to here, so that their squares cannot overflow."""
_LEAST_WEIGHT = 0.01
_NOTHING_SHARED = 0.5


@dataclass
class Bodies:
    """Places are complex numbers, x + iy."""

    points: np.ndarray
    """(N, K), with 0 for a missing one."""
    weight: np.ndarray
    """(N, K) by confidence, with 0 for a missing point."""
    centre: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, poses: Poses) -> "Bodies":
        """Each pose must have a point."""
        xy = poses.xy.clip(-FARTHEST, FARTHEST)
        points = np.where(poses.placed, np.ascontiguousarray(xy).view(np.complex64)[..., 0], 0)
        weight = np.fmin(poses.confidence, 1).clip(_LEAST_WEIGHT) * poses.placed
        sides = longer_side(xy)
        usual = max(float(np.median(sides)), MIN_SIZE) if len(sides) else MIN_SIZE
        # A pose that is cut off, or has one stray point, is of a subject of much the usual size.
        return cls(points, weight, _mean(points, weight), sides.clip(usual / 2, 2 * usual))

    @classmethod
    def column(cls, singles: list["Bodies"]) -> "Bodies":
        """Single rows as (N, 1), to compare each with every one of some others."""
        fields = zip(*(vars(each).values() for each in singles), strict=True)
        return cls(*(np.array(values)[:, None] for values in fields))

    def __getitem__(self, rows: np.ndarray) -> "Bodies":
        return Bodies(*(values[rows] for values in vars(self).values()))


def compare(first: Bodies, second: Bodies, moved: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
    """How far `second` is from `first` once that has `moved`, in their sizes; and its shift, in pixels.

    The shift counts for half, so that a pose whose ends or sides are mixed up is still near its subject.
    """
    weight, offsets = np.minimum(first.weight, second.weight), second.points - first.points
    shared = weight.any(axis=-1)
    shift = np.where(shared, _mean(offsets, weight), second.centre - first.centre)
    size, apart = (first.size + second.size) / 2, np.abs(shift - moved)
    by_point = _mean(np.abs(offsets - np.asarray(moved, np.complex64)[..., None]), weight)
    return np.where(shared, (apart + by_point) / 2 / size, apart / size + _NOTHING_SHARED), shift


def _mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.einsum("...k,...k", values, weight) / np.maximum(np.einsum("...k->...", weight), 1e-9)
