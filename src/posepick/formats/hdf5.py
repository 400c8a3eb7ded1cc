"""Opens a user's HDF5 file, once another process has read its structure and lived."""

import atexit
import json
import os
import subprocess
import sys
import threading
from collections.abc import Container
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError

SIGNATURE = b"\x89HDF\r\n\x1a\n"
NUMBERS, TEXTS = "biuf", "SO"
"""NumPy's letters for the kinds of value in an array."""
_MOST_TEXTS = 10_000
_GLANCE = 1000
"""Objects to visit in a file that may be no file of poses at all."""


class DamagedError(PosepickError):
    """The file's own structure is broken, whatever it was meant to hold."""


class _Scout:
    """One process for all files, started when the first is met and again after one has ended it."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None

    def ask(self, **request: object) -> str:
        """The scout's answer; empty if the file ended it."""
        with self._lock:
            said = ""
            try:
                if self._process is None or self._process.poll() is not None:
                    self._start()
                assert self._process and self._process.stdin and self._process.stdout
                print(json.dumps(request), file=self._process.stdin, flush=True)
                said = self._process.stdout.readline().strip()
            finally:
                # After Ctrl-C its answer would be taken for the next file's.
                if not said or said == "damaged":
                    self.stop()
            return said

    def _start(self) -> None:
        self.stop()
        script = Path(__file__).with_name("hdf5_scout.py")
        # It gets our import path, since a notebook or a cluster may have added the folder that h5py is in.
        folders = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path if folder)
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", str(script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            errors="replace",
            cwd=script.parent,  # Windows cannot remove a folder that a process is in.
            env=os.environ | {"PYTHONPATH": folders, "OPENBLAS_NUM_THREADS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        import h5py  # noqa: F401  Both processes load it at the same time.

        assert process.stdout
        if "ready\n" not in iter(process.stdout.readline, ""):
            raise PosepickError(f"{sys.executable} could not run {script}. Install posepick again.")

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


_SCOUT = _Scout()
atexit.register(_SCOUT.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_SCOUT.forget)


@lru_cache(maxsize=65_536)
def _verdict(path: Path, _state: tuple[int, ...], most: int) -> str:
    return _SCOUT.ask(path=str(path), most=most)


def _refuse_unless_sound(path: Path, said: str) -> None:
    if said in ("", "damaged"):
        raise DamagedError(
            f"{path} is damaged: its HDF5 structure is broken. Copy it again, or restore it from a backup."
        )


def check(path: Path, *, whole: bool = True) -> None:
    """Raises DamagedError if reading the file's structure, or without `whole` its top, is not safe."""
    stat = path.stat()
    key = path.absolute(), (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    said = _verdict(*key, _GLANCE)
    if whole and said == "sound so far":
        said = _verdict(*key, 0)
    _refuse_unless_sound(path, said)


def check_row(path: Path, dataset: str, row: int) -> None:
    """The same for one row of a dataset of pictures, which `check` passes over."""
    _refuse_unless_sound(path, _SCOUT.ask(path=str(path.absolute()), dataset=dataset, row=row))


def open_h5(path: Path, *, whole: bool = True) -> Any:
    """An h5py file to read from. Without `whole`, only the objects at its top may be looked at."""
    check(path, whole=whole)
    import h5py

    try:
        return h5py.File(path, "r")
    except OSError as error:
        if "unable to lock" in str(error) or "already open" in str(error):
            raise PosepickError(
                f"{path} is open in another program. Close it there, and try again."
            ) from error
        if error.errno:
            raise
        cause = "is cut off" if "truncated" in str(error) else "is damaged"
        raise DamagedError(f"{path} {cause}. Copy it again, or restore it from a backup.") from error


def array(group: Any, name: str, kinds: str, ranks: Container[int] = (1,)) -> Any:
    """A dataset, once its values, or those of its columns, are of `kinds` and it has one of `ranks`."""
    node = group[name]
    with suppress(AttributeError, TypeError):  # A group, or a type that NumPy does not have.
        types = [node.dtype[column].base for column in node.dtype.names or ()] or [node.dtype]
        if all(each.kind in kinds for each in types) and len(node.shape) in ranks:
            return node
    raise ValueError(f"`{name}` is not the kind of array that the format needs")


def texts(group: Any, name: str) -> list[str]:
    """The names in a dataset, if there is one. An empty list may be saved as an array of numbers."""
    if name not in group or not (stored := array(group, name, NUMBERS + TEXTS, range(3))).size:
        return []
    if stored.size > _MOST_TEXTS or stored.dtype.itemsize > 1 << 12:
        raise ValueError(f"`{name}` is far too large")
    array(group, name, TEXTS, range(3))
    return [bytes(text).decode() for text in np.ravel(stored[()])]


def attribute(node: Any, name: str, default: object = None) -> bytes:
    """An attribute as text, whatever its type, for `int`, `float` or `json.loads` to check."""
    try:
        value = np.ravel(node.attrs[name] if default is None else node.attrs.get(name, default))[0]
    except TypeError as error:
        raise ValueError(f"the attribute `{name}` is damaged") from error
    return value if isinstance(value, bytes) else str(value).encode()


def is_damaged(path: Path) -> bool:
    """Whether a file that starts as HDF5 cannot be opened as one."""
    try:
        with path.open("rb") as file:
            if file.read(len(SIGNATURE)) == SIGNATURE:
                open_h5(path).close()
    except (PosepickError, OSError) as error:
        return isinstance(error, DamagedError)
    return False
