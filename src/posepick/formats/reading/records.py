"""What readers share: chunks, skeletons, checked fields of JSON, and COCO-style records as arrays."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar, cast

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.presets import LAYOUTS
from posepick.core.skeleton import MAX_KEYPOINTS, Skeleton
from posepick.formats.model import CHUNK_FRAMES

Record = dict[str, Any]
T = TypeVar("T")
_KINDS = {str: "a name", list: "a list", dict: "an object with fields", float: "a number"}
MAX_SPARSE = 50
BOXES_ONLY = "It holds boxes but no keypoints. Give the output of a pose model, not of its detector."


def chunked(poses: Poses) -> Callable[[], Iterator[Poses]]:
    """`Clip.chunks` for poses that are already in memory."""

    def chunks() -> Iterator[Poses]:
        starts = np.unique(poses.frame, return_index=True)[1][CHUNK_FRAMES::CHUNK_FRAMES].tolist()
        for start, stop in zip([0, *starts], [*starts, len(poses)], strict=True):
            yield poses[start:stop]

    return chunks


def skeleton_for(count: int) -> Skeleton:
    """For keypoints with no names: the layout that nearly all models with that many have, or numbers."""
    usual = {
        len(LAYOUTS[name]): LAYOUTS[name] for name in ("coco-17", "halpe-26", "wholebody-133", "halpe-136")
    }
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


def whole(value: Any) -> int:
    """A frame number or an id, which JSON may spell 7, 7.0 or "7"."""
    with suppress(TypeError, ValueError):
        if not isinstance(value, bool) and (not isinstance(value, float) or value.is_integer()):
            return int(value)
    raise ValueError(f"{spelt(value)} is not a whole number")


def whole_in(record: Record, key: str) -> int:
    try:
        return whole(record[key])
    except ValueError as error:
        raise PosepickError(
            f"`{key}` is {spelt(record[key])}, which is not a whole number. Mend it."
        ) from error


def checked(value: Any, name: str, kind: type[T], of: type | None = None) -> T:
    """A value that must be of this kind. `of` is the kind of what a list or an object holds."""
    if not isinstance(value, kind):
        raise PosepickError(f"`{name}` is {spelt(value)}, which is not {_KINDS[kind]}. Mend it.")
    if of and isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            if not isinstance(each, int | float if of is float else of):
                raise PosepickError(f"`{name}` has {spelt(each)} where {_KINDS[of]} is needed. Remove that.")
    return cast(T, value)


def needed(record: Record, key: str, kind: type[T], of: type | None = None) -> T:
    return checked(record[key], key, kind, of)


def optional(record: Record, key: str, kind: type[T], of: type | None = None) -> T:
    """A field that may be missing or null, and is then empty."""
    return checked(record[key], key, kind, of) if record.get(key) else kind()


def pairs_in(record: Record, key: str, whose: str) -> list[tuple[int, int]]:
    """A skeleton's lines or mirrored points, by the points' numbers."""
    try:
        return [(whole(a), whole(b)) for a, b in record.get(key) or []]
    except (TypeError, ValueError) as error:
        raise PosepickError(
            f"`{key}` of {whose} is not pairs of whole numbers: {spelt(record[key])}. Mend it."
        ) from error


def as_record(value: Any) -> Record:
    if not isinstance(value, dict):
        raise PosepickError(f"It has {spelt(value)} where an object with fields is needed. Remove that.")
    return value


def spelt(value: Any) -> str:
    """A value as its JSON file spells it, cut short."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:57]}..."


def identity(value: Any) -> str:
    """An id as text, so that 7, 7.0 and "7" are the same one."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def truth(value: Any) -> bool:
    """A yes or no, which JSON may spell true, 1 or "1"."""
    return str(value).lower() in ("true", "1", "1.0")


def named(column: str, names: Iterable[str | None]) -> dict[str, Any]:
    """The arguments of `Poses.of` for the `track` or the `category` of each instance, from its name."""
    seen: dict[str, int] = {}
    index = [-1 if name is None else seen.setdefault(name, len(seen)) for name in names]
    return {column: index, f"{column}_names": list(seen)}


def numbers_in(record: Record, key: str) -> np.ndarray:
    """A field's values in a row, however they are nested; NaN for null."""
    try:
        return np.array(record[key], float).ravel()
    except (TypeError, ValueError) as error:
        raise PosepickError(
            f"{_field(record, key)} is not plain numbers: {spelt(record[key])}. Mend it."
        ) from error


def numbers(records: Sequence[Record], key: str, count: int) -> np.ndarray:
    """(N, count) values of a field; NaN for null, and where a record lacks it."""
    values = np.full((len(records), count), np.nan)
    for i, record in enumerate(records):
        given = record.get(key)
        if not given and (count > 1 or given != 0):
            continue
        row = numbers_in(record, key)
        if len(row) != count:
            raise PosepickError(
                f"{_field(record, key)} has {len(row)} numbers where {count} are needed. "
                "Mend it, or keep each skeleton in a file of its own."
            )
        values[i] = row
    return values


def _field(record: Record, key: str) -> str:
    return f"`{key}` of annotation {record['id']}" if "id" in record else f"`{key}`"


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
