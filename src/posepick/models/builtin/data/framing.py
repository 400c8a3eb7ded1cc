"""Choosing how to crop from the labels: a long animal gets a long crop, and is turned to lie along it."""

import math

import numpy as np

from posepick.core.geometry import extent, nan_mean
from posepick.models.builtin.pose_model import CROP, Framing

_FEWEST = 3
_MOST_ELONGATED = 3
_FOLLOWED = 0.8
"""The crop's shape is the usual subject's to this power, which leaves room for other poses."""
_TURNING_SPREAD = math.radians(14)
_USUALLY_PLACED = 0.75


def framing_of(xy: np.ndarray, twins: np.ndarray | None, size: float, turning: bool) -> Framing:
    """`xy` is (N, K, 2), and `size` the usual subject's. The crop has about the pixels of a square one."""
    xy = xy[:: max(1, len(xy) // 500)]
    if len(xy) < _FEWEST:
        return Framing(least=size / 2)
    framing = Framing(least=size / 2, axis=_long_axis(xy, twins) if turning else None)
    counts = np.isfinite(xy[..., 0]).sum(axis=1)
    whole = xy[counts >= np.median(counts)]  # A subject that is partly out of view has another shape.
    upright = np.stack([framing.along(pose, framing.heading(pose)) for pose in whole])
    sides = extent(upright)[:, 2:] + 0.02 * size
    shape = np.clip(np.median(sides[:, 0] / sides[:, 1]), 1 / _MOST_ELONGATED, _MOST_ELONGATED) ** _FOLLOWED
    short = 32 * round(CROP / math.sqrt(max(shape, 1 / shape)) / 32)
    long = 32 * round(CROP**2 / short / 32)
    return (
        framing._replace(width=long, height=short)
        if shape > 1
        else framing._replace(width=short, height=long)
    )


def is_turning(xy: np.ndarray) -> bool:
    """Whether even the steadiest long axis of the body varies in its angle to the vertical."""
    xy = xy[:: max(1, len(xy) // 500), :: max(1, xy.shape[1] // 24)]
    first, second = np.triu_indices(xy.shape[1], 1)
    axes = np.ma.masked_invalid(xy[:, first] - xy[:, second])
    axes = axes[:, axes[..., 0].count(axis=0) >= max(2, len(xy) / 4)]
    if not axes.size:
        return False
    lengths = np.ma.hypot(axes[..., 0], axes[..., 1]).mean(axis=0)
    spreads = np.ma.arctan2(abs(axes[..., 0]), axes[..., 1]).std(axis=0)
    return bool(spreads[lengths >= 0.7 * lengths.max()].min() > _TURNING_SPREAD)


def _long_axis(xy: np.ndarray, twins: np.ndarray | None) -> tuple[int, int] | None:
    """The two keypoints that stay farthest apart, if possible on the midline."""
    first, second = np.triu_indices(xy.shape[1], 1)
    lengths = np.linalg.norm(xy[:, first] - xy[:, second], axis=-1)
    usual = nan_mean(lengths, 0)
    worth = usual - nan_mean(np.abs(lengths - usual), 0)
    if twins is not None:
        worth *= np.where((twins[first] == first) & (twins[second] == second), 1, 0.6)
    worth = np.where(np.isfinite(lengths).mean(axis=0) >= _USUALLY_PLACED, worth, 0)
    best = worth.argmax()
    return (int(first[best]), int(second[best])) if worth[best] > 0 else None
