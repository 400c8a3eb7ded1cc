"""Largest cluster, maximum distance (Holzmüller et al. 2023), with weights."""

import numpy as np

from posepick.strategies.cover import Step
from posepick.strategies.shortlist import Sample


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


def lcmd(
    items: np.ndarray,
    centres: np.ndarray,
    n: int,
    frames: Sample,
    worth: np.ndarray,
    gap: float,
    crowded: np.ndarray,
) -> list[Step]:
    """Choose up to `n` of the `frames`, whose features are `items`.

    The cluster with the largest sum of mass x `worth` x squared distance is split at its item with the
    largest `worth` x squared distance. Items that are `crowded`, or within `gap` in time of a choice,
    count for nothing until no other is left.
    """
    clusters = Clusters(items, centres)
    weight, time = frames.mass * worth, frames.time
    free, crowded = np.ones(len(items), bool), crowded.copy()
    chosen: list[tuple[int, float]] = []
    whole = 0.0
    while len(chosen) < n and free.any():
        allowed = free & ~crowded if (free & ~crowded).any() else free
        if clusters.count:
            loads = np.bincount(clusters.owner, weight * clusters.distance * allowed, clusters.count)
            whole = whole or float(loads.sum()) or 1.0
            largest = max(np.unique(clusters.owner[allowed]), key=loads.__getitem__)
            allowed = allowed & (clusters.owner == largest)
            merit, share = worth * clusters.distance, float(loads[largest]) / whole
        else:  # With nothing to be far from, start at a worthy item near the middle.
            spread = ((items - np.average(items, axis=0, weights=weight)) ** 2).sum(axis=1)
            merit, share = worth / (spread + spread.mean() + 1e-12), 1.0
        item = int(np.where(allowed, merit, -1).argmax())
        chosen.append((item, share))
        clusters.add(items[[item]])
        free[item] = False
        crowded |= np.abs(time - time[item]) < gap
    gathered = np.bincount(clusters.owner, frames.mass, clusters.count)[len(centres) :]
    return [Step(int(time[item]), share, mass) for (item, share), mass in zip(chosen, gathered, strict=False)]
