"""Time the built-in model: python -m benchmarks.speed.model_speed quick|thorough [SET...]

Each quick job runs twice: with an empty cache, and then with its features cached. Use a quiet machine.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.accuracy.model import drawn, labelled_set
from benchmarks.common import row
from posepick import models
from posepick.bench.datasets import Dataset

BUDGETS = (10, 20, 40, 80)
POOL = 600


def fit_80(data: Dataset, model: models.Model, crops: bool) -> None:
    model.fit(data.examples(drawn(data, 80, 0), crops))


def replay(data: Dataset, model: models.Model) -> None:
    """The model's work in one benchmark run: fit and test at each budget, and predict the pool between."""
    for labels in BUDGETS:
        model.fit(data.examples(drawn(data, labels, 0), True))
        model.predict(data.pictures(data.test, True))
        if labels != BUDGETS[-1]:
            model.predict(data.pictures(data.thinned(POOL).pool, True))


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def quick(names: list[str]) -> None:
    row("Set", "Fit 80, crops", "Fit 80, whole frames", "Benchmark run")
    for name in names or ["campus", "flies"]:
        data = labelled_set(name)
        cells = []
        for job in (partial(fit_80, crops=True), replay, partial(fit_80, crops=False)):
            with tempfile.TemporaryDirectory() as cache:
                model = models.create(data.skeleton, cache_dir=Path(cache))
                cold, warm = (seconds(partial(job, data, model)) for _ in range(2))
            cells.append(f"{warm:.1f} s ({cold:.0f} s cold)")
        row(name, cells[0], cells[2], cells[1])


def thorough(names: list[str]) -> None:
    row("Set", "Thorough fit of 80, crops")
    for name in names or ["hands"]:
        data = labelled_set(name)
        with tempfile.TemporaryDirectory() as cache:
            model = models.create(data.skeleton, cache_dir=Path(cache))
            fit = partial(model.fit, data.examples(drawn(data, 80, 0), True), effort="thorough")
            row(name, f"{seconds(fit):.0f} s cold")


if __name__ == "__main__":
    tables = {"quick": quick, "thorough": thorough}
    if len(sys.argv) < 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]](sys.argv[2:])
