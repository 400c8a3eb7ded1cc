"""The fields of a record from JSON or YAML, checked as they are read."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np

from posepick.core.errors import PosepickError

Record = dict[str, Any]
T = TypeVar("T")
_KINDS = {str: "a name", list: "a list", dict: "an object with fields", float: "a number"}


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
