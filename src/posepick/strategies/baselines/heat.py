"""Multi-peak entropy, and what it shares with the other method that reads a model's heatmaps."""

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import entr

from posepick.strategies.baselines.candidates import even_sample
from posepick.strategies.pool import Choice, LackingError, Pool
from posepick.strategies.shortlist import batches

PEAKS = 5


def multi_peak_entropy(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Liu and Ferrari, "Active Learning for Human Pose Estimation": the top N, summed over subjects."""
    require_heatmaps(pool, "multi-peak-entropy")
    if (n := min(n, int(pool.sizes().sum()))) == 0:
        return []
    sample = even_sample(pool, n, rng)
    entropy = np.zeros(len(sample))
    for footage, rows in batches(pool, sample):
        heat = footage.heatmaps(sample.frame[rows])
        at = rows[np.searchsorted(sample.frame[rows], heat.poses.frame)]
        np.add.at(entropy, at, peak_entropy(heat.maps).sum(axis=1))
    best = np.lexsort((rng.random(len(sample)), -entropy))[:n]
    return [sample.choice(row, entropy[row], "its heatmaps have rival peaks") for row in best]


def peak_entropy(maps: np.ndarray) -> np.ndarray:
    """(N, K) the entropy of a softmax over the highest local maxima.

    The maps are a softmax already, so that is each peak's share of the peaks' sum.
    """
    peaks = np.where(maps == maximum_filter(maps, (1, 1, 3, 3)), maps, 0)
    highest = np.sort(peaks.reshape(*maps.shape[:2], maps.shape[2] * maps.shape[3]))[..., -PEAKS:]
    return entr(highest / highest.sum(axis=-1, keepdims=True)).sum(axis=-1)


def require_heatmaps(pool: Pool, name: str) -> None:
    if not pool.has_features:
        raise LackingError(
            f"The strategy `{name}` needs the built-in model's heatmaps. Run `posepick train`, and "
            "`posepick runs --use model` if predictions were imported; or use `auto`."
        )
