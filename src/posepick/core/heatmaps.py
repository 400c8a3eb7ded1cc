"""What a model sees on its way to a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from posepick.core.poses import Poses


@dataclass(frozen=True, eq=False)
class Heatmaps:
    """Predictions, with the distribution over places that each point was read from."""

    poses: Poses
    maps: np.ndarray
    """(N, K, h, w) float32, a row for each row of `poses`. Each map sums to 1."""
    windows: np.ndarray
    """(N, 4) x, y, width and height of the part of the picture that a row's maps cover."""
    presence: np.ndarray
    """(N, K) the chance that each point is there to be placed."""
    embeddings: np.ndarray
    """(N, K, kinds, d) how each point's surroundings look, in one or more kinds of features."""
    risk: np.ndarray
    """(N,) how nearly each subject was missed: 1 if it only just was found, 0 if its box was given."""

    def __getitem__(self, rows: np.ndarray) -> "Heatmaps":
        return Heatmaps(*(getattr(self, column.name)[rows] for column in fields(self)))

    @classmethod
    def concatenate(cls, many: Sequence["Heatmaps"]) -> "Heatmaps":
        """Join parts whose frames follow each other."""
        arrays = (np.concatenate([getattr(part, column.name) for part in many]) for column in fields(cls)[1:])
        return cls(Poses.concatenate([part.poses for part in many]), *arrays)
