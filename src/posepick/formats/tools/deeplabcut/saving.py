"""Saves a table as H5 or as CSV, a block of rows at a time."""

import errno
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from posepick.formats.cells import as_text
from posepick.formats.tools.deeplabcut.table import Column
from posepick.formats.writing import csv_text

_KEY = "df_with_missing"
Block = tuple[range | Sequence[tuple[str, ...]], np.ndarray]
"""Rows, as frame numbers or as the cells of images' paths, and their values."""


def _heading(columns: list[Column]) -> dict[str, list[str]]:
    names = ("scorer", "individuals", "bodyparts", "coords")
    levels = dict(zip(names, map(list, zip(*columns, strict=True)), strict=True))
    return {name: cells for name, cells in levels.items() if name != "individuals" or any(cells)}


def write_csv(path: Path, columns: list[Column], blocks: Iterable[Block], *, exact: bool = False) -> None:
    """With four decimals, unless `exact`, which is slow."""
    with path.open("wb") as file:
        for rows, values in blocks:
            index = _index(rows)
            for name, cells in _heading(columns).items() if file.tell() == 0 else ():
                file.write(csv_text.line([name, *[""] * (len(index) - 1), *map(as_text, cells)]))
            numbers = map(_every_digit, values.T) if exact else [csv_text.decimals(values)]
            file.write(csv_text.lines(*index, *numbers))


def _index(rows: range | Sequence[tuple[str, ...]]) -> list[np.ndarray]:
    if isinstance(rows, range):
        return [csv_text.counts(np.arange(rows.start, rows.stop))]
    return [csv_text.texts(list(map(as_text, level))) for level in zip(*rows, strict=True)]


def _every_digit(column: np.ndarray) -> np.ndarray:
    return csv_text.texts(["" if text == "nan" else text for text in map(str, column)])


def write_h5(path: Path, columns: list[Column], blocks: Iterable[Block]) -> None:
    """PyTables may say nothing of a failed write, so the file is read back."""
    import pandas as pd
    from tables import HDF5ExtError

    failed = OSError(errno.EIO, "A table could not be written whole, probably because the disk is full")
    with warnings.catch_warnings():
        # pandas keeps the names of columns as pickles, and DeepLabCut reads no other layout.
        warnings.filterwarnings("ignore", "serializing objects with pickle")
        try:
            with pd.HDFStore(path, "w") as store:
                written = list(_fill_h5(store, columns, blocks))
        except HDF5ExtError as error:
            raise failed from error
        try:
            with pd.HDFStore(path, "r") as store:
                whole = all(_digest(store.select(_KEY, **rows)) == digest for rows, digest in written)
        except Exception as error:  # A damaged file raises many kinds, with no common base.
            raise failed from error
        if not whole:
            raise failed


def _fill_h5(
    store: Any, columns: list[Column], blocks: Iterable[Block]
) -> Iterator[tuple[dict[str, int], int]]:
    """Frames go in pandas' table layout, a block at a time, and images in its fixed layout.

    Yields which rows each write holds, and their digest.
    """
    import pandas as pd

    heading = _heading(columns)
    heads = pd.MultiIndex.from_arrays(list(heading.values()), names=list(heading))
    named, count = [], 0
    for rows, values in blocks:
        frame = pd.DataFrame(values.astype(float), columns=heads, copy=False)
        if not isinstance(rows, range):
            paths = pd.MultiIndex.from_tuples(rows)
            named.append(frame.set_axis(paths if paths.nlevels > 1 else paths.get_level_values(0)))
        else:
            store.append(_KEY, frame := frame.set_axis(np.arange(rows.start, rows.stop)), index=False)
            yield {"start": count, "stop": (count := count + len(frame))}, _digest(frame)
    if count:  # pandas 2, which DeepLabCut uses, cannot read a table without the mark that pandas 3 omits.
        store.get_storer(_KEY).attrs.pandas_version = "0.15.2"
    if named:
        store.put(_KEY, frame := pd.concat(named), track_times=False)
        yield {}, _digest(frame)


def _digest(frame: Any) -> int:
    index = frame.index.to_numpy()
    rows = tuple(index) if index.dtype.hasobject else index.tobytes()
    return hash((crc32(np.ascontiguousarray(frame.to_numpy()).data), rows, *frame.columns))
