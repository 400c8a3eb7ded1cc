"""Which labels look wrong beside predictions that did not learn from them."""

from dataclasses import dataclass

import numpy as np

from posepick.core.metrics import evaluate, subject_sizes
from posepick.core.poses import Poses

FAR = 0.2
CLOSE = 0.08


@dataclass(frozen=True)
class Doubt:
    row: int
    kind: str
    keypoints: list[int]
    score: float


def doubts(labels: Poses, predicted: Poses) -> list[Doubt]:
    """At most one doubt for each labelled subject."""
    scores = evaluate(labels, predicted)
    sizes = subject_sizes(labels, scores.median_size)
    flip = labels.skeleton.flip_index
    found = []
    for row in np.flatnonzero(scores.match >= 0).tolist():
        guess = predicted.xy[scores.match[row]]
        apart, crossed = (
            np.linalg.norm(labels.xy[row] - g, axis=1) / sizes[row] for g in (guess, guess[flip])
        )
        far = apart > FAR
        swapped = far & (crossed < CLOSE) & (crossed[flip] < CLOSE)
        if swapped.any():
            found.append(Doubt(row, "swap", np.flatnonzero(swapped).tolist(), float(apart[swapped].sum())))
        elif far.sum() == 1 and not (apart[~far] > CLOSE).any():
            found.append(Doubt(row, "far", np.flatnonzero(far).tolist(), float(apart[far].sum())))
    return found
