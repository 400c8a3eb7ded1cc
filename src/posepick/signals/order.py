"""Whether a folder's images follow each other in time, judged by the poses in them."""

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.core.poses import Poses


def in_time_order(poses: Poses) -> bool:
    """True if a frame's pose is typically much nearer to the next frame's than to a distant frame's."""
    points = poses.xy[np.unique(poses.frame, return_index=True)[1]]
    step, leap = (
        nan_mean(np.linalg.norm(points - np.roll(points, shift, axis=0), axis=-1), 1)
        for shift in (1, len(points) // 3)
    )
    known = ~np.isnan(step + leap)
    return bool(known.any() and np.median(step[known]) <= 0.5 * np.median(leap[known]))
