"""A line of a text file: class, box, points, and in a prediction perhaps a confidence and a track's id."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import MAX_KEYPOINTS, Skeleton
from posepick.formats.model import DEFAULT_CLASS
from posepick.formats.probe import checking, lines
from posepick.formats.reading.detections import BOXES_ONLY, named

Row = tuple[float, ...]
MAX_FILE_BYTES = 1 << 24
_BOX = 5
_COMPARED = 20
_OVERHANG = 2
"""A coordinate further than this from the picture's middle, in its widths, is not a fraction at all."""


def rows_of(file: Path) -> list[Row]:
    with checking(file):
        if file.stat().st_size > MAX_FILE_BYTES:
            raise PosepickError("It is past the limit of 16 MiB for the poses of one picture.")
        rows = []
        for number, line in enumerate(lines(file), 1):
            try:
                row = tuple(map(float, line.split()))
            except ValueError as error:
                raise ValueError(f"line {number} is not numbers with spaces between ({error})") from None
            if row and not (row[0].is_integer() and 0 <= row[0] < 1e6 and np.isfinite(sum(row))):
                raise ValueError(f"line {number} is not a class's number and then plain numbers")
            rows += [row] if row else []
        return rows


@dataclass(frozen=True)
class KeypointShape:
    count: int
    dims: int

    @property
    def width(self) -> int:
        return _BOX + self.count * self.dims

    def points(self, rows: Sequence[Row]) -> np.ndarray:
        return np.array([row[_BOX : self.width] for row in rows]).reshape(-1, self.count, self.dims)

    def has_flags(self, rows: Sequence[Row]) -> bool:
        """Whether the third values are a label's flags, and not confidences."""
        third = self.points(rows)[..., 2:]
        return bool(np.isin(third, (0, 1, 2)).all() and (third == 2).any())

    def fit(self, rows: Sequence[Row]) -> float:
        """How well rows bear this reading: the share of their points that lie at their own box."""
        extras = [row[self.width :] for row in rows]
        if any(len(row) < self.width for row in rows) or not all(map(_may_follow, extras)):
            return 0
        points, box = self.points(rows), np.array([row[1:_BOX] for row in rows])[:, None]
        if (points[..., :2] == 2).any() or (points[..., 2:] < 0).any():
            return 0
        if self.dims == 3 and self.has_flags(rows):
            return 1
        near = (np.abs(points[..., :2] - box[..., :2]) <= 0.6 * box[..., 2:] + 0.01).all(axis=-1)
        placed = (points[..., :2] > 0).any(axis=-1)
        return float(near[placed].mean()) if placed.any() else 0


def _may_follow(extra: Row) -> bool:
    return len(extra) < 2 or (len(extra) == 2 and extra[1].is_integer() and extra[1] >= 1)


def shape_of(rows: Sequence[Row], count: int | None) -> KeypointShape:
    """How many points a row has, and how many values a point, where no data.yaml says.

    `count` is the number of keypoints that the user named.
    """
    if not rows:
        return KeypointShape(count or 17, 3)
    values = min(map(len, rows)) - _BOX
    if values < 2 or max(map(len, rows)) - _BOX <= 2:
        raise PosepickError(BOXES_ONLY)
    if values > 3 * MAX_KEYPOINTS + 2:
        raise PosepickError(f"It has more keypoints than the limit of {MAX_KEYPOINTS:,}.")
    shapes = [
        KeypointShape((values - extra) // dims, dims)
        for dims in (3, 2)
        for extra in (0, 1, 2)
        if values > extra and (values - extra) % dims == 0
    ]
    if told := [shape for shape in shapes if shape.count == count]:
        return max(told, key=lambda shape: shape.fit(rows))
    if shapes[0] == KeypointShape(17, 3) and shapes[0].fit(rows) > 0.5:
        return shapes[0]
    best, *others = sorted(((shape.fit(rows), i) for i, shape in enumerate(shapes)), reverse=True)
    if best[0] < 0.7 or any(fit > best[0] - 0.15 for fit, _ in others):
        raise PosepickError(
            f"Its lines have {values} values after the box, which may be "
            f"{' or '.join(f'{shape.count} points of {shape.dims}' for shape in shapes)}. "
            "Name the points with --keypoints, or give the set's data.yaml."
        )
    return shapes[best[1]]


@dataclass(frozen=True)
class RowFormat:
    """What the lines of one set, or of one run, mean."""

    shape: KeypointShape
    skeleton: Skeleton
    classes: Sequence[str]
    labels: bool

    def poses(self, files: Sequence[tuple[int, Path]]) -> Poses:
        """The poses of numbered files, in fractions of the picture's size."""
        shape, labels = self.shape, self.labels
        frames: list[int] = []
        rows: list[Row] = []
        for frame, file in files:
            # Ultralytics appends to a file that is there, so a second run repeats every line.
            own = list(dict.fromkeys(rows_of(file)))
            with checking(file):
                _check(own, self)
            frames += [frame] * len(own)
            rows += own
        points = shape.points(rows)
        xy, third = points[..., :2], points[..., 2] if shape.dims == 3 else np.nan
        # With no flag, a missing point is negative. Older versions write a doubtful prediction as 0, 0.
        zeroed = (shape.dims == 2 or not labels) & (xy == 0).all(axis=-1)
        missing = (third == 0) | zeroed | ((shape.dims == 2) & (xy < 0).any(axis=-1))
        flags = third if labels and shape.dims == 3 else Visibility.VISIBLE
        box = np.array([row[1:_BOX] for row in rows]).reshape(-1, 4)
        box[:, :2] -= box[:, 2:] / 2
        after = [_score_and_track(row[shape.width :]) for row in rows]
        with np.errstate(over="ignore"):
            return Poses.of(
                self.skeleton,
                frames,
                xy,
                visibility=np.where(missing, Visibility.ABSENT, flags),
                confidence=None if labels else np.where(missing, np.nan, third),
                box=box,
                score=[score for score, _ in after],
                **named("track", (name for _, name in after)),
                **named("category", (_class(int(row[0]), self.classes) for row in rows)),
            )


def _check(rows: list[Row], run: RowFormat) -> None:
    shape = run.shape
    for row in rows:
        extra = row[shape.width :]
        if len(row) < shape.width or (run.labels and extra) or not _may_follow(extra):
            raise PosepickError(
                f"A line has {len(row)} numbers, where a class, a box and {shape.count} points of "
                f"{shape.dims} values are {shape.width}. Mend it, or keep each run in a folder of its own."
            )
        if row[0] >= len(run.classes) > 0:
            raise PosepickError(f"A line has the class {row[0]:.0f}, which data.yaml lacks. Add it there.")
    points = shape.points(rows)
    placed = (points[..., 2:] != 0).all(axis=-1)
    if (np.abs(points[placed][:, :2] - 0.5) > _OVERHANG).any():
        raise PosepickError(
            "A point is far outside 0 to 1. Write fractions of the picture's size, not pixels."
        )
    if run.labels and not np.isin(points[..., 2:], (0, 1, 2)).all():
        raise PosepickError(
            "A point has a flag other than 0, 1 or 2. If these are predictions, move them out of the set."
        )


def holds_two_runs(rows: Sequence[Row], shape: KeypointShape) -> bool:
    """Whether two lines that differ are of one subject, which a single run's suppression would not leave."""
    rows = [row for row in dict.fromkeys(rows) if len(row) >= shape.width][:_COMPARED]
    for a, b in combinations(rows, 2):
        ids = {_score_and_track(row[shape.width :])[1] for row in (a, b)} - {None}
        near = 0.1 * max(a[3:_BOX])
        first, second = shape.points([a, b])[..., :2]
        alike = np.abs(np.subtract(a[1:_BOX], b[1:_BOX])).max() < near / 2
        if a[0] == b[0] and len(ids) < 2 and alike and np.median(np.abs(first - second).max(axis=1)) < near:
            return True
    return False


def _score_and_track(extra: Row) -> tuple[float, str | None]:
    """`save_conf` adds a confidence, and tracking then adds an id, which counts from 1."""
    tracked = bool(extra) and extra[-1].is_integer() and extra[-1] >= 1
    return extra[0] if len(extra) > tracked else np.nan, str(int(extra[-1])) if tracked else None


def _class(number: int, classes: Sequence[str]) -> str | None:
    name = classes[number] if classes else str(number) if number else DEFAULT_CLASS
    return None if name == DEFAULT_CLASS else name
