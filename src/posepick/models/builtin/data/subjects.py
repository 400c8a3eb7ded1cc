"""Labelled subjects, and the augmented views of them that a network learns from."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.geometry import extent, longer_side
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.models.base import Example
from posepick.models.builtin.pose_model import CROP, crop_step
from posepick.models.windows import Window

_SHIFT = 0.1
_ZOOM = 0.15
_TILT = math.radians(30)
_TURNING_SPREAD = math.radians(25)
_MOST_DONORS = 200
_SIDED = re.compile(r"(?i:left|right)|(?<![A-Za-z])[lLrR](?![A-Za-z])|(?<=[a-z])[LR](?![a-z])")


@dataclass(frozen=True, eq=False)
class LabelledSubject:
    example: int
    points: np.ndarray
    """(K, 3), with NaN for what has no place or no depth."""
    visibility: np.ndarray
    outline: np.ndarray
    """(n, 2) points whose extent is the subject's: those placed, and estimates for those not yet labelled."""
    padding: float
    """How much longer the subject's box is than that extent."""
    offset: np.ndarray
    """From the extent's centre to the box's."""
    seed: int


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """What the examples hold, as a whole."""

    examples: Sequence[Example]
    subjects: list[LabelledSubject]
    size: float
    """The median subject's longer side, rounded to a power of √2 so that more labels seldom change it."""
    turning: bool
    """Whether subjects point any way, as they do from above."""
    mirror: np.ndarray | None
    """Each keypoint's twin, or -1 for one with a side and no twin. None: mirroring may be unsafe."""
    augmentation: float = 1.0
    """Scales how far views are tilted and zoomed."""

    def rotation_and_flip(self, view: int, rng: np.random.Generator) -> tuple[float, bool]:
        """The angle of a subject's view number `view`, and whether it is mirrored."""
        wide = view % 8 == 6 or (self.turning and view % 4 in (1, 2))
        share = rng.uniform(-1, 1)
        angle = share * (math.pi if wide else self.augmentation * _TILT * math.sqrt(rng.random()))
        return angle, self.mirror is not None and (view + view // 4) % 2 == 1

    def crop(self, subject: LabelledSubject, view: int) -> Window:
        """A view round a box as loose as a detector's. It is the same in every fit, so it stays cached."""
        rng = np.random.default_rng([subject.seed, view])
        shift, zoom = rng.uniform(-_SHIFT, _SHIFT, 2), 1 + self.augmentation * rng.uniform(-_ZOOM, _ZOOM)
        turned = Window(0, 0, 1, 0, 0, *self.rotation_and_flip(view, rng))
        box = extent(turned.from_picture(subject.outline))
        sides = box[2:] + subject.padding
        x, y = turned.to_picture(box[:2] + box[2:] / 2 + shift * sides) + subject.offset
        return Window(x, y, crop_step(sides.max() * zoom), CROP, CROP, turned.angle, turned.mirrored)

    def surroundings(self, subject: LabelledSubject) -> Window:
        """An upright window that holds nearly all that the subject's crops see, and is never enlarged."""
        box = extent(subject.outline)
        x, y = np.round(box[:2] + box[2:] / 2 + subject.offset) + 0.5
        step = crop_step(box[2:].max() + subject.padding)
        side = 2 * math.ceil(CROP * min(step, 1))
        return Window(x, y, max(step, 1), side, side)

    def target(self, subject: LabelledSubject, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The subject's points in the window, and their visibility. In a mirror, twins swap both."""
        points = np.column_stack([window.from_picture(subject.points[:, :2]), subject.points[:, 2]])
        if self.mirror is None or not window.mirrored:
            return points, subject.visibility
        twinned = self.mirror >= 0
        return (
            np.where(twinned[:, None], points[self.mirror], np.nan),
            np.where(twinned, subject.visibility[self.mirror], Visibility.UNLABELLED),
        )


def crop_round(box: np.ndarray) -> Window:
    """The crop in which the subject of an x, y, width, height box is predicted."""
    x, y, width, height = map(float, box)
    return Window(x + width / 2, y + height / 2, crop_step(max(width, height)), CROP, CROP)


def gather(examples: Sequence[Example], skeleton: Skeleton) -> TrainingSet:
    """Check the examples and take their subjects. Keypoints are joined to `skeleton` by name."""
    parts, given = [Poses.empty(skeleton, 3)], [np.zeros((0, 4))]
    for i, example in enumerate(examples):
        poses, boxes = example.poses.with_skeleton(skeleton).with_dims(3), example.picture.boxes
        if boxes is not None and len(boxes) != len(poses):
            raise ValueError(f"example {i} has {len(boxes)} boxes for {len(poses)} poses")
        usable = poses.placed.any(axis=1) & ~poses.crowd
        parts.append(poses[usable].with_frames(i))
        given.append(np.full((usable.sum(), 4), np.nan) if boxes is None else boxes[usable])
    poses, boxes = Poses.concatenate(parts), np.concatenate(given)
    if not len(poses):
        raise PosepickError(
            f"None of the {len(examples)} labelled frames has a placed keypoint of the model's skeleton, "
            "so there is nothing to learn. Label a subject in at least one frame."
        )
    outlines = _filled_in(poses)
    extents, sides = extent(outlines), longer_side(outlines)
    median = float(np.median(sides[sides > 0])) if sides.any() else 45.0
    size = 2 ** (round(2 * math.log2(max(median, 16))) / 2)
    boxed = np.isfinite(boxes).all(axis=1)
    paddings = np.where(boxed, boxes[:, 2:].max(axis=1), np.maximum(sides, size / 2)) - sides
    offsets = np.nan_to_num(boxes[:, :2] + boxes[:, 2:] / 2 - extents[:, :2] - extents[:, 2:] / 2)
    subjects = [
        LabelledSubject(
            int(poses.frame[i]),
            poses.points[i],
            poses.visibility[i],
            outline[np.isfinite(outline[:, 0])],
            float(paddings[i]),
            offsets[i],
            zlib.crc32(poses.xy[i][poses.placed[i]].tobytes()),
        )
        for i, outline in enumerate(outlines)
    ]
    return TrainingSet(examples, subjects, size, _turning(poses.xy), _mirror(skeleton))


def _filled_in(poses: Poses) -> np.ndarray:
    """(N, K, 2): unlabelled points come from the fuller pose that fits best, moved, turned and scaled.

    Without them a partly labelled subject would seem smaller than it is, and off centre.
    """
    places = poses.xy.astype(float) @ np.array([1, 1j])
    placed, filled = poses.placed, places.copy()
    for i in np.flatnonzero((poses.visibility == Visibility.UNLABELLED).any(axis=1)):
        known, wanted = placed[i], poses.visibility[i] == Visibility.UNLABELLED
        gain = placed[:, wanted].sum(axis=1) * placed[:, known].all(axis=1)
        if not gain.any():
            continue
        donors = places[gain == gain.max()][:_MOST_DONORS]
        donors = donors - donors[:, known].mean(axis=1, keepdims=True)
        centre = places[i, known].mean()
        if known.sum() > 2:
            spread = (np.abs(donors[:, known]) ** 2).sum(axis=1) + 1e-9
            donors = donors * (donors[:, known].conj() @ (places[i, known] - centre) / spread)[:, None]
        misfit = np.abs(donors[:, known] + centre - places[i, known]).sum(axis=1)
        filled[i, wanted] = donors[misfit.argmin(), wanted] + centre
    return np.stack([filled.real, np.where(np.isnan(filled), np.nan, filled.imag)], axis=-1)


def _turning(xy: np.ndarray) -> bool:
    """Whether even the steadiest long axis of the body varies in its angle to the vertical."""
    xy = xy[:: max(1, len(xy) // 500), :: max(1, xy.shape[1] // 24)]
    first, second = np.triu_indices(xy.shape[1], 1)
    axes = np.ma.masked_invalid(xy[:, first] - xy[:, second])
    axes = axes[:, axes[..., 0].count(axis=0) >= max(2, len(xy) / 4)]
    if not axes.size:
        return False
    lengths = np.ma.hypot(axes[..., 0], axes[..., 1]).mean(axis=0)
    spreads = np.ma.arctan2(abs(axes[..., 0]), axes[..., 1]).std(axis=0)
    return bool(spreads[lengths >= 0.7 * lengths.max()].min() > _TURNING_SPREAD)


def _mirror(skeleton: Skeleton) -> np.ndarray | None:
    """With no pairs, names such as `paw1` and `paw2` may have sides that nothing declares."""
    if not skeleton.pairs:
        return None
    twins = skeleton.flip_index
    lone = (twins == np.arange(len(skeleton))) & [bool(_SIDED.search(name)) for name in skeleton.names]
    return np.where(lone, -1, twins)
