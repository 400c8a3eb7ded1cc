"""A number for each path or subject, which changes at some frames."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_FRAME_BITS = 36


class Timeline:
    def __init__(self, changes: Iterable[tuple[int, int, int]]) -> None:
        """Each is whose number changes, from which frame on, and to what. Of two alike, the later holds."""
        who, frame, value = np.array(list(changes), np.int64).reshape(-1, 3).T
        keys = _key(who, frame)
        order = np.argsort(keys, kind="stable")
        self._keys, self._values = keys[order], value[order]

    def at(self, who: ArrayLike, frame: ArrayLike) -> np.ndarray:
        """Each must have had a change by that frame."""
        return self._values[np.searchsorted(self._keys, _key(who, frame), side="right") - 1]


def _key(who: ArrayLike, frame: ArrayLike) -> np.ndarray:
    return (np.asarray(who, np.int64) << _FRAME_BITS) + np.asarray(frame, np.int64)
