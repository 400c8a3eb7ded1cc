"""The weights of a signal's parts, learnt from how wrong the corrected predictions turned out to be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posepick.core.metrics import MISS, evaluate
from posepick.core.poses import Poses
from posepick.signals.scores import Scores

FEWEST = 10
"""Corrected frames below which nothing is learnt."""
_PRIOR = 2.0
"""How many corrections the belief that every weight is 1 counts for."""
_LEAST_SLOPE = 0.05


@dataclass(frozen=True, eq=False)
class Corrections:
    parts: np.ndarray
    """(n, P) the parts of each corrected frame's score."""
    errors: np.ndarray
    """(n,) the mean error of its labelled subjects, over their size."""

    @classmethod
    def of(cls, scores: Scores, predicted: Poses, labels: Poses) -> "Corrections":
        """From the labels of frames that the model had not learnt from. Those with no score are left out."""
        measured = evaluate(labels.in_frames(scores.frame), predicted)
        scored = ~np.isnan(measured.errors).all(axis=1)
        errors = np.minimum(np.nanmean(measured.errors[scored], axis=1), MISS)
        frames, which, counts = np.unique(measured.frame[scored], return_inverse=True, return_counts=True)
        parts = scores.parts[np.searchsorted(scores.frame, frames)]
        return cls(parts.astype(float), np.bincount(which, errors, len(frames)) / counts)


def learn(corrections: Sequence[Corrections]) -> np.ndarray | None:
    """Weights of 0 or more for `Scores.weighed`, by least squares with a pull towards 1.

    None if the corrections are too few, or if they leave no part any weight.
    """
    corrections = [some for some in corrections if len(some.errors)]
    if sum(len(some.errors) for some in corrections) < FEWEST:
        return None
    from scipy.optimize import nnls

    parts = np.concatenate([some.parts for some in corrections])
    errors = np.concatenate([some.errors for some in corrections])
    parts, errors = parts - parts.mean(axis=0), errors - errors.mean()
    total = parts.sum(axis=1)
    if not total.any():
        return None
    slope = max(total @ errors / (total @ total), _LEAST_SLOPE)
    pull = np.sqrt(_PRIOR * total.var()) * np.eye(parts.shape[1])
    weights = nnls(np.vstack([parts, pull]), np.concatenate([errors / slope, pull.diagonal()]))[0]
    return weights if weights.any() else None
