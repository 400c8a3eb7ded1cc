"""What every step tells its caller besides its result."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from posepick.core.errors import PosepickError, UsageError

PathLike = str | os.PathLike[str]


def paths_of(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


@dataclass(kw_only=True)
class Outcome:
    notes: list[str] = field(default_factory=list)
    """What the user should hear of."""
    problems: list[str] = field(default_factory=list)
    """Inputs that could not be used, while the rest were. A command that has any exits with status 1."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def problem(self, text: str) -> None:
        if text not in self.problems:
            self.problems.append(text)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Record a failure inside the block as a problem, and carry on."""
        try:
            yield
        except UsageError:
            raise
        except PosepickError as error:
            self.problem(str(error))

    def fail(self, otherwise: str) -> PosepickError:
        """The error for a step that could do nothing at all."""
        return PosepickError("\n".join(self.problems) or otherwise)
