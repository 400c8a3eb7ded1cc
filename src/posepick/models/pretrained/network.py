"""What each pretrained network declares, and what it reads from a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from PIL import Image

from posepick.core.geometry import longer_side
from posepick.models.pretrained.joints import Joints
from posepick.models.weights import Weights

_CLOSE = 0.02
_AGREED = 0.1
_SAME_SUBJECT = 0.06
"""These three are shares of a subject's size."""


class Reading(NamedTuple):
    """One subject, in the picture's pixels. After its joints come any points of the network's own."""

    points: np.ndarray
    confidence: np.ndarray
    score: float


class Finder(Protocol):
    def find(self, image: Image.Image) -> list[Reading]:
        """Everyone in the picture."""

    def follow(self, image: Image.Image, before: Sequence[Reading]) -> list[Reading] | None:
        """The subjects of the frame before, which is quicker. None if any of them is lost."""


@dataclass(frozen=True)
class PretrainedNetwork:
    name: str
    subjects: str
    """What it finds, for messages."""
    joints: Joints
    weights: tuple[Weights, ...]
    finder: Callable[[], Finder]


def consensus(readings: Sequence[Reading]) -> Reading:
    """Each point is the weighted geometric median of the readings, so one that went astray is outvoted."""
    points = np.array([reading.points for reading in readings])
    confidence = np.array([reading.confidence for reading in readings])
    scores = np.array([reading.score for reading in readings])
    size = max(float(np.median(longer_side(points))), 1)
    weights = shares = confidence * scores[:, None] + 1e-3
    for _ in range(6):
        middle = (points * shares[..., None]).sum(axis=0) / shares.sum(axis=0)[:, None]
        apart = np.linalg.norm(points - middle, axis=-1) / size
        shares = weights / np.hypot(apart, _CLOSE)
    agreed = confidence * np.exp(-apart / _AGREED)
    return Reading(middle, np.average(agreed, axis=0, weights=weights), float(scores.mean()))


def distinct(readings: Sequence[Reading]) -> list[Reading]:
    """The best first, and of a subject that was read twice only the better reading."""
    kept: list[Reading] = []
    for reading in sorted(readings, key=lambda reading: -reading.score):
        near = _SAME_SUBJECT * longer_side(reading.points)
        if all(np.median(np.linalg.norm(reading.points - other.points, axis=1)) > near for other in kept):
            kept.append(reading)
    return kept


def angle_of(up: np.ndarray) -> float:
    """The angle of a window in which the direction `up` of the picture points upward."""
    return float(np.arctan2(up[0], -up[1]))


def tiles(size: tuple[int, int], count: int) -> list[tuple[int, int, int, int]]:
    """Left, top, right and bottom of `count` x `count` parts of a picture, which overlap by a third."""
    width, height = (round(3 * side / (2 * count + 1)) for side in size)
    lefts = np.linspace(0, size[0] - width, count).astype(int).tolist()
    tops = np.linspace(0, size[1] - height, count).astype(int).tolist()
    return [(left, top, left + width, top + height) for top in tops for left in lefts]
