"""The predicted subjects of some frames, described for `cover`: by a model's features, or by pose alone."""

import numpy as np

from posepick.core.geometry import longer_side, nan_mean
from posepick.core.heatmaps import Heatmaps
from posepick.signals.norms import certainty_of
from posepick.strategies import spaces
from posepick.strategies.cover import Subjects
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample, batches

MOST_PARTS = 24
"""Of a skeleton with more keypoints, this many are compared, evenly spread through its list."""
ALARM = 3
"""How many times its mean the error signal must be to add to a frame's need."""
_LEAST_UNCERTAINTY = 0.02
_MISS = 4
"""What a point of a subject that was nearly missed needs, against 1 for a point that could be anywhere."""


def by_embeddings(pool: Pool, sample: Sample) -> Subjects:
    """Each keypoint is a part: how its surroundings look to the model, and how far its heatmap is spread."""
    found = []
    for footage, batch in batches(pool, sample):
        heat = footage.heatmaps(sample.frame[batch])
        found.append(_columns(heat, batch[np.searchsorted(sample.frame[batch], heat.poses.frame)]))
    rows, embeddings, presence, uncertainty = map(np.concatenate, zip(*found, strict=True))
    if len(rows):
        embeddings -= embeddings.mean(axis=0)
        squares = (embeddings**2).sum(axis=-1, keepdims=True).mean(axis=0)
        embeddings /= np.sqrt(embeddings.shape[2] * squares) + 1e-12
    embeddings = embeddings.reshape(*presence.shape, embeddings.shape[2] * embeddings.shape[3])
    need = uncertainty * sample.weight[rows, None]
    return Subjects(sample.time[rows], embeddings, presence > 0.5, need, _shared(sample, rows))


def _columns(heat: Heatmaps, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    first, count = spaces.first_few(rows), heat.presence.shape[1]
    kept = np.ix_(first, np.linspace(0, count - 1, min(count, MOST_PARTS)).astype(int))
    uncertainty = (heat.presence * (1 + _LEAST_UNCERTAINTY) - np.nan_to_num(heat.poses.confidence)).clip(0)
    uncertainty += _MISS * heat.risk[:, None] * heat.presence
    return rows[first], heat.embeddings[kept].astype(np.float32), heat.presence[kept], uncertainty[kept]


def by_pose(pool: Pool, sample: Sample, rng: np.random.Generator) -> Subjects:
    """A subject is one part: its posture, place and moment. It needs no decoding."""
    rows, points, confidence = spaces.items_of(pool, sample)
    real = ~np.isnan(points[..., 0]).all(axis=1)
    rows, points = rows[real], points[real]
    embeddings, need = np.empty((0, 1, 1), np.float32), np.empty((0, 1))
    if len(rows):
        moment = spaces.moment(sample.footage[rows], sample.frame[rows], rng)
        blocks = (0.76, _posture(points)), (0.12, nan_mean(points, 1)), (0.12, moment)
        embeddings, weight = spaces.balanced(*blocks)[:, None], sample.weight[rows]
        signal = _over_usual(sample.error_score, sample.weight)[rows]
        uncertainty = _over_usual(_uncertainty(confidence[real]), weight, otherwise=(1 + signal) / 2)
        need = ((uncertainty + _alarm(signal)) * weight)[:, None]
    return Subjects(sample.time[rows], embeddings, np.ones(need.shape, bool), need, _shared(sample, rows))


def worth(sample: Sample) -> np.ndarray:
    """1 for a frame, and more where the error signal raises an alarm."""
    return 1 + _alarm(_over_usual(sample.error_score, sample.weight))


def _alarm(signal: np.ndarray) -> np.ndarray:
    """Ordinary motion raises the signal too, so only what is far above the usual counts."""
    return np.maximum(signal - ALARM, 0) ** 2


def _uncertainty(confidence: np.ndarray) -> np.ndarray:
    """Each subject's uncertainty, summed over its points so that one with more in view counts for more."""
    each_point = 1 + _LEAST_UNCERTAINTY - (confidence / certainty_of(confidence)).clip(0, 1)
    return np.where(np.isnan(confidence).all(axis=1), np.nan, np.nansum(each_point, axis=1))


def _over_usual(values: np.ndarray, weight: np.ndarray, otherwise: np.ndarray | float = 1.0) -> np.ndarray:
    """Values over their mean in the pool, and `otherwise` for NaN."""
    known = ~np.isnan(values)
    usual = float(np.average(values[known], weights=weight[known])) if known.any() else 0.0
    return np.where(known, values / (usual or 1), otherwise)


def _posture(points: np.ndarray) -> np.ndarray:
    """Points about their centre, in units of the usual subject's size, and which are there at all."""
    sizes = longer_side(points)
    usual = np.median(sizes[sizes > 0]) if (sizes > 0).any() else 1.0
    centred = points - nan_mean(points, 1)[:, None]
    # A wild prediction would otherwise be farther from everything than any true pose is.
    scaled = np.nan_to_num(centred / np.fmax(sizes, usual)[:, None, None])
    return np.concatenate([scaled, 0.3 * np.isnan(points[..., :1])], axis=2)


def _shared(sample: Sample, rows: np.ndarray) -> np.ndarray:
    return sample.weight[rows] / np.bincount(rows)[rows]
