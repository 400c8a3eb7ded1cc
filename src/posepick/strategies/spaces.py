"""Feature spaces in which likeness is measured. An item is a subject, or a frame that has none."""

import numpy as np

from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample

_MOST_SUBJECTS = 8


def first_few(rows: np.ndarray) -> np.ndarray:
    """Which of the subjects in the sorted `rows` are compared: the first few of each frame."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows) < _MOST_SUBJECTS


def items_of(pool: Pool, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The predicted subjects of a sample's frames; the labelled ones where a frame has no prediction.

    Each item's row in the sample, its (K, 2) points and (K,) confidence. What is not there is NaN.
    """
    nobody = np.full((1, len(pool.skeleton) if pool.skeleton else 1, 3), np.nan, np.float32)
    parts = []
    for index, rows in sample.by_footage():
        footage = pool.footage[index]
        offered = [footage.predicted(sample.frame[rows]), footage.labels()]
        known = [
            (poses.frame, np.dstack([poses.xy, np.where(poses.placed, poses.confidence, np.float32(np.nan))]))
            for poses in offered
            if poses is not None
        ]
        for frame in sample.frame[rows]:
            found = (values[slice(*np.searchsorted(frames, [frame, frame + 1]))] for frames, values in known)
            parts.append(next((values[:_MOST_SUBJECTS] for values in found if len(values)), nobody))
    owners, joined = np.repeat(np.arange(len(sample)), list(map(len, parts))), np.concatenate(parts)
    return owners, joined[..., :2], joined[..., 2]


def balanced(*blocks: tuple[float, np.ndarray]) -> np.ndarray:
    """Join feature blocks so that each adds its weight to the items' mean squared spread."""
    scaled = []
    for weight, block in blocks:
        centred = block.reshape(len(block), -1).astype(np.float32)
        centred -= centred[0].copy()  # Exact, so that a constant block stays zero and is not scaled up.
        centred -= centred.mean(axis=0)
        scaled.append(centred * np.sqrt(weight / (float((centred**2).sum(axis=1).mean()) + 1e-12)))
    return np.concatenate(scaled, axis=1).astype(np.float32)


def moment(footage: np.ndarray, frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which footage an item is from and when, as a stand-in for pictures that have not been decoded."""
    ends = np.zeros(footage.max() + 1)
    np.maximum.at(ends, footage, frame + 1)
    return np.column_stack([rng.normal(size=(len(ends), 8))[footage] / 4, frame / ends[footage]])
