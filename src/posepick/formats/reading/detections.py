"""What readers of a model's output share: guesses at its skeleton, checks, and COCO-style detections."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.presets import LAYOUTS
from posepick.core.skeleton import MAX_KEYPOINTS, Skeleton
from posepick.formats.reading.records import Record, identity, numbers, truth

MAX_SPARSE = 50
BOXES_ONLY = "It holds boxes but no keypoints. Give the output of a pose model, not of its detector."
_USUAL = ("coco-17", "halpe-26", "wholebody-133", "halpe-136")


def skeleton_for(count: int) -> Skeleton:
    """For keypoints with no names: the layout that nearly all models with that many have, or numbers."""
    usual = {len(LAYOUTS[name]): LAYOUTS[name] for name in _USUAL}
    return usual.get(count) or numbered_skeleton(count)


def numbered_skeleton(count: int) -> Skeleton:
    if count > MAX_KEYPOINTS:
        raise PosepickError(f"It has {count:,} keypoints, past the limit of {MAX_KEYPOINTS:,}.")
    return Skeleton(tuple(f"keypoint_{i + 1}" for i in range(count)))


def guessed_skeleton(records: Iterable[Record]) -> Skeleton:
    """By the number of points that most of the first records have."""
    given = (record["keypoints"] for record in records if isinstance(record.get("keypoints"), list))
    counts = Counter(np.array(points, object).size // 3 for points in islice(filter(None, given), 20))
    return skeleton_for(counts.most_common(1)[0][0] if counts else 17)


def refuse_boxes(records: Sequence[Record]) -> None:
    if records and not any(record.get("keypoints") for record in records):
        raise PosepickError(BOXES_ONLY)


def refuse_fractions(points: np.ndarray) -> None:
    """Some tools can be set to write fractions of the picture's size, and their files do not say so."""
    values = points[np.isfinite(points)]
    if len(values) >= 4 and (np.abs(values) <= 1.5).all() and (values % 1).any():
        raise PosepickError("Its coordinates are all near 0 to 1, so they are not pixels. Write pixels.")


def check_cells(instances: int, keypoints: int, given: int) -> None:
    """Refuse a small file that stands for huge arrays, by giving few of its instances' points."""
    if instances * keypoints > max(MAX_SPARSE * given, 5_000_000):
        raise PosepickError(
            f"It gives {given:,} points for {instances:,} instances of {keypoints:,} keypoints, which is "
            f"past the limit of {MAX_SPARSE} missing for each one given. Keep one skeleton in a file."
        )


def named(column: str, names: Iterable[str | None]) -> dict[str, Any]:
    """The arguments of `Poses.of` for the `track` or the `category` of each instance, from its name."""
    seen: dict[str, int] = {}
    index = [-1 if name is None else seen.setdefault(name, len(seen)) for name in names]
    return {column: index, f"{column}_names": list(seen)}


def instance_columns(records: Sequence[Record], track_key: str = "track_id") -> dict[str, Any]:
    """The columns of `Poses` that are one value an instance."""
    tracks = (identity(r.get(track_key)) for r in records)
    return {
        **named("track", (None if name in ("None", "-1", "") else name for name in tracks)),
        "score": numbers(records, "score", 1)[:, 0],
        "box": numbers(records, "bbox", 4),
        "area": numbers(records, "area", 1)[:, 0],
        "crowd": [truth(r.get("iscrowd")) for r in records],
    }


def detections(
    skeleton: Skeleton, frames: Sequence[int], records: Sequence[Record], track_key: str = "track_id"
) -> Poses:
    """Records whose `keypoints` are x, y and confidence. Confidence 0 means undetected."""
    check_cells(len(records), len(skeleton), len(skeleton) * sum(bool(r.get("keypoints")) for r in records))
    triples = numbers(records, "keypoints", 3 * len(skeleton)).reshape(-1, len(skeleton), 3)
    found = (triples[..., 2] != 0) & np.isfinite(triples[..., :2]).all(axis=-1)
    # Class 1 is the only class of nearly every model, and these files do not name it.
    classes = (identity(r.get("category_id", 1)) for r in records)
    return Poses.of(
        skeleton,
        frames,
        triples[..., :2],
        confidence=np.where(found, triples[..., 2], np.nan),
        visibility=np.where(found, Visibility.VISIBLE, Visibility.ABSENT),
        **named("category", (None if name == "1" else name for name in classes)),
        **instance_columns(records, track_key),
    )
