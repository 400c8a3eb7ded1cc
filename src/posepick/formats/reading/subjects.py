"""Subjects put together from shapes drawn one by one, as CVAT and Label Studio hold them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.model import DEFAULT_CLASS
from posepick.formats.origin import from_corner
from posepick.formats.reading.detections import named
from posepick.formats.reading.records import spelt

MAX_POINTS = 20_000_000

Point = tuple[float, float, Visibility]
Box = tuple[float, float, float, float]
UNLABELLED: Point = (math.nan, math.nan, Visibility.UNLABELLED)


@dataclass(slots=True)
class DrawnSubject:
    """A keypoint that `points` lacks is absent."""

    category: str | None = None
    track: str | None = None
    box: Box | None = None
    points: dict[str, Point] = field(default_factory=dict)

    @property
    def is_placed(self) -> bool:
        return any(flag > 0 for _, _, flag in self.points.values())


def coordinate(value: Any) -> float:
    try:  # `suppress` would take longer than the rest, for every point of a file.
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if abs(number) < 1e9:
        return number
    raise ValueError(f"{spelt(value)} is not a coordinate")


def upright(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """The upright box round one that is turned clockwise about `pivot`."""
    if not degrees:
        return box
    x, y, width, height = box
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    corners = np.array([[x, y], [x + width, y], [x, y + height], [x + width, y + height]])
    turned = (corners - pivot) @ [[cos, sin], [-sin, cos]] + pivot
    return (*turned.min(axis=0), *np.ptp(turned, axis=0))


def poses_of(skeleton: Skeleton, frames: Mapping[int, Sequence[DrawnSubject]]) -> Poses:
    rows = [(frame, subject) for frame, subjects in frames.items() for subject in subjects]
    if len(rows) * len(skeleton) > MAX_POINTS:
        raise PosepickError(f"It is past the limit of {MAX_POINTS:,} points. Export it in parts.")
    index = {name: k for k, name in enumerate(skeleton.names)}
    values = np.zeros((len(rows), len(skeleton), 3), np.float32)
    for i, (_, subject) in enumerate(rows):
        for name, point in subject.points.items():
            values[i, index[name]] = point
    drawn = Poses.of(
        skeleton,
        [frame for frame, _ in rows],
        values[..., :2],
        visibility=values[..., 2],
        box=np.array([subject.box or [np.nan] * 4 for _, subject in rows]).reshape(-1, 4),
        **named("track", (subject.track for _, subject in rows)),
        **named("category", (None if s.category == DEFAULT_CLASS else s.category for _, s in rows)),
    )
    return from_corner(drawn)
