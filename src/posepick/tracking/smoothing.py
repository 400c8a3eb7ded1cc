"""Smoothing tracks: less jitter, no brief jumps or flips, and no short gaps."""

import warnings
from dataclasses import replace

import numpy as np

from posepick.core.geometry import longer_side, nan_mean
from posepick.core.poses import Poses, Visibility
from posepick.tracking.bodies import FARTHEST, MIN_SIZE
from posepick.tracking.flips import flipped
from posepick.tracking.spline import fit_spline

LONGEST_GAP = 5
FILLED = 0.0
"""The confidence of a point that was filled in, or put in the place of a jump."""
MARGIN = 64
"""A frame's result hardly depends on those farther off than this."""
_MOST_BRIDGED = 1.0
"""In subject sizes a frame. A subject that turns up farther off than this did not simply move there."""
_REPLACED = 0.15
"""In subject sizes. A point that is moved farther than this counts as filled in."""
_CONFIDENCE_POWER, _LEAST_WEIGHT, _MOST_WEIGHT = 6, 0.001, 2.0
_STIFFNESS_AT_SPEED, _STIFFNESS_AT_REST = 0.3, 8.0
_SLOW = 0.01
"""In subject sizes a frame. Only slower motion is sampled finely enough to be smoothed hard."""
_PACE_FRAMES, _BRISK, _OWN_PACE = 61, 0.1, 0.7
_MOST_FILLED = 0.4
"""A point with more short gaps than this, for each frame that it is seen in, really comes and goes."""
_LEAST_NOISE = 0.001
"""In subject sizes. A still scene may repeat its frames, and show no noise at all."""
_SAMPLED_ROWS = 600


def smooth(poses: Poses) -> Poses:
    """Every pose must have a track and a point, and a track at most one pose in a frame."""
    if len(poses) < 3:
        return poses
    size = max(float(np.median(longer_side(_sample(poses.xy)))), MIN_SIZE)
    poses, joined = _in_series(poses, size)
    # From here on arrays are (coordinates, keypoints, rows), so that each series lies in one piece.
    points = np.ascontiguousarray(poses.points.clip(-FARTHEST, FARTHEST).transpose(2, 1, 0))
    confidence = poses.confidence.T.copy()
    for pair in map(np.array, poses.skeleton.pairs):
        rows = np.flatnonzero(flipped(points[:2, pair[0]], points[:2, pair[1]], joined, size))
        for values in (*points, confidence):
            values[np.ix_(pair, rows)] = values[np.ix_(pair[::-1], rows)]
    weight, stiffness = _weights(confidence), _stiffness(points[:2], joined, size)
    # Depth has a unit and a noise of its own, and may be missing where x and y are not.
    groups = [points[:2], points[2:]][: poses.dims - 1]
    smoothed = np.concatenate([_smoothed(group, joined, weight, stiffness, size) for group in groups])
    moved = smoothed[:2] - points[:2]
    placed = ~np.isnan(smoothed[0])
    confidence[placed & ~(moved[0] ** 2 + moved[1] ** 2 < (_REPLACED * size) ** 2)] = FILLED
    visibility = np.where(poses.placed == placed.T, poses.visibility, placed.T * np.int8(Visibility.VISIBLE))
    poses = replace(poses, points=smoothed.transpose(2, 1, 0), confidence=confidence.T, visibility=visibility)
    order = np.lexsort((poses.track, poses.frame))
    return poses[order[placed.any(axis=0)[order]]]


def _in_series(poses: Poses, size: float) -> tuple[Poses, np.ndarray]:
    """The rows by track, with empty ones in short gaps; and for each, whether the next goes on from it."""
    order = np.argsort(poses.track, kind="stable")
    steps = np.diff(poses.frame[order])
    joined = (np.diff(poses.track[order]) == 0) & (steps <= LONGEST_GAP + 1)
    gaps = np.flatnonzero(joined & (steps > 1))
    before, after = (nan_mean(poses.xy[order[rows]], 1) for rows in (gaps, gaps + 1))
    joined[gaps] = np.hypot(*(after - before).T) < _MOST_BRIDGED * size * steps[gaps] ** 0.5
    copies = np.append(np.where(joined, steps, 1), 1)
    later = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
    poses = poses[np.repeat(order, copies)]
    for values in (poses.points, poses.confidence, poses.box, poses.area):
        values[later > 0] = np.nan
    poses.visibility[later > 0], poses.score[later > 0] = Visibility.ABSENT, FILLED
    return replace(poses, frame=poses.frame + later), np.repeat(np.append(joined, False), copies)


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: len(rows) // _SAMPLED_ROWS + 1]


def _median(values: np.ndarray, axis: int | tuple[int, ...] | None) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmedian(values, axis)


def _weights(confidence: np.ndarray) -> np.ndarray:
    """Against the usual confidence, since each tool has a scale of its own."""
    sample = _sample(confidence.T)
    usual = np.median(sample[sample > 0]) if (sample > 0).any() else np.float32(1)
    share = np.where(np.isnan(confidence), 1, confidence / usual).clip(0.1, _MOST_WEIGHT)
    return share**_CONFIDENCE_POWER + _LEAST_WEIGHT


def _stiffness(xy: np.ndarray, joined: np.ndarray, size: float) -> np.ndarray:
    """By how fast the subject moves round about, or the point itself if that is much faster."""
    from scipy.ndimage import uniform_filter1d

    across, down = np.diff(xy, append=np.float32(np.nan))
    steps = np.where(joined, np.sqrt(across * across + down * down) / size, np.nan)
    ranked = np.sort(np.ascontiguousarray(steps.T))
    middle = ranked[np.arange(len(ranked)), (~np.isnan(ranked)).sum(axis=1) // 2]
    steps = np.vstack([middle, steps.clip(max=_BRISK) * _OWN_PACE])
    known = ~np.isnan(steps)
    total, count = (
        uniform_filter1d(v, _PACE_FRAMES) for v in (np.where(known, steps, 0), known.astype("f4"))
    )
    pace = total.clip(0) / count.clip(1e-3)
    pace = np.maximum(pace[0], pace[1:]) / _SLOW
    return _STIFFNESS_AT_SPEED + _STIFFNESS_AT_REST / (1 + pace * pace * pace)


def _smoothed(
    points: np.ndarray, joined: np.ndarray, weight: np.ndarray, stiffness: np.ndarray, size: float
) -> np.ndarray:
    seen = ~np.isnan(points[0])
    gaps = _in_short_gap(seen, joined)
    own_gaps = (gaps & seen.any(axis=0)).sum(axis=1)
    known = seen | (gaps & (own_gaps <= _MOST_FILLED * seen.sum(axis=1))[:, None])
    bends = np.zeros_like(known)
    bends[:, 1:-1] = known[:, :-2] & known[:, 1:-1] & known[:, 2:] & joined[:-2] & joined[1:-1]
    noise = np.fmax(_noise(points, joined), _LEAST_NOISE * size)[:, None]
    values = np.where(seen, points / noise, 0).reshape(len(points), -1)
    curve = fit_spline(values, (weight * seen).ravel(), (stiffness * bends).ravel())
    return np.where(known, curve.reshape(points.shape) * noise, np.nan)


def _in_short_gap(seen: np.ndarray, joined: np.ndarray) -> np.ndarray:
    series, result = np.cumsum(~joined) - ~joined, np.zeros(seen.size, bool)
    places = np.flatnonzero(seen)
    steps = np.diff(places)
    gaps = np.flatnonzero((steps > 1) & (steps <= LONGEST_GAP + 1))
    first, last = places[gaps] % len(joined), places[gaps + 1] % len(joined)
    gaps = gaps[(first < last) & (series[first] == series[last])]
    for later in range(1, LONGEST_GAP + 1):
        result[places[gaps[steps[gaps] > later]] + later] = True
    return result.reshape(seen.shape)


def _noise(points: np.ndarray, joined: np.ndarray) -> np.ndarray:
    """(K,) each keypoint's jitter, from third differences, to which smooth motion adds little."""
    rows = _sample(np.flatnonzero(joined[:-2] & joined[1:-1] & joined[2:]))
    first, second, third, fourth = (points[..., rows + later] for later in range(4))
    jitter = np.abs(fourth - first - 3 * (third - second)) / (0.6745 * 20**0.5)
    own = _median(jitter, (0, 2)) if len(rows) else np.full(points.shape[1], np.nan)
    usual = np.nan_to_num(_median(own, None))
    return np.sqrt(np.fmin(own, 2 * usual) * usual).astype(np.float32)
