"""Which labels show one moment. Those confirm each other, so they are held out together and count as one."""

from collections.abc import Sequence

import numpy as np

from posepick.core.geometry import longer_side, nan_mean
from posepick.core.poses import Poses
from posepick.models.base import Example

_GAP, _SPAN = 15, 60
"""In frames. Within a moment, neighbours are nearer than the gap, and the ends nearer than the span."""
_ALIKE, _STILL = 0.5, 0.03
"""Neighbours also differ by at most this share of what two labels usually do, or of the subject's size."""
_MOST_COMPARED = 200


def moments_of(examples: Sequence[Example]) -> np.ndarray:
    """A number from 0 for each example, in the order in which the moments first appear.

    Neighbours in a folder may be unrelated pictures, so their poses must agree too.
    Several subjects count as their mean pose.
    """
    poses = np.array([nan_mean(each.poses.xy, 0) for each in examples])
    most_apart, first = _most_apart(poses, examples), np.arange(len(examples))
    placed = sorted((each.picture.place[:2], i) for i, each in enumerate(examples) if each.picture.place)
    moment: list[tuple[int, int]] = []
    latest_source = None
    for (source, frame), i in placed:
        is_near = source == latest_source and frame - moment[-1][0] < _GAP and frame - moment[0][0] < _SPAN
        goes_on = is_near and _apart(poses[i], poses[moment[-1][1]]) <= most_apart
        moment = [*moment, (frame, i)] if goes_on else [(frame, i)]
        members, latest_source = [row for _, row in moment], source
        first[members] = min(members)
    return np.unique(first, return_inverse=True)[1]


def unmoved(subjects: Poses, others: Poses) -> np.ndarray:
    """Whether each subject is where one of the others is, in the same pose. It may have stayed for hours."""
    return np.array([(_apart(xy, others.xy) <= _STILL * longer_side(xy)).any() for xy in subjects.xy], bool)


def _apart(poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    return nan_mean(np.linalg.norm(poses - others, axis=-1), -1)


def _most_apart(poses: np.ndarray, examples: Sequence[Example]) -> float:
    """How far apart two neighbours' poses may be. NaN if no two labels place the same point."""
    some = poses[:: -(-len(poses) // _MOST_COMPARED)]
    pairs = _apart(some[:, None], some)[np.triu_indices(len(some), 1)]
    if np.isnan(pairs).all():
        return np.nan
    size = np.nanmedian(np.concatenate([longer_side(each.poses.xy) for each in examples]))
    return float(max(_ALIKE * np.nanmedian(pairs), _STILL * size))
