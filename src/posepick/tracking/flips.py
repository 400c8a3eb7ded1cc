"""Mending left and right where a model has exchanged them for a few frames."""

import numpy as np

_LONGEST = 5
_CLEARLY = 0.5
"""At each end of a flip, the points move less than this share as far if they are exchanged."""
_LEAST_JUMP = 0.1
"""In subject sizes. Limbs that pass each other are nearer than this, and are left alone."""


def flipped(left: np.ndarray, right: np.ndarray, joined: np.ndarray, size: float) -> np.ndarray:
    """(M,) the rows in which two points, (2, M) each, stand in each other's place.

    `joined` says for each row if the next is the same subject's next frame.
    """

    def step(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        across, down = after[:, 1:] - before[:, :-1]
        return np.sqrt(across * across + down * down)

    straight, crossed = step(left, left) + step(right, right), step(left, right) + step(right, left)
    is_end = (crossed < _CLEARLY * straight) & (straight - crossed > _LEAST_JUMP * size) & joined[:-1]
    rows, ends = np.zeros(len(joined), bool), (np.flatnonzero(is_end) + 1).tolist()[::-1]
    while len(ends) > 1:
        start = ends.pop()
        if ends[-1] - start <= _LONGEST and joined[start : ends[-1]].all():
            rows[start : ends.pop()] = True
    return rows
