"""Items assigned to their nearest centre."""

import numpy as np


class Clusters:
    """Assigns items to their nearest centre as centres are added."""

    def __init__(self, items: np.ndarray, centres: np.ndarray) -> None:
        self.items = items
        self._norms = np.einsum("ij,ij->i", items, items)
        self.count = 0
        self.owner = np.zeros(len(items), np.int64)
        self.distance = np.full(len(items), np.inf)
        """Squared, to the nearest centre."""
        for start in range(0, len(centres), 256):
            self.add(centres[start : start + 256])

    def add(self, centres: np.ndarray) -> None:
        distances = self._norms[:, None] - 2 * self.items @ centres.T + (centres**2).sum(axis=1)
        nearest = distances.min(axis=1).clip(0)
        closer = nearest < self.distance
        self.owner[closer] = self.count + distances.argmin(axis=1)[closer]
        self.distance[closer] = nearest[closer]
        self.count += len(centres)
