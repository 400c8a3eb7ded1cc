"""Extents, boxes and cameras. Points are (..., K, 2 or 3) arrays with NaN for a missing point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

UNMOVED = 0.05
"""Pixels by which a tool's rounding may shift a point that nobody touched."""


def extent(points: np.ndarray) -> np.ndarray:
    """(..., 4) x, y, width and height of the box round each pose; NaN for a pose with no point."""
    # With the keypoints first, each step of the reduction runs over all poses, which is much faster.
    by_keypoint = np.ascontiguousarray(np.moveaxis(points[..., :2], (-2, -1), (0, 1)))
    low = np.fmin.reduce(by_keypoint)
    return np.stack([*low, *(np.fmax.reduce(by_keypoint) - low)], axis=-1)


def longer_side(points: np.ndarray) -> np.ndarray:
    """(...) the longer side of each pose's extent."""
    return extent(points)[..., 2:].max(axis=-1)


def grown(boxes: np.ndarray, side: float) -> np.ndarray:
    """(n, 4) boxes, each widened evenly all round until its longer side is at least `side`."""
    growth = (side - boxes[:, 2:].max(axis=1, keepdims=True)).clip(0)
    return boxes + growth * (-0.5, -0.5, 1, 1)


def nan_mean(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The mean of what is not NaN. Unlike `np.nanmean`, it gives NaN for nothing without a warning."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=axis) / known.sum(axis=axis).astype(values.dtype)


def spanning_edges(points: np.ndarray) -> tuple[tuple[int, int], ...]:
    """The tree that joins the K points of (N, K, 2 or 3) poses by their shortest mean distances."""
    count = points.shape[1]
    apart = np.stack([nan_mean(np.linalg.norm(points - points[:, [k]], axis=-1), 0) for k in range(count)])
    apart = np.nan_to_num(apart, nan=1e12)
    joined, edges = np.arange(count) == 0, []
    while not joined.all():
        a, b = np.unravel_index(np.where(joined[:, None] & ~joined, apart, np.inf).argmin(), apart.shape)
        edges.append((int(a), int(b)))
        joined[b] = True
    return tuple(edges)


def box_overlap(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of x, y, width, height boxes, which broadcast. 0 for a NaN or empty box."""
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared))


@dataclass(frozen=True)
class Camera:
    """Pinhole intrinsics, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def of(cls, fields: Any) -> "Camera":
        """From a file's `fx`, `fy`, `cx` and `cy`. Anything else is a ValueError."""
        try:
            fx, fy, cx, cy = (float(fields[name]) for name in ("fx", "fy", "cx", "cy"))
        except (KeyError, TypeError) as error:
            raise ValueError("a camera needs fx, fy, cx and cy") from error
        if not (fx and fy and np.isfinite(fx + fy + cx + cy)):
            raise ValueError("a camera needs focal lengths other than 0, and finite numbers")
        return cls(fx, fy, cx, cy)

    def to_space(self, points: np.ndarray) -> np.ndarray:
        """From (x, y, depth) in the image to camera space, in the unit of the depth."""
        depth = points[..., 2:]
        across = (points[..., :2] - (self.cx, self.cy)) * depth / (self.fx, self.fy)
        return np.concatenate([across, depth], -1)
