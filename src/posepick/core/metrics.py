"""How good predictions are: error, PCK, AP, recall and precision. See docs/reference/measures.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posepick.core.ap import average_precision, groups, oks
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera, longer_side, nan_mean
from posepick.core.matching import assign, pairs_within
from posepick.core.poses import Poses

MIN_POINTS = 5
PCK_RADIUS = 0.1
MISS = 1.0
FOUND_OKS = 0.5


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A measure is None where nothing defines it. Arrays have a row for each row of the truth."""

    ap: float | None
    pck: float | None
    error: float | None
    """Mean distance over the subject's size; a missed point counts 1."""
    error_px: float | None
    """Mean distance in pixels of the points that were predicted."""
    error_3d: float | None
    recall: float | None
    precision: float | None
    keypoints: dict[str, float | None]
    """`error` for each keypoint."""
    frames: int
    subjects: int
    """Subjects with enough labelled points to be scored."""
    missed: int
    """Scored subjects with no match of OKS 0.5 or more."""
    false: int
    """Predictions in fully labelled frames with no such match."""
    median_size: float | None
    errors: np.ndarray
    """(N, K) each point's error, NaN where it is not scored."""
    frame: np.ndarray
    """(N,) each row's frame."""
    match: np.ndarray
    """(N,) the row of the predictions that was matched, or -1."""
    found: np.ndarray
    """(N,) whether the subject is scored and its match has OKS 0.5 or more."""
    false_frames: np.ndarray
    """The frame of each false subject."""

    def to_dict(self) -> dict[str, Any]:
        """The measures and counts, as JSON can hold them."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, np.ndarray)}


def scorable(truth: Poses) -> np.ndarray:
    """(N,) whether each subject has enough labelled points to be scored."""
    return (truth.placed.sum(axis=1) >= min(MIN_POINTS, len(truth.skeleton) / 2)) & ~truth.crowd


def median_subject_size(truth: Poses) -> float | None:
    """The median over scorable subjects of the longer side of their labelled points."""
    sides = longer_side(truth.xy[scorable(truth)])
    return float(np.median(sides)) if len(sides) else None


def subject_sizes(truth: Poses, median_size: float | None) -> np.ndarray:
    """(N,) what errors are divided by: the longer side, at least half the median. A lone point has 1."""
    sizes = np.fmax(longer_side(truth.xy).astype(float), (median_size or 0) / 2)
    return np.where(sizes > 0, sizes, 1)


def evaluate(
    truth: Poses,
    predicted: Poses,
    *,
    frames: ArrayLike | None = None,
    complete: ArrayLike | None = None,
    paired: bool = False,
    camera: Camera | Mapping[int, Camera] | None = None,
    median_size: float | None = None,
) -> Evaluation:
    """Score `predicted` against `truth`. Keypoints are joined by name.

    `frames` are the frame numbers that have ground truth (default: those of `truth`); other frames
    are ignored. `complete` are the numbers of those in which every subject is labelled (default: all).
    With `paired`, row i predicts row i, as for crops. `camera` turns (x, y, depth) into camera space
    for `error_3d`, and may be given by frame. Give the whole set's `median_size` to score a part of it on
    the same terms.
    """
    if paired and len(truth) != len(predicted):
        raise ValueError(f"{len(truth)} true poses cannot be paired with {len(predicted)} predicted ones")
    if (predicted.skeleton.locate(truth.skeleton) < 0).all():
        raise PosepickError(
            f"The truth's keypoints ({', '.join(truth.skeleton.names)}) and the predictions' "
            f"({', '.join(predicted.skeleton.names)}) share no name. Give both the same names."
        )
    frames = np.unique(np.asarray(truth.frame if frames is None else frames, np.int64))
    complete = frames if complete is None else np.asarray(complete, np.int64)
    predicted = predicted.with_skeleton(truth.skeleton)
    if paired:
        predicted = predicted.with_frames(truth.frame)
    every_frame = truth.frame
    rows, predicted_rows = (np.flatnonzero(np.isin(poses.frame, frames)) for poses in (truth, predicted))
    truth, predicted = truth[rows], predicted[predicted_rows]
    if median_size is None:
        median_size = median_subject_size(truth)
    sizes = subject_sizes(truth, median_size)
    scored = scorable(truth)

    i, j, similarity, excused = _match(truth, predicted, sizes, paired)
    pixels = np.full(truth.placed.shape, np.nan)
    pixels[i] = _distance(truth.xy[i], predicted.xy[j])
    counted = truth.placed & scored[:, None]
    errors = np.where(counted, np.nan_to_num(pixels / sizes[:, None], nan=MISS), np.nan)

    hit = scored[i] & (similarity >= FOUND_OKS)
    excused[j[hit | ~scored[i]]] = True
    false = ~excused & predicted.placed.any(axis=1) & np.isin(predicted.frame, complete)
    true = int(np.isin(truth.frame[i[hit]], complete).sum())

    def for_all_rows(where: np.ndarray, values: np.ndarray, default: float) -> np.ndarray:
        spread = np.full((len(every_frame), *values.shape[1:]), default, values.dtype)
        spread[rows[where]] = values
        return spread

    return Evaluation(
        ap=average_precision(truth, predicted, complete=complete, paired=paired),
        pck=_mean(errors[counted] < PCK_RADIUS),
        error=_mean(errors),
        error_px=_mean(pixels[counted]),
        error_3d=_error_3d(truth[i[scored[i]]], predicted.points[j[scored[i]]], camera),
        recall=float(hit.sum() / scored.sum()) if scored.any() else None,
        precision=float(true / (true + false.sum())) if true or false.any() else None,
        keypoints={name: _mean(column) for name, column in zip(truth.skeleton.names, errors.T, strict=True)},
        frames=len(frames),
        subjects=int(scored.sum()),
        missed=int(scored.sum() - hit.sum()),
        false=int(false.sum()),
        median_size=None if median_size is None else float(median_size),
        errors=for_all_rows(np.arange(len(rows)), errors, np.nan),
        frame=every_frame,
        match=for_all_rows(i, predicted_rows[j], -1),
        found=for_all_rows(i, hit, False),
        false_frames=predicted.frame[false],
    )


def _match(
    truth: Poses, predicted: Poses, sizes: np.ndarray, paired: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Matched truth rows, their predicted rows and OKS, and which predictions lie in unlabelled regions."""
    truth_group, group = groups(truth, predicted, paired)
    i, j = pairs_within(truth_group, group)
    similarity = oks(truth, predicted, i, j)
    region = (truth.crowd | ~truth.placed.any(axis=1))[i]
    excused = np.zeros(len(predicted), bool)
    excused[j[region & (similarity >= FOUND_OKS)]] = True
    if paired:
        return i, j, similarity, excused
    # OKS is flat at 0 for a poor pose, so nearness breaks its ties: a pair can match if any point
    # is nearer than a miss would count.
    errors = np.fmin(_distance(truth.xy[i], predicted.xy[j]) / sizes[i, None], MISS)
    nearness = MISS - nan_mean(np.where(truth.placed[i], errors, np.nan), 1)
    kept = assign(i, j, np.where(~region & (nearness > 0), similarity + nearness, 0), truth_group[i])
    return i[kept], j[kept], similarity[kept], excused


def _error_3d(truth: Poses, points: np.ndarray, camera: Camera | Mapping[int, Camera] | None) -> float | None:
    if truth.dims < 3 or points.shape[-1] < 3:
        return None
    if camera is None:
        return _mean(_distance(truth.points, points))
    cameras = [camera if isinstance(camera, Camera) else camera[frame] for frame in truth.frame.tolist()]
    distances = np.full(truth.placed.shape, np.nan)
    for lens in set(cameras):
        rows = np.array([each == lens for each in cameras])
        distances[rows] = _distance(lens.to_space(truth.points[rows]), lens.to_space(points[rows]))
    return _mean(distances)


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.linalg.norm(a.astype(float) - b, axis=-1)


def _mean(values: np.ndarray) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else None
