"""The one pose type: flat arrays with a row an instance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from posepick.core.skeleton import Skeleton


class Visibility(IntEnum):
    """What is known of a point. The values from 0 up are COCO's flags."""

    UNLABELLED = -1
    """Nobody has said: neither a place nor its absence may be learnt from it."""
    ABSENT = 0
    """Not in the picture; in a prediction, not detected."""
    OCCLUDED = 1
    VISIBLE = 2


def rounded(values: np.ndarray) -> Any:
    """As plain numbers of four decimals, with None for NaN."""
    return np.where(np.isfinite(values), values.astype(float).round(4), None).tolist()  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Poses:
    """N instances of a skeleton with K keypoints, sorted by frame. Build it with `Poses.of`.

    x runs right and y down, in pixels, and (0, 0) is the centre of the top-left pixel. A third
    coordinate is depth along the camera's axis. A point has coordinates exactly when its visibility
    is above 0; otherwise they are NaN. Columns may be read-only views: copy one before changing it.
    """

    skeleton: Skeleton
    frame: np.ndarray  # (N,) int64
    points: np.ndarray  # (N, K, 2 or 3) float32
    confidence: np.ndarray  # (N, K) float32, NaN where not given; may pass 1
    visibility: np.ndarray  # (N, K) int8, a Visibility
    track: np.ndarray  # (N,) int32, an index into track_names, or -1 for no identity
    score: np.ndarray  # (N,) float32, the instance's own confidence, NaN where not given
    box: np.ndarray  # (N, 4) float32: x, y, width, height, NaN where not given
    area: np.ndarray  # (N,) float32, the area that scales OKS, NaN where not given
    crowd: np.ndarray  # (N,) bool: a region of subjects that were not labelled one by one
    category: np.ndarray  # (N,) int32, an index into category_names, or -1 for the default class
    track_names: tuple[str, ...] = ()
    category_names: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        skeleton: Skeleton,
        frame: ArrayLike,
        points: ArrayLike,
        *,
        track_names: Sequence[str] = (),
        category_names: Sequence[str] = (),
        **columns: Any,
    ) -> "Poses":
        """Fill in the columns not given, make points and visibility agree, and sort by frame.

        Tracks with no names are named by their numbers.
        """
        frames = np.asarray(frame, np.int64)
        with np.errstate(over="ignore"):
            places = np.array(points, np.float32)
        n, k = len(frames), len(skeleton)
        if places.shape not in ((n, k, 2), (n, k, 3)):
            raise ValueError(f"points must have the shape ({n}, {k}, 2 or 3), not {places.shape}")

        def column(name: str, default: float, dtype: type, *shape: int) -> np.ndarray:
            given = columns.pop(name, None)
            return np.broadcast_to(np.asarray(default if given is None else given, dtype), (n, *shape))

        stated = column("visibility", Visibility.VISIBLE, np.int8, k)
        placed = np.isfinite(places[..., 0]) & np.isfinite(places[..., 1]) & (stated > 0)
        places[~placed] = np.nan
        track = column("track", -1, np.int32)
        poses = cls(
            skeleton,
            frames,
            places,
            confidence=column("confidence", np.nan, np.float32, k),
            visibility=np.where(placed, stated, np.minimum(stated, 0)),
            track=track,
            score=column("score", np.nan, np.float32),
            box=column("box", np.nan, np.float32, 4),
            area=column("area", np.nan, np.float32),
            crowd=column("crowd", False, bool),
            category=column("category", -1, np.int32),
            track_names=tuple(track_names or map(str, range(track.max(initial=-1) + 1))),
            category_names=tuple(category_names),
        )
        if columns:
            raise TypeError(f"Poses has no column {next(iter(columns))!r}")
        return poses._sorted()

    @classmethod
    def empty(cls, skeleton: Skeleton, dims: int = 2) -> "Poses":
        return cls.of(skeleton, [], np.empty((0, len(skeleton), dims)))

    @classmethod
    def concatenate(cls, many: Sequence["Poses"]) -> "Poses":
        """Join one or more sets of poses with the same skeleton. Tracks and classes merge by name."""
        many = [poses for poses in many if len(poses)] or many[:1]
        if len(many) == 1:
            return many[0]
        dims = max(poses.dims for poses in many)
        many = [poses.with_dims(dims) for poses in many]
        joined: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in many]) for name in COLUMNS}
        for name in ("track", "category"):
            numbers: dict[str, int] = {}
            renumbered = []
            for poses in many:
                lookup = [numbers.setdefault(n, len(numbers)) for n in getattr(poses, f"{name}_names")]
                renumbered.append(np.array([*lookup, -1], np.int32)[getattr(poses, name)])
            joined[name], joined[f"{name}_names"] = np.concatenate(renumbered), tuple(numbers)
        return cls(many[0].skeleton, **joined)._sorted()

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, rows: slice | np.ndarray) -> "Poses":
        """Some rows, by a slice, a mask or indices that keep the frames in order."""
        return replace(self, **{name: getattr(self, name)[rows] for name in COLUMNS})

    def _sorted(self) -> "Poses":
        return self if (np.diff(self.frame) >= 0).all() else self[np.argsort(self.frame, kind="stable")]

    @property
    def dims(self) -> int:
        return int(self.points.shape[2])

    @property
    def xy(self) -> np.ndarray:
        """(N, K, 2) image coordinates."""
        return self.points[..., :2]

    @property
    def placed(self) -> np.ndarray:
        """(N, K) whether each point has coordinates."""
        return self.visibility > 0

    def between(self, start: int, stop: int) -> "Poses":
        """The instances of the frames from `start` up to, and not including, `stop`."""
        first, last = np.searchsorted(self.frame, [start, stop])
        return self[first:last]

    def at(self, frame: int) -> "Poses":
        return self.between(frame, frame + 1)

    def in_frames(self, frames: ArrayLike) -> "Poses":
        return self[np.isin(self.frame, frames)]

    def by_frame(self) -> Iterator[tuple[int, "Poses"]]:
        """Each frame that holds an instance, with its instances."""
        frames, starts, counts = np.unique(self.frame, return_index=True, return_counts=True)
        for frame, start, count in zip(frames.tolist(), starts, counts, strict=True):
            yield frame, self[start : start + count]

    def with_frames(self, frame: ArrayLike) -> "Poses":
        """The same instances under other frame numbers: one for all, or one a row."""
        return replace(self, frame=np.broadcast_to(np.asarray(frame, np.int64), len(self)))._sorted()

    def with_points(self) -> "Poses":
        """The instances that have a placed point."""
        return self[np.flatnonzero(self.placed.any(axis=1))]

    def with_dims(self, dims: int) -> "Poses":
        """Without depth, or with it; a depth that was not known is NaN."""
        if dims <= self.dims:
            return replace(self, points=self.points[..., :dims])
        return replace(self, points=np.pad(self.points, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan))

    def shifted(self, x: float, y: float) -> "Poses":
        offset = np.array([x, y, 0, 0], np.float32)
        return replace(self, points=self.points + offset[: self.dims], box=self.box + offset)

    def with_skeleton(self, skeleton: Skeleton) -> "Poses":
        """Join to another skeleton by name. Keypoints that only it has are unlabelled."""
        if skeleton.names == self.skeleton.names:
            return replace(self, skeleton=skeleton)
        order = self.skeleton.locate(skeleton)
        known = order >= 0
        return replace(
            self,
            skeleton=skeleton,
            points=np.where(known[:, None], self.points[:, order], np.float32(np.nan)),
            confidence=np.where(known, self.confidence[:, order], np.float32(np.nan)),
            visibility=np.where(known, self.visibility[:, order], np.int8(Visibility.UNLABELLED)),
        )

    def to_records(self) -> list[dict[str, Any]]:
        """One JSON-ready dict an instance, without its frame. For a few instances, never a pool."""
        return [
            {
                "points": rounded(self.points[i]),
                "visibility": self.visibility[i].tolist(),
                "confidence": rounded(self.confidence[i]),
                "track": self.track_names[self.track[i]] if self.track[i] >= 0 else None,
                "category": self.category_names[self.category[i]] if self.category[i] >= 0 else None,
                "score": rounded(self.score[i]),
                "box": rounded(self.box[i]) if np.isfinite(self.box[i]).all() else None,
                "area": rounded(self.area[i]),
                "crowd": bool(self.crowd[i]),
            }
            for i in range(len(self))
        ]

    @classmethod
    def from_records(cls, skeleton: Skeleton, frame: int, records: Sequence[dict[str, Any]]) -> "Poses":
        """The inverse of `to_records`; only `points` is required.

        A record from before the skeleton grew is short of its last keypoints, which come out unlabelled.
        """
        n, k = len(records), len(skeleton)
        dims = max((len(point) for record in records for point in record["points"]), default=2)
        points = np.full((n, k, dims), np.nan)
        confidence = np.full((n, k), np.nan)
        visibility = np.full((n, k), Visibility.UNLABELLED)
        for i, record in enumerate(records):
            given = np.array(record["points"], float)
            points[i, : len(given), : given.shape[1]] = given
            confidence[i, : len(given)] = np.array(record.get("confidence"), float)
            visibility[i, : len(given)] = record.get("visibility") or Visibility.VISIBLE
        named: dict[str, Any] = {}
        for name in ("track", "category"):
            names = list(dict.fromkeys(r[name] for r in records if r.get(name) is not None))
            named[name] = [-1 if r.get(name) is None else names.index(r[name]) for r in records]
            named[f"{name}_names"] = names
        return cls.of(
            skeleton,
            np.full(n, frame),
            points,
            confidence=confidence,
            visibility=visibility,
            score=np.array([r.get("score") for r in records], float),
            box=np.array([r.get("box") or [None] * 4 for r in records], float).reshape(n, 4),
            area=np.array([r.get("area") for r in records], float),
            crowd=[bool(r.get("crowd")) for r in records],
            **named,
        )


COLUMNS = tuple(column.name for column in fields(Poses) if column.type is np.ndarray)
