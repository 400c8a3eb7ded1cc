"""DeepLabCut saves a table as both H5 and CSV, and an edit may reach only one of the two."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.probe import Probe, checking
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.deeplabcut.csv_table import header, read_csv
from posepick.formats.tools.deeplabcut.h5_table import KEYS, read_h5, table_keys, written_at
from posepick.formats.tools.deeplabcut.table import Table, row_name

_ROUNDING = 0.01
_SMALL_BYTES = 1 << 20
_ONE_SAVE_SECONDS = 60
_CLOCK_SECONDS = 2


def twin_of(path: Path) -> Path | None:
    other = {".h5": ".csv", ".csv": ".h5"}.get(path.suffix)
    return twin if other and (twin := path.with_suffix(other)).is_file() else None


def stored_table(probe: Probe, left_out: LeftOut | None = None) -> Table | None:
    """The table in an H5 or a CSV. Of an H5's tables that differ, it is the one that the CSV repeats."""
    path = probe.path
    if not (keys := probe.once(table_keys)):
        return read_csv(head, left_out).ordered() if (head := probe.once(header)) else None
    tables = [first := read_h5(path, keys[0]).ordered()]
    # A run's table stays as the model wrote it. Labels are saved again and again, by tools with other keys.
    for key in () if isinstance(first.rows, np.ndarray) else keys[1:]:
        try:
            tables.append(read_h5(path, key).ordered())
        except PosepickError:
            if key in KEYS:
                raise
    if not any(difference(first, other) for other in tables[1:]):
        return first
    if (twin := twin_of(path)) and (head := header(Probe(twin))):
        saved_last = read_csv(head).ordered()
        if same := [table for table in tables if not difference(table, saved_last)]:
            return same[0]
    raise PosepickError(
        f"It holds tables that differ, under the keys {' and '.join(keys)}. Save the right one alone: "
        "pandas.read_hdf(FILE, KEY).to_hdf(FILE, key='df_with_missing', mode='w')"
    )


def check_twin(path: Path, table: Table) -> list[str]:
    """Refuses a table whose twin may hold a later edit. Notes a twin that is out of date."""
    if table.stands_alone or (twin := twin_of(path)) is None or _is_plain_copy(twin, path, table):
        return []
    try:
        with checking(twin):
            other = stored_table(Probe(twin))
            if isinstance(table.rows, np.ndarray) and (other is None or other.stands_alone):
                return []  # These poses in another format, or tracked, may have taken the twin's name.
            where = difference(table, other) if other else "its headings"
    except PosepickError as error:
        if twin.suffix == ".csv" and not _is_later(path, twin):
            raise PosepickError(
                f"{path} was not read, since its twin may hold a later edit. {error}"
            ) from error
        return [f"{path} was read, and its twin {twin.name} cannot be."]
    if where is None:
        return []
    differ = f"{path} and its twin {twin.name} differ, first in {where}."
    if _is_later(path, twin):
        return [f"{differ} The first is newer, and was read. DeepLabCut itself reads only the H5."]
    raise PosepickError(
        f"{differ} If the CSV is right, run deeplabcut.convertcsv2h5 or move the H5 away. "
        "If the H5 is right, move the CSV away."
    )


def _is_plain_copy(twin: Path, path: Path, table: Table) -> bool:
    """A whole video's predictions take long to read twice, so their twin is read only if it came later."""
    if not isinstance(table.rows, np.ndarray):
        return False
    stat = twin.stat()
    later_by = stat.st_mtime - path.stat().st_mtime
    return later_by < (0 if stat.st_size < _SMALL_BYTES else _ONE_SAVE_SECONDS)


def _is_later(path: Path, twin: Path) -> bool:
    """Copying gives files new times in any order, so an H5's time counts only if its own stamp agrees."""
    stat = path.stat()
    if stat.st_mtime_ns <= twin.stat().st_mtime_ns:
        return False
    return path.suffix == ".csv" or abs(stat.st_mtime - written_at(path)) <= _CLOCK_SECONDS


def difference(a: Table, b: Table) -> str | None:
    """Where two tables first differ by more than rounding. A row with no value counts as no row."""
    ours, theirs = _places(a), _places(b)
    points = [key for key in ours | theirs if key[2] != "likelihood" or (key in ours and key in theirs)]
    if isinstance(a.rows, np.ndarray) and np.array_equal(a.rows, b.rows):
        done = 0
        for left, right in _in_step(_spread(a, ours, points), _spread(b, theirs, points)):
            if (unlike := _unlike(left, right)).any():
                return f"the row {a.rows[done + unlike.argmax()]}"
            done += len(left)
        return None
    if isinstance(a.rows, np.ndarray) and isinstance(b.rows, np.ndarray):
        return f"the row {np.setxor1d(a.rows, b.rows)[0]}"
    mine, other = _by_image(a, ours, points), _by_image(b, theirs, points)
    blank = np.full(len(points), np.nan)
    unlike_rows = (row for row in mine | other if _unlike(mine.get(row, blank), other.get(row, blank)))
    return next((f"the row {row}" for row in unlike_rows), None)


_Key = tuple[str, str, str, int]


def _places(table: Table) -> dict[_Key, int]:
    """Scorers count by their order only, since pandas and DeepLabCut rename them."""
    places: dict[_Key, int] = {}
    seen: dict[tuple[str, str, str], int] = {}
    for i, column in enumerate(table.columns):
        point = column.individual.strip(), column.bodypart.strip(), column.coord
        seen[point] = seen.get(point, 0) + 1
        places[(*point, seen[point])] = i
    return places


def _spread(table: Table, places: dict[_Key, int], points: list[_Key]) -> Iterator[np.ndarray]:
    """The table's blocks with a column for each of `points`."""
    at = np.array([places.get(point, -1) for point in points])
    return (np.where(at >= 0, block[:, at], np.nan) for block in table.blocks())


def _by_image(table: Table, places: dict[_Key, int], points: list[_Key]) -> dict[str, np.ndarray]:
    names = (row_name(str(row)) for row in table.rows)
    rows = (row for block in _spread(table, places, points) for row in block)
    return dict(zip(names, rows, strict=True))


def _in_step(left: Iterator[np.ndarray], right: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, ...]]:
    """Two runs of blocks with as many rows in all, cut at the same rows."""
    rest = np.empty((0, 0))
    for block in left:
        while len(block):
            rest = rest if len(rest) else next(right)
            count = min(len(block), len(rest))
            yield block[:count], rest[:count]
            block, rest = block[count:], rest[count:]


def _unlike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.asarray(~np.isclose(a, b, rtol=0, atol=_ROUNDING, equal_nan=True).all(axis=-1))
