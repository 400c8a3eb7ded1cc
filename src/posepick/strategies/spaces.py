"""Feature spaces in which likeness is measured. An item is a subject, or a frame that has none."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from posepick.core.geometry import extent, longer_side, nan_mean
from posepick.core.progress import report
from posepick.strategies.pool import Pool
from posepick.strategies.shortlist import Sample

THUMBNAIL_SIDE = 320
_SCENE, _SUBJECT = (24, 24), (16, 16)
_MOST_SUBJECTS = 8
_ENOUGH_FOR_BACKDROP = 5


@dataclass(frozen=True)
class Items:
    sample: Sample
    row: np.ndarray
    """Each item's row in the sample, in order."""
    points: np.ndarray
    """(items, K, 2), all NaN for a frame with no subject."""


def items_of(pool: Pool, sample: Sample) -> Items:
    """The predicted subjects of a sample's frames; the labelled ones where a frame has no prediction."""
    nobody = np.full((1, len(pool.skeleton) if pool.skeleton else 1, 2), np.nan, np.float32)
    points = []
    for index, rows in sample.by_footage():
        footage = pool.footage[index]
        offered = [footage.predicted(sample.frame[rows]), footage.labels()]
        known = [(poses.frame, poses.xy) for poses in offered if poses is not None]
        for frame in sample.frame[rows]:
            found = (xy[slice(*np.searchsorted(frames, [frame, frame + 1]))] for frames, xy in known)
            points.append(next((xy[:_MOST_SUBJECTS] for xy in found if len(xy)), nobody))
    return Items(sample, np.repeat(np.arange(len(sample)), list(map(len, points))), np.concatenate(points))


def balanced(*blocks: tuple[float, np.ndarray]) -> np.ndarray:
    """Join feature blocks so that each adds its weight to the items' mean squared spread."""
    scaled = []
    for weight, block in blocks:
        centred = block.reshape(len(block), -1).astype(np.float32)
        centred -= centred[0].copy()  # Exact, so that a constant block stays zero and is not scaled up.
        centred -= centred.mean(axis=0)
        scaled.append(centred * np.sqrt(weight / (float((centred**2).sum(axis=1).mean()) + 1e-12)))
    return np.concatenate(scaled, axis=1).astype(np.float32)


def posture(items: Items) -> np.ndarray:
    """Points about their centre, in units of the usual subject's size, and which are there at all."""
    sizes = longer_side(items.points)
    usual = np.median(sizes[sizes > 0]) if (sizes > 0).any() else 1.0
    centred = items.points - nan_mean(items.points, 1)[:, None]
    # A wild prediction would otherwise be farther from everything than any true pose is.
    scaled = np.nan_to_num(centred / np.fmax(sizes, usual)[:, None, None])
    return np.concatenate([scaled, 0.3 * np.isnan(items.points[..., :1])], axis=2)


def place(items: Items) -> np.ndarray:
    return np.nan_to_num(nan_mean(items.points, 1))


def moment(items: Items, rng: np.random.Generator) -> np.ndarray:
    """Which footage an item is from and when, as a stand-in for looks that have not been decoded."""
    footage, frame = items.sample.footage[items.row], items.sample.frame[items.row]
    ends = np.zeros(footage.max() + 1)
    np.maximum.at(ends, footage, frame + 1)
    return np.column_stack([rng.normal(size=(len(ends), 8))[footage] / 4, frame / ends[footage]])


def pixels(pool: Pool, items: Items) -> tuple[np.ndarray, np.ndarray]:
    """For each item, a tiny picture of its frame and one of itself. This decodes the sample's frames."""
    boxes = extent(items.points)
    scenes, subjects = [], []
    for index, rows in items.sample.by_footage():
        small = pool.footage[index].thumbnails(items.sample.frame[rows], THUMBNAIL_SIDE)
        for row, (rgb, scale) in zip(rows, small, strict=True):
            image = Image.fromarray(rgb)
            scene = np.asarray(image.resize(_SCENE, Image.Resampling.BOX))
            for box in boxes[slice(*np.searchsorted(items.row, [row, row + 1]))] * scale:
                scenes.append(scene)
                subjects.append(np.asarray(image.resize(_SUBJECT, Image.Resampling.BOX, _window(box, image))))
            report("Looking at frames", int(row) + 1, len(items.sample))
    return np.array(scenes), np.array(subjects)


def foreground(items: Items, scenes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each scene's backdrop, the pattern of what differs from it, and how much does, from 0 to 1.

    In plain pixels an empty scene is nearer to every frame than any other is. In patterns it is not.
    """
    scenes = scenes.reshape(len(scenes), -1).astype(np.float32)
    owners = items.sample.footage[items.row]
    backdrop, amount = scenes.copy(), np.ones(len(scenes))
    for owner in np.unique(owners):
        if (mine := owners == owner).sum() >= _ENOUGH_FOR_BACKDROP:
            backdrop[mine] = np.median(scenes[mine], axis=0)
            size = np.linalg.norm(scenes[mine] - backdrop[mine], axis=1)
            amount[mine] = np.minimum(1, (size + 1) / (np.quantile(size, 0.75) + 1))
    pattern = scenes - backdrop
    pattern *= (np.sqrt(amount) / (np.linalg.norm(pattern, axis=1) + 1))[:, None]
    return backdrop, pattern, amount


def _window(box: np.ndarray, image: Image.Image) -> tuple[float, float, float, float] | None:
    """A square round the box, moved and cut to lie in the image; None for all of it."""
    if np.isnan(box).any():
        return None
    size = np.array(image.size, float)
    sides = np.minimum(max(1.2 * box[2:].max(), 8.0), size)
    low = (box[:2] + box[2:] / 2 - sides / 2).clip(0, size - sides)
    high = np.minimum(low + sides, size)
    return low[0], low[1], high[0], high[1]


def learnt(pool: Pool, items: Items) -> np.ndarray:
    """The model's appearance vector of each item's frame."""
    sample = items.sample
    vectors = [pool.footage[index].features(sample.frame[rows]) for index, rows in sample.by_footage()]
    return np.concatenate(vectors)[items.row]
