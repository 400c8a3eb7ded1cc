"""A JSON list, read an entry at a time. Parsed whole, it would take ten times the memory of its arrays."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.probe import MAX_LINE_CHARS, Probe, check_json_size
from posepick.formats.reading.left_out import LeftOut, batches
from posepick.formats.reading.records import Record, as_record

_OF_OBJECTS = re.compile(r"\s*\[\s*(null\s*,\s*)?[\[{]")
_SPACE = re.compile(r"\s*")
_AFTER = re.compile(r"\s*([,\]])")
_BLOCK_CHARS = 1 << 20
_BATCH = 1_000
_SAMPLE = 20


def json_object(probe: Probe) -> Record:
    """The value of a file that is a JSON object, or the first of JSON lines; empty for another file."""
    return (probe.json or {}) if probe.text.lstrip().startswith("{") else {}


def first_records(probe: Probe) -> list[Record]:
    """The first objects of a JSON list, of which one may be faulty; none for another file."""
    return probe.once(_first_records)


def _first_records(probe: Probe) -> list[Record]:
    first = islice(entries(probe.path), _SAMPLE) if _OF_OBJECTS.match(probe.text) else ()
    return [entry for entry in first if isinstance(entry, dict)]


def is_list_of(probe: Probe, fits: Callable[[Record], bool]) -> bool:
    """Whether the file is a list, and at least half of its first objects fit."""
    records = first_records(probe)
    return bool(records) and 2 * sum(map(fits, records)) >= len(records)


def entries(path: Path) -> Iterator[Any]:
    """The entries of a list that is not empty."""
    check_json_size(path)
    decode = json.JSONDecoder().raw_decode
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(_BLOCK_CHARS)
        at = text.index("[") + 1
        for number in count(1):
            while True:
                try:
                    space = _SPACE.match(text, at)
                    entry, end = decode(text, space.end() if space else at)
                    if after := _AFTER.match(text, end):
                        break
                    cause = "no comma or ] follows it"
                except json.JSONDecodeError as error:
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                more = file.read(_BLOCK_CHARS)
                if not more or len(text) - at > MAX_LINE_CHARS:
                    raise PosepickError(
                        f"{path}: its JSON is damaged or cut off in entry {number:,} ({cause}). "
                        "Mend the file, or export it again."
                    )
                text, at = text[at:] + more, 0
            yield entry
            at = after.end()
            if after[1] == "]":
                break
        if any(rest.strip() for rest in chain([text[at:]], iter(lambda: file.read(_BLOCK_CHARS), ""))):
            raise PosepickError(f"{path} goes on after its list, as when two runs are in one file. Keep one.")


def poses_in(records: Iterable[Any], convert: Callable[[list[Record]], Poses], left_out: LeftOut) -> Poses:
    """The poses of the records that `convert` can take."""

    def use(numbered: Sequence[tuple[int, Any]]) -> Poses:
        return convert([as_record(record) for _, record in numbered])

    parts = [
        left_out.using(batch, use, lambda part: f"{left_out.noun} number {part[0]:,}")[1]
        for batch in batches(enumerate(records, 1), _BATCH)
    ]
    return Poses.concatenate(parts or [use([])])
