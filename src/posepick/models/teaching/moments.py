"""Which labels show one moment. Those confirm each other, so they are held out together and count as one."""

from collections.abc import Sequence

import numpy as np

from posepick.core.geometry import longer_side, nan_mean
from posepick.models.base import Example

_GAP, _SPAN = 15, 60
"""In frames. Within a moment, neighbours are nearer than the gap, and the ends nearer than the span."""
_ALIKE, _STILL = 0.5, 0.03
"""Neighbours also differ by at most this share of what two labels usually do, or of the subject's size."""


def moments_of(examples: Sequence[Example]) -> np.ndarray:
    """A number from 0 for each example, in the order in which the moments first appear.

    Neighbours in a folder may be unrelated pictures, so their poses must agree too.
    """
    alike, first = _alike(examples), np.arange(len(examples))
    placed = sorted((each.picture.place[:2], i) for i, each in enumerate(examples) if each.picture.place)
    moment: list[tuple[int, int]] = []
    latest_source = None
    for (source, frame), i in placed:
        is_near = source == latest_source and frame - moment[-1][0] < _GAP and frame - moment[0][0] < _SPAN
        moment = [*moment, (frame, i)] if is_near and alike[i, moment[-1][1]] else [(frame, i)]
        members, latest_source = [row for _, row in moment], source
        first[members] = min(members)
    return np.unique(first, return_inverse=True)[1]


def _alike(examples: Sequence[Example]) -> np.ndarray:
    """(N, N). Several subjects count as their mean pose."""
    poses = np.array([nan_mean(each.poses.xy, 0) for each in examples])
    apart = nan_mean(np.linalg.norm(poses[:, None] - poses, axis=-1), 2)
    pairs = apart[np.triu_indices(len(poses), 1)]
    if np.isnan(pairs).all():
        return np.zeros(apart.shape, bool)
    size = np.nanmedian(np.concatenate([longer_side(each.poses.xy) for each in examples]))
    return np.asarray(apart <= max(_ALIKE * np.nanmedian(pairs), _STILL * size))
