"""One file of stored predictions: an uncompressed .npz of a stretch of frames, read whole or by frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.core.poses import COLUMNS, Poses
from posepick.core.skeleton import Skeleton

_NAMES = ("track_names", "category_names")
Layout = dict[str, tuple[int, tuple[int, ...], bool, np.dtype]]
"""Each array's place in the file, its shape, whether it is in Fortran's order, and its type."""


def write(path: Path, poses: Poses, seen: np.ndarray) -> None:
    """`seen` are the frames that the model looked at."""
    arrays: dict[str, Any] = {name: np.ascontiguousarray(getattr(poses, name)) for name in COLUMNS}
    arrays |= {name: np.array(getattr(poses, name), str) for name in _NAMES}
    with replacing(path) as scratch:
        np.savez(scratch, seen=seen, **arrays)


def read(path: Path, skeleton: Skeleton) -> Poses:
    """All of it, checked against its checksums."""
    with _explained(path), np.load(path) as arrays:
        return _poses(skeleton, arrays, ...)


def read_frames(path: Path, skeleton: Skeleton, frames: np.ndarray) -> Poses:
    """Some frames' poses. The rest stay on the disk."""
    with _explained(path):
        arrays = _mapped(path, (*COLUMNS, *_NAMES))
        return _poses(skeleton, arrays, np.flatnonzero(np.isin(arrays["frame"], frames)))


def read_seen(path: Path) -> np.ndarray:
    with _explained(path):
        return _mapped(path, ("seen",))["seen"].copy()


def _poses(skeleton: Skeleton, arrays: Any, rows: Any) -> Poses:
    columns: dict[str, Any] = {name: arrays[name][rows] for name in COLUMNS}
    columns |= {name: tuple(arrays[name].tolist()) for name in _NAMES}
    return Poses(skeleton, **columns)


def _mapped(path: Path, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    content = np.memmap(path, mode="r")
    return {
        name: np.ndarray(shape, dtype, content, offset, order="F" if fortran else "C")
        for name, (offset, shape, fortran, dtype) in _layout(path, names).items()
    }


@lru_cache(maxsize=4096)
def _layout(path: Path, names: tuple[str, ...]) -> Layout:
    """NumPy maps no array inside an .npz by itself, so it is told where each one lies."""
    layout: Layout = {}
    with path.open("rb") as file, ZipFile(file) as archive:
        for name in names:
            archive.open(f"{name}.npy").close()  # This leaves `file` at the start of the array.
            np.lib.format.read_magic(file)
            header = file.read(2) + file.readline()  # Its length, and then one line.
            layout[name] = file.tell(), *_described(header)
    return layout


@lru_cache(maxsize=256)
def _described(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(BytesIO(header))
    if dtype.hasobject:
        raise ValueError("it holds pickled objects")
    return shape, fortran, dtype


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise PosepickError(
            f"{path} is damaged ({error}). Delete its folder, then import or predict again."
        ) from error
