"""Reads a pandas table from H5 through h5py, since pandas and PyTables would unpickle parts of it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.deeplabcut.plain_data import plain_data
from posepick.formats.deeplabcut.table import Table, block_rows, check_size, pose_columns
from posepick.formats.probe import Probe, checking

KEYS = ("df_with_missing", "keypoints", "tracks")


def table_key(probe: Probe) -> str | None:
    """The name of the file's pandas table; None for a file with none."""
    if not probe.h5_names:
        return None
    import h5py

    with h5py.File(probe.path, "r") as file:
        found = [
            key for key in file if _text(file[key].attrs.get("pandas_type", "")) in ("frame", "frame_table")
        ]
    known = [key for key in KEYS if key in found]
    if len(found) > 1 and not known:
        raise PosepickError(f"It holds several tables ({', '.join(found)}). Save one under {KEYS[0]}.")
    return next(iter(known or found), None)


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        raise TypeError("a name is not text")
    return value.decode() if isinstance(value, bytes) else str(value)


def _array(dataset: Any) -> np.ndarray:
    """An index's values. pandas stores an empty array as one dummy value, with its real shape beside it."""
    if "shape" in dataset.attrs:
        return np.empty(0, np.int64)
    if dataset.dtype.kind not in "iufS":
        raise ValueError("its names are pickled, and posepick never unpickles (use the CSV of this table)")
    check_size(dataset.size, 0)
    return np.asarray(dataset[()])


def _levels(group: Any, axis: str) -> list[np.ndarray]:
    """An axis of a table in the fixed layout, an array a level."""
    if _text(group.attrs[f"{axis}_variety"]) != "multi":
        return [_array(group[axis])]
    return [
        _array(group[f"{axis}_level{i}"])[_array(group[f"{axis}_label{i}"])]
        for i in range(group.attrs[f"{axis}_nlevels"])
    ]


def _rows(levels: list[np.ndarray]) -> np.ndarray | list[str]:
    if len(levels) == 1 and levels[0].dtype.kind in "iuf":
        if (levels[0] % 1 != 0).any():
            raise PosepickError("Its rows are not whole frame numbers. Give the table as the tool wrote it.")
        return levels[0].astype(np.int64)
    names = ["/".join(map(_text, parts)) for parts in zip(*levels, strict=True)]
    return np.array(list(map(int, names))) if names and all(map(str.isdecimal, names)) else names


def read_h5(path: Path, key: str) -> Table:
    import h5py

    with h5py.File(path, "r") as file:
        group = file[key]
        appendable = "table" in group
        if appendable:
            table = group["table"]
            check_size(table.size, table.dtype.itemsize // 8)
            levels = [table["index"]]
            names = [name for name in table.dtype.names if name != "index"]
            heads = [head for name in names for head in plain_data(bytes(table.attrs[f"{name}_kind"]))]
        else:
            levels = _levels(group, "axis1")
            blocks = range(group.attrs["nblocks"])
            heads = [h for i in blocks for h in zip(*_levels(group, f"block{i}_items"), strict=True)]
            names = [f"block{i}_values" for i in blocks]
            if any(group[name].dtype.kind not in "iuf" for name in names):
                raise ValueError("its values are pickled, and posepick never unpickles (use its CSV)")
        others = len(file) > 1
    check_size(0, len(heads))
    columns = pose_columns([tuple(map(_text, head)) if isinstance(head, tuple) else () for head in heads])
    rows = _rows(levels)

    def values() -> Iterator[np.ndarray]:
        step = block_rows(len(heads))
        with checking(path), h5py.File(path, "r") as file:
            for start in range(0, len(rows), step):
                some = slice(start, start + step)
                stored = file[key]["table"][some] if appendable else None
                parts = [file[key][name][some] if stored is None else stored[name] for name in names]
                yield np.column_stack(parts)[:, list(columns)].astype(float, copy=False)

    return Table(list(columns.values()), rows, values, len(levels) > 1, others or len(columns) < len(heads))
