"""Object keypoint similarity (OKS) and average precision (AP), as COCO defines them."""

import numpy as np

from posepick.core.geometry import extent, nan_mean
from posepick.core.matching import pairs_within
from posepick.core.poses import Poses

THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MAX_DETECTIONS = 20
_THINNEST = 16


def areas(truth: Poses) -> np.ndarray:
    """(N,) the area that scales OKS: the given one, else the given box's, else the points' extent.

    An extent counts as at most 16 times as long as wide, since points in a line have no area.
    """
    sides = extent(truth.xy)[:, 2:].astype(float)
    spanned = np.fmax(np.maximum(sides.prod(axis=1), sides.max(axis=1) ** 2 / _THINNEST), 1)
    boxed = truth.box[:, 2:].astype(float).prod(axis=1)
    return np.where(np.isnan(truth.area), np.where(np.isnan(boxed), spanned, boxed), truth.area)


def oks(truth: Poses, predicted: Poses, i: np.ndarray, j: np.ndarray) -> np.ndarray:
    """The similarity, 0 to 1, of each truth row `i` and predicted row `j`. A missed point adds nothing.

    A truth with no point is a region: distances are then to its box, grown by its own size each way.
    """
    points = predicted.xy[j].astype(float)
    offset = points - truth.xy[i]
    counted = truth.placed[i]
    region = ~counted.any(axis=1)
    corner, sides = np.split(truth.box[i[region], None].astype(float), 2, axis=-1)
    offset[region] = (corner - sides - points[region]).clip(0) + (points[region] - corner - 2 * sides).clip(0)
    counted[region] = True
    variance = (2 * truth.skeleton.oks_sigmas) ** 2
    exponent = (offset**2).sum(axis=-1) / variance / (areas(truth)[i, None] + np.spacing(1)) / 2
    return np.nansum(np.exp(-exponent), axis=1, where=counted) / counted.sum(axis=1)


def classes(truth: Poses, predicted: Poses) -> tuple[np.ndarray, np.ndarray]:
    """A class number from 0 for each row of both. All are one class unless the two share a class name."""
    if set(truth.category_names).isdisjoint(predicted.category_names):
        return np.zeros(len(truth), int), np.zeros(len(predicted), int)
    names = list(dict.fromkeys((*truth.category_names, *predicted.category_names)))
    first, second = (
        np.array([*map(names.index, poses.category_names), 0])[poses.category] for poses in (truth, predicted)
    )
    return first, second


def groups(truth: Poses, predicted: Poses, paired: bool) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row of both, equal where the two rows may be matched."""
    if paired:
        return np.arange(len(truth)), np.arange(len(predicted))
    first, second = classes(truth, predicted)
    count = max(first.max(initial=0), second.max(initial=0)) + 1
    return truth.frame * count + first, predicted.frame * count + second


def average_precision(
    truth: Poses, predicted: Poses, *, complete: np.ndarray | None = None, paired: bool = False
) -> float | None:
    """AP over OKS 0.5 to 0.95 and over classes; None with no labelled subject.

    An unmatched prediction is false only in the frames `complete` (default: all). Predictions are
    ranked by their score, or without one by their points' mean confidence.
    """
    score = np.where(np.isnan(predicted.score), nan_mean(predicted.confidence, 1), predicted.score)
    score = np.nan_to_num(score, nan=1)
    truth_group, group = groups(truth, predicted, paired)
    found = np.flatnonzero(predicted.placed.any(axis=1))
    found = found[np.lexsort((-score[found], group[found]))]
    rank = np.arange(len(found)) - np.searchsorted(group[found], group[found])
    found, rank = found[rank < MAX_DETECTIONS], rank[rank < MAX_DETECTIONS]

    ignored = truth.crowd | ~truth.placed.any(axis=1)
    i, j = pairs_within(truth_group, group[found])
    match = _greedy(i, j, oks(truth, predicted, i, found[j]), rank, ignored, truth.crowd)
    true = np.append(~ignored, False)[match]
    false = (match < 0) & (True if complete is None else np.isin(predicted.frame[found], complete))

    truth_class, found_class = classes(truth, predicted)
    if paired:
        found_class = truth_class
    by_score = np.argsort(-score[found], kind="stable")
    results = []
    for number, subjects in zip(*np.unique(truth_class[~ignored], return_counts=True), strict=True):
        own = by_score[found_class[found[by_score]] == number]
        results += [_area_under(*hits, subjects) for hits in zip(true[:, own], false[:, own], strict=True)]
    return float(np.mean(results)) if results else None


def _greedy(
    i: np.ndarray,
    j: np.ndarray,
    similarity: np.ndarray,
    rank: np.ndarray,
    ignored: np.ndarray,
    crowd: np.ndarray,
) -> np.ndarray:
    """(thresholds, detections) the truth that each detection takes in its turn, or -1."""
    # Each detection's wishes in order: a real subject first, the most similar, and in a tie the last.
    wishes = np.lexsort((-i, -similarity, ignored[i], j))
    match = np.full((len(THRESHOLDS), len(rank)), -1)
    for taker, threshold in zip(match, THRESHOLDS, strict=True):
        taken = np.zeros(len(crowd), bool)
        near = wishes[similarity[wishes] >= threshold]
        for turn in np.unique(rank[j[near]]):
            free = near[(rank[j[near]] == turn) & ~taken[i[near]]]
            first = free[np.diff(j[free], prepend=-1) != 0]
            taker[j[first]] = i[first]
            taken[i[first]] = ~crowd[i[first]]
    return match


def _area_under(true: np.ndarray, false: np.ndarray, subjects: int) -> float:
    hits = true.cumsum()
    precision = hits / (hits + false.cumsum() + np.spacing(1))
    best_after = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best_after[np.searchsorted(hits / subjects, RECALLS)].mean())
