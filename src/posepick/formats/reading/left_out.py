"""The records, frames and files that a reader could not use, while it used the rest."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from posepick.core.errors import PosepickError
from posepick.formats.model import PoseFile
from posepick.formats.probe import DAMAGE, checking

Part = TypeVar("Part")
Result = TypeVar("Result")
MOST_NAMED = 10
_HOPELESS = 1_000
"""With this many more faulty parts than sound ones, the rest are not looked at."""
_BLOCK = 50


def batches(parts: Iterable[Part], size: int) -> Iterator[list[Part]]:
    rest = iter(parts)
    while batch := list(islice(rest, size)):
        yield batch


def readable(parts: Iterable[Part], read: Callable[[Part], Result]) -> Iterator[Result]:
    """What `read` makes of each part that has no fault, for a first look at a file."""
    for part in parts:
        with suppress(PosepickError, KeyError, ValueError):
            yield read(part)


class LeftOut:
    """Gathers the faults in the parts of `path`. `noun` is what a fault costs, such as "frame"."""

    def __init__(self, path: Path, noun: str) -> None:
        self._path, self.noun = path, noun
        self._causes: list[str] = []
        self.faulty = self.sound = 0
        self.passed_over: Counter[str] = Counter()
        """How many there are of each thing that has no fault, but is no pose."""

    def add(self, cause: str) -> None:
        self.faulty += 1
        if len(self._causes) < MOST_NAMED:
            self._causes.append(cause)

    @contextmanager
    def attempt(self, part: str | Path) -> Iterator[None]:
        """Record a fault inside the block against a part of the file, or a file of its own, and carry on."""
        try:
            with checking(part) if isinstance(part, Path) else checking(self._path, part):
                yield
        except PosepickError as error:
            if isinstance(error.__cause__, MemoryError):  # That is no part's fault.
                raise
            cause = str(error)
            if isinstance(part, str) and f"cannot read {part}" not in cause:
                cause = cause.replace(f"{self._path}: ", f"{self._path}: {part}: ", 1)
            self.add(cause)
            if self.faulty > self.sound + _HOPELESS:
                self.check()
        else:
            self.sound += 1

    def using(
        self,
        parts: Sequence[Part],
        use: Callable[[Sequence[Part]], Result],
        name: Callable[[Part], str | Path],
    ) -> tuple[Sequence[Part], Result]:
        """The parts that `use` can take, and what it makes of them. They are tried singly if it fails."""
        with suppress(PosepickError, *DAMAGE):
            result = use(parts)
            self.sound += len(parts)
            return parts, result
        kept: list[Part] = []
        if len(parts) > _BLOCK:
            for block in batches(parts, _BLOCK):
                kept += self.using(block, use, name)[0]
        else:
            for part in parts:
                with self.attempt(name(part)):
                    use([part])
                    kept.append(part)
        return kept, use(kept)

    def check(self) -> None:
        """Refuse a file in which most parts are faulty: it is misunderstood, and the rest may be so too."""
        if self.faulty > self.sound:
            others = f" That is the first of {self.faulty:,} faults, so nothing was read."
            raise PosepickError(self._causes[0] + (others if self.faulty > 1 else ""))

    def onto(self, file: PoseFile) -> PoseFile:
        self.check()
        told = [f"{cause} That {self.noun} was left out." for cause in self._causes]
        if more := self.faulty - len(self._causes):
            told.append(f"{self._path}: {more:,} more with faults were left out.")
        passed = [f"{self._path}: passed over {what} ({n:,})." for what, n in self.passed_over.items() if n]
        return replace(file, notes=(*file.notes, *passed, *told), problems=(*file.problems, *told))
