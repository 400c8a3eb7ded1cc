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
    ends, rows = np.flatnonzero(is_end) + 1, np.zeros(len(joined), bool)
    if len(ends) < 2:
        return rows
    # Limbs that pass each other at speed were heading that way, as seen from outside the flip.
    apart = (left - right).take(ends + np.arange(-2, 2)[:, None], axis=1, mode="clip")
    early, before, after, late = apart[0] + 1j * apart[1]
    opens, closes = _is_reversed(after, 2 * before - early), _is_reversed(before, 2 * after - late)
    done = 0
    for n in np.flatnonzero(opens[:-1] & closes[1:] & (np.diff(ends) <= _LONGEST)).tolist():
        if ends[n] > done and joined[ends[n] : ends[n + 1]].all():
            rows[ends[n] : (done := ends[n + 1])] = True
    return rows


def _is_reversed(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.abs(found + expected) < _CLEARLY * np.abs(found - expected)
