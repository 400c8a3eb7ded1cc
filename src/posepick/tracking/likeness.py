"""PoseFlow's measure of how likely two poses in different frames are to be one subject."""

import numpy as np

from posepick.core.geometry import box_overlap, extent, nan_mean
from posepick.core.poses import Poses
from posepick.tracking.bodies import MIN_SIZE

REACH = 2
"""How many of its own sizes a subject may have moved."""
BEST_JOINTS = 7
SQUARE = 0.3
"""The side of the square round a joint, as a share of the subject's size."""
SAME_NAME = 0.3
"""What a shared given identity adds: it settles close cases, and plain geometry overrules it."""


class Likeness:
    """Compares rows of `poses`: `possible` is the cheap test, `gain` the full measure."""

    def __init__(self, poses: Poses) -> None:
        self._poses = poses
        self._keypoints = np.packbits(poses.placed, axis=1)
        box = extent(poses.xy)
        self._centre = box[:, :2] + box[:, 2:] / 2
        self._size = np.maximum(np.maximum(box[:, 2], box[:, 3]), MIN_SIZE)
        # A margin gives thin subjects, and those with two points, an area to overlap in.
        sides = box[:, 2:] + SQUARE * self._size[:, None]
        self._box = np.concatenate([self._centre - sides / 2, sides], axis=1)

    def possible(self, i: np.ndarray, j: np.ndarray, alone: np.ndarray | bool = False) -> np.ndarray:
        """Whether each pair may be one subject: of one class, with a keypoint in common, and within reach.

        Distance is no bar to rows with the same given identity, or to nameless rows that are `alone`.
        """
        poses = self._poses
        distance = np.hypot(*(self._centre[i] - self._centre[j]).T)
        near = distance < REACH * np.maximum(self._size[i], self._size[j])
        same = (poses.track[i] == poses.track[j]) & ((poses.track[i] >= 0) | alone)
        shared = (self._keypoints[i] & self._keypoints[j]).any(axis=1)
        return (near | same) & shared & (poses.category[i] == poses.category[j])

    def gain(self, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """PoseFlow's overlap of the boxes and of squares round the best joints, plus nearness. Above 0."""
        poses = self._poses
        size = np.maximum(self._size[i], self._size[j])[:, None]
        offset = np.abs(poses.xy[i] - poses.xy[j])
        across, down = offset[..., 0] / size, offset[..., 1] / size
        shared = (1 - across / SQUARE).clip(0) * (1 - down / SQUARE).clip(0)
        squares = shared / (2 - shared)
        if squares.shape[1] > BEST_JOINTS:
            trust = np.nan_to_num(np.minimum(poses.confidence[i], poses.confidence[j]))
            trust[np.isnan(squares)] = -np.inf
            squares[trust < np.sort(trust, axis=1)[:, -BEST_JOINTS, None]] = np.nan
        nearness = nan_mean(1 / (1 + across + down), 1)
        named = (poses.track[i] == poses.track[j]) & (poses.track[i] >= 0)
        # Two stray points beside a whole subject must not pass for it, however near they are.
        common = (~np.isnan(across)).sum(axis=1) / (poses.placed[i] | poses.placed[j]).sum(axis=1)
        joints = common * (nan_mean(squares, 1) + nearness)
        return box_overlap(self._box[i], self._box[j]) + joints + SAME_NAME * named
