"""Editing an HDF5 file on a disk that may fill up. After a failed write, HDF5 can crash the process."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class _Forgiving(io.FileIO):
    """From the first write that fails, it holds what is written in memory, so that HDF5 can finish."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "r+")
        self.failure: OSError | None = None
        self._held: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self.failure:
            raise self.failure

    def write(self, data: Any) -> int:
        start, content, done = self.tell(), bytes(data), 0
        try:
            while self.failure is None and done < len(content):
                done += super().write(content[done:])
        except OSError as error:
            self.failure = error
        if self.failure:
            self._held.append((start, content))
            self.seek(start + len(content))
        return len(content)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer).cast("B")
        count = super().readinto(view) or 0
        for at, content in self._held:
            low, high = max(at, start), min(at + len(content), start + len(view))
            if low < high:
                view[low - start : high - start] = content[low - at : high - at]
        return len(view) if self.failure else count

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return size or 0


@contextmanager
def editing(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """The open h5py file, which is made if need be. A failed write is raised once it is closed.

    The function that comes with it raises that at once, so that a long job does not fill the memory.
    """
    import h5py

    mode = "r+" if path.exists() else "w"
    path.touch()
    with _Forgiving(path) as raw:
        with h5py.File(raw, mode) as file:
            yield file, raw.check
        raw.check()
