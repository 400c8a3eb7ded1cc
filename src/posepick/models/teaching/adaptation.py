"""From a teacher's joints to the user's own: where labels put each keypoint, given the teacher's pose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posepick.core.geometry import extent, longer_side, nan_mean
from posepick.core.metrics import MISS, evaluate, median_subject_size, subject_sizes
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton

_PENALTIES = (1e6, 3, 1, 0.3, 0.1, 0.03, 0.01)
"""Of the ridge regression. The first changes nothing."""
_CAUTION = 8
"""The least penalty, times the labels that count. A few confirm each other by chance, even when held out."""
_FOLDS = 5
_MOST_INPUTS = 40
"""A keypoint is placed from the nearest of the teacher's joints."""
_OUTLIER = 0.04
"""A label that is farther off than this share of the subject's size counts for less."""
_GROSS = 0.15
"""A point this far off is as good as any farther: it costs a click either way."""
_SAME_SUBJECT = 0.35
"""The largest mean error of a pose that is the labelled subject's."""
_SIZE_OF_A_POINT = 120
_FEWEST_SUBJECTS = 3
_LARGEST_ERROR = 0.25
"""A keypoint that the teacher lacks is left to the built-in model if its error would be larger."""
_PHANTOM = 0.1
"""The cost of a point where the label has none, against 1 for a labelled point that is left out."""


@dataclass(frozen=True, eq=False)
class Adaptation:
    """For K keypoints and a teacher of J joints."""

    joint_map: np.ndarray
    """(K, J) each keypoint as a mixture of joints, going by its name. 0 where the teacher lacks it."""
    pulls: np.ndarray
    """(K, J) the share of the way to each joint by which the keypoint is moved."""
    offsets: np.ndarray
    """(K, 2) a further move, in subject sizes."""
    errors: np.ndarray
    """(K,) the mean error on labels that were held out. NaN where not known."""
    least_confidence: np.ndarray
    """A single number. A point with no more confidence is absent."""

    @classmethod
    def by_names(cls, joint_map: np.ndarray) -> "Adaptation":
        count = len(joint_map)
        return cls(
            joint_map, np.zeros_like(joint_map), np.zeros((count, 2)), np.full(count, np.nan), np.zeros(())
        )

    @property
    def given(self) -> np.ndarray:
        """(K,) whether the teacher can place the keypoint."""
        return _named(self.joint_map) | (self.errors < _LARGEST_ERROR)

    def apply(self, taught: Poses, skeleton: Skeleton) -> Poses:
        """The teacher's poses as `skeleton`. Keypoints that it cannot place are unlabelled."""
        start, confidence = _start(self.joint_map, taught)
        pulled = self.pulls @ np.nan_to_num(taught.xy) - (taught.placed @ self.pulls.T)[..., None] * start
        points = start + pulled + self.offsets * sizes_of(taught)[:, None, None]
        seen = np.where(confidence > self.least_confidence, Visibility.VISIBLE, Visibility.ABSENT)
        visibility = np.where(self.given, seen, Visibility.UNLABELLED)
        poses = Poses.of(
            skeleton, taught.frame, points, confidence=confidence, visibility=visibility, score=taught.score
        )
        return replace(poses, box=extent(poses.xy)).with_points()


def usual_size(labels: Poses) -> float | None:
    """The median subject's. One or two keypoints do not tell it."""
    size = median_subject_size(labels)
    return size if len(labels.skeleton) > 2 else max(size or 0, _SIZE_OF_A_POINT)


def same_subjects(labels: Poses, predicted: Poses) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the labels that are predicted, going by the points that both place, and their matches."""
    if not len(labels) or not len(predicted):
        return np.zeros(0, int), np.zeros(0, int)
    size = usual_size(labels)
    match = evaluate(labels, predicted, median_size=size).match
    rows = np.flatnonzero(match >= 0)
    apart = nan_mean(np.linalg.norm(labels.xy[rows] - predicted.xy[match[rows]], axis=-1), 1)
    rows = rows[apart < _SAME_SUBJECT * subject_sizes(labels, size)[rows]]
    return rows, match[rows]


def fit_adaptation(joint_map: np.ndarray, taught: Poses, labels: Poses, moments: np.ndarray) -> Adaptation:
    """Both poses are numbered by the same frames, of which `moments` is `moments_of`.

    Some sets call the picture's left the subject's left.
    """
    maps = joint_map, joint_map[labels.skeleton.flip_index]
    paired = [_Pairs.of(each, taught, labels) for each in maps]
    enough = len(paired[1].labels) >= _FEWEST_SUBJECTS
    pairs = paired[1] if enough and paired[1].plain_error < 0.7 * paired[0].plain_error else paired[0]
    adaptation = Adaptation.by_names(pairs.joint_map)
    if len(pairs.labels) < _FEWEST_SUBJECTS:
        return adaptation
    problems = [pairs.problem(k, moments) for k in range(len(joint_map))]
    misses = [np.array([problem.held_out_misses(penalty) for penalty in _PENALTIES]) for problem in problems]
    # Squares, since users leave a point that is nearly right. By plain distances no move would ever pay.
    held_out = np.array([nan_mean(each.clip(max=_GROSS) ** 2, 1) for each in misses])
    named = _named(pairs.joint_map)
    for k, problem in enumerate(problems):
        # One keypoint's few labels would choose by chance, so its like have a say too.
        usual = np.nan_to_num(nan_mean(held_out[named == named[k]], 0))
        costs = np.nan_to_num(held_out[k]) + 2 * usual
        if named[k]:
            costs[np.array(_PENALTIES) * max(problem.shares.sum(), 1) < _CAUTION] = np.inf
        best = int(costs.argmin())
        weights = problem.solved(np.ones(len(problem.targets), bool), _PENALTIES[best])
        adaptation.pulls[k, problem.inputs], adaptation.offsets[k] = weights[:-2], weights[-2:]
        adaptation.errors[k] = nan_mean(misses[k][best].clip(max=MISS), 0)
    return replace(adaptation, least_confidence=np.array(pairs.least_confidence()))


def _named(joint_map: np.ndarray) -> np.ndarray:
    """(K,) whether the teacher has the keypoint."""
    return np.count_nonzero(joint_map, axis=1) > 0


def sizes_of(poses: Poses) -> np.ndarray:
    return np.fmax(longer_side(poses.xy), 1 if len(poses.skeleton) > 2 else _SIZE_OF_A_POINT)


def _start(joint_map: np.ndarray, taught: Poses) -> tuple[np.ndarray, np.ndarray]:
    """Each keypoint's place by its name, or else the pose's centre, and the confidence in that."""
    named, shares = _named(joint_map), np.abs(joint_map)
    points = np.where(named[:, None], joint_map @ np.nan_to_num(taught.xy), nan_mean(taught.xy, 1)[:, None])
    points[~taught.placed @ shares.T > 0] = np.nan
    shares = np.where(named[:, None], shares, 1)
    confidence = np.nan_to_num(taught.confidence, nan=1).clip(0, 1) * taught.placed
    return points, confidence @ (shares / shares.sum(axis=1, keepdims=True)).T


@dataclass(frozen=True, eq=False)
class _Problem:
    """One keypoint's regression, with a row a labelled point. All is in subject sizes."""

    inputs: np.ndarray
    features: np.ndarray
    """(n, 2, inputs + 2) the way to each of the teacher's joints, and along each axis."""
    targets: np.ndarray
    folds: np.ndarray
    shares: np.ndarray
    """How much each row counts. A moment counts as one frame."""

    def solved(self, rows: np.ndarray, penalty: float) -> np.ndarray:
        """Ridge regression, reweighted so that a gross error of the teacher's teaches nothing."""
        features, targets, shares = self.features[rows], self.targets[rows], self.shares[rows]
        weights, trust = np.zeros(features.shape[2]), np.ones(len(targets))
        for _ in range(4):
            weighted = (features * (shares * trust)[:, None, None]).reshape(-1, len(weights))
            gram = weighted.T @ features.reshape(-1, len(weights)) + penalty * np.eye(len(weights))
            weights = np.linalg.solve(gram, weighted.T @ targets.ravel())
            trust = _OUTLIER / np.fmax(np.linalg.norm(features @ weights - targets, axis=1), _OUTLIER)
        return weights

    def held_out_misses(self, penalty: float) -> np.ndarray:
        if len(folds := np.unique(self.folds)) < 2:
            return np.full(len(self.targets), np.nan)
        misses = np.zeros(len(self.targets))
        for held in self.folds == folds[:, None]:
            placed = self.features[held] @ self.solved(~held, penalty)
            misses[held] = np.linalg.norm(placed - self.targets[held], axis=1)
        return misses


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Labelled subjects, and row by row what the teacher made of them."""

    joint_map: np.ndarray
    taught: Poses
    labels: Poses
    start: np.ndarray
    confidence: np.ndarray

    @classmethod
    def of(cls, joint_map: np.ndarray, taught: Poses, labels: Poses) -> "_Pairs":
        start, confidence = _start(joint_map, taught)
        named = np.where(_named(joint_map)[:, None], start, np.nan)
        rows, theirs = same_subjects(labels, Poses.of(labels.skeleton, taught.frame, named))
        return cls(joint_map, taught[theirs], labels[rows], start[theirs], confidence[theirs])

    @property
    def plain_error(self) -> float:
        apart = np.linalg.norm(self.labels.xy - self.start, axis=-1)[:, _named(self.joint_map)]
        return float(np.nan_to_num(nan_mean(apart / sizes_of(self.taught)[:, None], (0, 1)), nan=MISS))

    def problem(self, k: int, moments: np.ndarray) -> _Problem:
        rows = np.isfinite(self.labels.xy[:, k, 0] + self.start[:, k, 0])
        sizes, start = sizes_of(self.taught)[rows, None], self.start[rows, k]
        joints, places = self.taught.xy[rows], self.labels.xy[rows, k]
        apart = nan_mean(np.linalg.norm(joints - places[:, None], axis=-1) / sizes, 0)
        inputs = np.argsort(apart)[:_MOST_INPUTS]
        ways = np.nan_to_num(joints[:, inputs] - start[:, None]).transpose(0, 2, 1) / sizes[..., None]
        axes = np.broadcast_to(np.eye(2), (len(ways), 2, 2))
        moment = moments[self.labels.frame[rows]]
        folds, shares = np.unique(moment, return_inverse=True)[1] % _FOLDS, 1 / np.bincount(moments)[moment]
        return _Problem(inputs, np.dstack([ways, axes]), (places - start) / sizes, folds, shares)

    def least_confidence(self) -> float:
        """The threshold that costs least. It is below 0 if labels place points outside the picture."""
        placed = self.confidence[self.labels.placed]
        absent = self.confidence[self.labels.visibility == Visibility.ABSENT]
        thresholds: Sequence[float] = (0, -1, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7)
        return min(thresholds, key=lambda least: (placed <= least).sum() + _PHANTOM * (absent > least).sum())
