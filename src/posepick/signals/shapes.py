"""The shapes that a source's poses usually take, whatever their place, size and direction."""

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.signals.scene import known, length, product

MIN_POSES = 20
_DISTANCES = 120
_RIDGE = 0.1
_NOISE = 0.01
_TRIMMED = 0.05
_GUESSES, _AXES = 3, 12


class Shapes:
    """A soft PCA of the distances between keypoints. Poses are (2, K, N) arrays."""

    def __init__(self, sample: np.ndarray) -> None:
        count = sample.shape[1]
        # Each keypoint is paired with those a few fixed steps on, so the cost grows only as K does.
        farthest = max((count - 1) // 2, 1)
        self._steps = np.unique(np.linspace(1, farthest, max(_DISTANCES // count, 2)).round().astype(int))
        distances = self._distances(sample)
        distances = distances[:, known(distances).sum(axis=0) > 0]
        self.usual = 0.0
        """The median oddness in the sample."""
        self.learnt = count > 2 and distances.shape[1] >= MIN_POSES
        if not self.learnt:
            return
        relative = distances / nan_mean(distances, 0)
        # Without the wildest poses, which would otherwise teach the model that they are normal.
        wildness = known(np.abs(relative - nan_mean(relative, 1)[:, None])).max(axis=0)
        relative = relative[:, wildness <= np.quantile(wildness, 1 - _TRIMMED)]
        self._mean = known(nan_mean(relative, 1))
        offsets = np.nan_to_num(self._offsets(relative))
        variance, axes = np.linalg.eigh((offsets @ offsets.T).astype(float) / offsets.shape[1])
        ridge = _RIDGE * variance.mean() * (1 + 10 * len(offsets) / offsets.shape[1]) + _NOISE**2
        self._residual = ((axes * (ridge / (variance + ridge))) @ axes.T).astype(np.float32)
        main = axes * np.sqrt(variance.clip(0) / (variance + 30 * ridge))
        self._main = main[:, -_AXES:].astype(np.float32)
        odd = self.oddness(sample[..., :: 1 + sample.shape[2] // 500])
        self.usual = float(np.median(odd.max(axis=0)))

    def _distances(self, xy: np.ndarray) -> np.ndarray:
        return np.concatenate([length(xy - np.roll(xy, -step, axis=1)) for step in self._steps])

    def _offsets(self, distances: np.ndarray) -> np.ndarray:
        """How each distance differs from the mean shape's, once the two are of one size."""
        total = known(distances).sum(axis=0)
        expected = np.einsum("d,dn->n", self._mean, (distances >= 0).astype(np.float32))
        return distances * (expected / np.maximum(total, 1e-6)) - self._mean[:, None]

    def oddness(self, xy: np.ndarray) -> np.ndarray:
        """(K, N) the unexplained part of each point's distances, over the mean distance; 0 if missing."""
        if not self.learnt:
            return np.zeros(xy.shape[1:], np.float32)
        offsets = self._offsets(self._distances(xy))
        absent = np.isnan(offsets)
        if absent.any():
            # Fill in what the distances that are there imply, so that a missing point is not odd.
            holes = np.flatnonzero(absent)
            offsets.put(holes, 0)
            for _ in range(_GUESSES):
                offsets.put(holes, product(self._main, product(self._main.T, offsets)).take(holes))
        residual = np.abs(product(self._residual, offsets))
        residual *= ~absent
        by_step = residual.reshape(len(self._steps), *xy.shape[1:])
        total = sum(own + np.roll(own, step, axis=0) for own, step in zip(by_step, self._steps, strict=True))
        return np.asarray(total / (2 * len(self._steps)), np.float32)
