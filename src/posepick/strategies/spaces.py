"""Feature spaces in which likeness is measured. An item is a subject, or a frame that has none."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from posepick.core.geometry import extent
from posepick.core.progress import report
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample

THUMBNAIL_SIDE = 320
_SCENE, _SUBJECT = (24, 24), (16, 16)
_MOST_SUBJECTS = 8


@dataclass(frozen=True)
class Items:
    sample: Sample
    row: np.ndarray
    """Each item's row in the sample, in order."""
    points: np.ndarray
    """(items, K, 2), all NaN for a frame with no subject."""
    confidence: np.ndarray
    """(items, K), NaN where none is given or the point is missing."""


def first_few(rows: np.ndarray) -> np.ndarray:
    """Which of the subjects in the sorted `rows` are compared: the first few of each frame."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows) < _MOST_SUBJECTS


def items_of(pool: Pool, sample: Sample) -> Items:
    """The predicted subjects of a sample's frames; the labelled ones where a frame has no prediction."""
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
    return Items(sample, owners, joined[..., :2], joined[..., 2])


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


def pixels(pool: Pool, items: Items) -> tuple[np.ndarray, np.ndarray]:
    """A tiny picture of each of the sample's frames, and one of its first subject. This decodes them."""
    boxes = extent(items.points[np.searchsorted(items.row, np.arange(len(items.sample)))])
    scenes, subjects = [], []
    for index, rows in items.sample.by_footage():
        small = pool.footage[index].thumbnails(items.sample.frame[rows], THUMBNAIL_SIDE)
        for row, (rgb, scale) in zip(rows, small, strict=True):
            image = Image.fromarray(rgb)
            window = _window(boxes[row] * scale, image)
            scenes.append(np.asarray(image.resize(_SCENE, Image.Resampling.BOX)))
            subjects.append(np.asarray(image.resize(_SUBJECT, Image.Resampling.BOX, window)))
            report("Looking at frames", int(row) + 1, len(items.sample))
    return np.array(scenes), np.array(subjects)


def _window(box: np.ndarray, image: Image.Image) -> tuple[float, float, float, float] | None:
    """A square round the box, moved and cut to lie in the image; None for all of it."""
    if np.isnan(box).any():
        return None
    size = np.array(image.size, float)
    sides = np.minimum(max(1.2 * box[2:].max(), 8.0), size)
    low = (box[:2] + box[2:] / 2 - sides / 2).clip(0, size - sides)
    high = np.minimum(low + sides, size)
    return low[0], low[1], high[0], high[1]
