"""What becomes of poses in a label file, which needs a box for each and has no place beyond the picture."""

from dataclasses import replace

import numpy as np

from posepick.core.geometry import extent
from posepick.core.poses import Poses, Visibility
from posepick.formats.origin import HALF_PIXEL

_MARGIN = 0.1
"""A box made from points stands off from them by this share of its longer side."""


def as_held(poses: Poses, size: tuple[int, int]) -> Poses:
    low, high = -HALF_PIXEL, np.array(size, np.float32) - HALF_PIXEL
    inside = np.asarray(((poses.xy >= low - HALF_PIXEL) & (poses.xy <= high + HALF_PIXEL)).all(axis=-1))
    first = poses.box[:, :2].clip(low, high)
    return replace(
        poses,
        points=np.where(inside[..., None], poses.xy.clip(low, high), np.float32(np.nan)),
        visibility=np.where(inside, poses.visibility, np.int8(Visibility.ABSENT)),
        box=np.hstack([first, (poses.box[:, :2] + poses.box[:, 2:]).clip(low, high) - first]),
    )


def boxed(poses: Poses) -> Poses:
    """With a box round the points of each instance that has none of its own."""
    tight = extent(poses.points)
    margin = np.maximum(_MARGIN * tight[:, 2:].max(axis=1, keepdims=True), 2)
    made = tight + np.hstack([-margin, -margin, 2 * margin, 2 * margin])
    return replace(poses, box=np.where((poses.box[:, 2:] > 0).all(axis=1, keepdims=True), poses.box, made))
