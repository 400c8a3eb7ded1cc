"""What runs jobs, and the plain way to: one after another in this process."""

from collections.abc import Callable, Generator, Iterable
from functools import partial
from pathlib import Path
from typing import TypeVar

from posepick.core.errors import PosepickError

J = TypeVar("J")
T = TypeVar("T")
Results = Generator[tuple[J, Callable[[], T]], None, None]


class Executor:
    def map(self, work: Callable[[J], T], jobs: Iterable[J]) -> Results[J, T]:
        """Each job in order, with a function that gives `work(job)` or raises its error.

        Both are pickled, so they should hold paths and not data. `work` lives on from job to job, and may
        keep what it has loaded. A job may run twice, so it must change nothing. Only a few jobs are
        taken ahead, and closing the generator stops those.
        """
        for job in jobs:
            yield job, partial(work, job)


HERE = Executor()


def require_visible(path: Path) -> None:
    """For a job to call on what the coordinator has already found."""
    if not path.exists():
        raise PosepickError(
            f"{path} is not there. Every worker must be able to read it at this same path: "
            "put it on a disk that they share."
        )
