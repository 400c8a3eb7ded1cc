"""What MATAL takes from a pool: each frame's subjects and its appearance."""

import numpy as np

from posepick.core.geometry import longer_side
from posepick.core.poses import Poses
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample, all_taken

MOST_SUBJECTS = 4


def labelled_and_queued(pool: Pool) -> tuple[Sample, np.ndarray]:
    """The frames that are taken, and whether each has a label with a bone in it."""
    usable = []
    for footage in pool.footage:
        labels = footage.labels()
        usable.append(np.isin(footage.taken_frames(), [] if labels is None else _posed(labels).frame))
    return all_taken(pool), np.concatenate(usable)


def dimensions(pool: Pool) -> int:
    """3 if all footage is from depth cameras and has labels with depth; otherwise 2."""
    labels = [poses for footage in pool.footage if (poses := footage.labels())]
    deep = all(poses.dims == 3 and np.isfinite(poses.points[..., 2]).any() for poses in labels)
    return 3 if pool.cameras and all(pool.cameras) and deep else 2


def points_of(pool: Pool, sample: Sample, dims: int, *, labels: bool) -> np.ndarray:
    """(frames, subjects, K, dims) the largest subjects, labelled or else predicted. 3D is in camera space."""
    assert pool.skeleton
    points = np.full((len(sample), MOST_SUBJECTS, len(pool.skeleton), dims), np.nan, np.float32)
    most = 1
    for index, rows in sample.by_footage():
        footage, frames = pool.footage[index], sample.frame[rows]
        poses = footage.labels() if labels else footage.predicted(frames)
        if poses is None or poses.dims < dims:
            continue
        poses = _posed(poses.in_frames(frames).with_skeleton(pool.skeleton).with_dims(dims))
        order = np.lexsort((-longer_side(poses.xy), poses.frame))
        rank = np.arange(len(poses)) - np.searchsorted(poses.frame, poses.frame)
        order, rank = order[rank < MOST_SUBJECTS], rank[rank < MOST_SUBJECTS]
        places = poses.points[order]
        if dims == 3 and (camera := pool.cameras[index]):
            places = camera.to_space(places)
        points[rows[np.searchsorted(frames, poses.frame[order])], rank] = places
        most = max(most, rank.max(initial=0) + 1)
    return points[:, :most]


def _posed(poses: Poses) -> Poses:
    return poses[(poses.placed.sum(axis=1) >= 2) & ~poses.crowd]
