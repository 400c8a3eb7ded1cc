"""The records, frames and files that a reader could not use, while it used the rest."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.model import PoseFile
from posepick.formats.probe import checking

MOST_NAMED = 10


class LeftOut:
    """Gathers the faults in the parts of `path`. `noun` is what a fault costs, such as "frame"."""

    def __init__(self, path: Path, noun: str) -> None:
        self._path, self._noun = path, noun
        self._causes: list[str] = []
        self.count = 0

    @contextmanager
    def attempt(self, part: str, file: Path | None = None) -> Iterator[None]:
        """Record a fault inside the block against a part of the file, or of `file`, and carry on."""
        try:
            with checking(file or self._path, part):
                yield
        except PosepickError as error:
            self.count += 1
            cause = str(error)
            if file is None and f"cannot read {part}" not in cause:
                cause = cause.replace(f"{self._path}: ", f"{self._path}: {part}: ", 1)
            if len(self._causes) < MOST_NAMED:
                self._causes.append(cause)

    def sound(self, files: Iterable[Path], check: Callable[[Path], object]) -> list[Path]:
        """The files that pass `check`. If none does, their faults are raised."""
        kept = []
        for file in files:
            with self.attempt("it", file):
                check(file)
                kept.append(file)
        self.require(bool(kept))
        return kept

    def require(self, anything_left: bool) -> None:
        if self.count and not anything_left:
            raise PosepickError(self._causes[0])

    def onto(self, file: PoseFile) -> PoseFile:
        told = [f"{cause} That {self._noun} was left out." for cause in self._causes]
        if more := self.count - len(self._causes):
            told.append(f"{self._path}: {more:,} more with faults were left out.")
        return replace(file, notes=(*file.notes, *told), problems=(*file.problems, *told))
