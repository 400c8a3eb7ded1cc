"""What is usual in one source's predictions, learnt from the recording's sample."""

from functools import cached_property

import numpy as np

from posepick.core.geometry import longer_side
from posepick.signals.recording import Recording
from posepick.signals.scene import Scene
from posepick.signals.shapes import Shapes

POINT_SIZE = 50.0
"""Pixels: the size of a subject that is a single point."""
_SIZE_REACH = 4
_ENOUGH = 50


def certainty_of(confidence: np.ndarray) -> float:
    """The confidence that means no doubt: 1, unless the model's scale is plainly larger."""
    given = confidence[np.isfinite(confidence)]
    return max(1.0, float(np.median(given))) if len(given) else 1.0


class Norms:
    def __init__(self, recording: Recording) -> None:
        self._sample = recording.sample
        self.subjects = recording.usual if recording.ordered else 0
        """How many subjects a frame is expected to hold. Unrelated stills set no such expectation."""

    @cached_property
    def _median_size(self) -> float:
        sides = longer_side(self._sample.xy)
        return float(np.median(sides[sides > 0])) if (sides > 0).any() else POINT_SIZE

    def size(self, scene: Scene) -> np.ndarray:
        """(N,) each subject's longer side over the frames around it, and at least half the median."""
        return np.maximum(scene.smooth(scene.sides.max(axis=0), _SIZE_REACH), self._median_size / 2)

    @cached_property
    def shapes(self) -> Shapes:
        return Shapes(np.ascontiguousarray(self._sample.xy.T))

    @cached_property
    def certainty(self) -> float:
        return certainty_of(self._sample.confidence[self._sample.placed])

    @cached_property
    def confidence(self) -> np.ndarray:
        """(K,) each keypoint's mean confidence, from 0 to 1. With few poses to go by, it is near 1."""
        given = np.where(self._sample.placed, self._sample.confidence / self.certainty, np.nan).clip(0, 1)
        count = (given >= 0).sum(axis=0)
        lacking = np.maximum(_ENOUGH - count, 0)
        return ((np.nansum(given, axis=0) + lacking) / (count + lacking)).astype(np.float32)

    @cached_property
    def together(self) -> np.ndarray:
        """(K, K) how often the row's keypoint is found when the column's is.

        Fixed landmarks that are an instance of their own are thus never missed on an animal.
        """
        placed = self._sample.placed.astype(np.float32)
        return placed.T @ placed / (placed.sum(axis=0) + 1)
