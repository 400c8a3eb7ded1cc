"""Measure the built-in model's accuracy: python benchmarks/model.py crops|frames|thorough|depth [SET...]

Labels are drawn at random from the pool, and the whole test split is scored. Each fit's result is kept under
benchmarks/out/model, so a run resumes; delete that folder after changing the model. The data is found
through POSEPICK_SHARED (default ../shared), and `depth` needs render_depth.py to have run.
"""

import json
import os
import sys
import time
from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import stats

from posepick import models
from posepick.bench.sets import LabelledSet, load_set
from posepick.core.files import replacing

SHARED = Path(os.environ.get("POSEPICK_SHARED", Path(__file__).parents[2] / "shared"))
OUT = Path(__file__).parent / "out"
SETS = ("campus", "horse", "hands", "treadmill", "actions", "flies", "sports")
PARTLY_LABELLED = ("campus", "actions", "sports")
SEEDS = range(3)
Result = dict[str, float]


@lru_cache(maxsize=1)
def labelled_set(name: str) -> LabelledSet:
    return load_set((SHARED / "data" if name in SETS else OUT / "depth") / name, name not in PARTLY_LABELLED)


def drawn(data: LabelledSet, labels: int | None, seed: int) -> np.ndarray:
    """A seed's smaller draws are part of its larger ones. None is the whole pool."""
    return np.sort(np.random.default_rng(seed).permutation(data.pool)[:labels])


def measure(name: str, labels: int | None, seed: int, crops: bool, effort: models.Effort = "quick") -> Result:
    path = OUT / "model" / f"{name}-{'crops' if crops else 'frames'}-{effort}-{labels or 'pool'}-{seed}.json"
    if not path.exists():
        data = labelled_set(name)
        model = models.create(data.skeleton)
        began = time.process_time()
        model.fit(data.examples(drawn(data, labels, seed), crops), seed=seed, effort=effort)
        seconds = time.process_time() - began
        scores = data.evaluate(model.predict(data.pictures(data.test, crops)), data.test, crops)
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(scores.to_dict() | {"seconds": seconds}))
    return json.loads(path.read_text())


def over_seeds(name: str, labels: int, crops: bool) -> list[Result]:
    return [measure(name, labels, seed, crops) for seed in SEEDS]


def spread(results: list[Result], key: str, digits: int = 3) -> str:
    """The mean, with half the width of Student's 95% interval over the seeds."""
    values = [result[key] for result in results]
    if None in values:
        return "-"
    text = f"{np.mean(values):.{digits}f}"
    return (
        text
        if len(values) < 2
        else f"{text} ± {stats.t.ppf(0.975, len(values) - 1) * stats.sem(values):.{digits}f}"
    )


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def crops(names: tuple[str, ...] = SETS) -> None:
    row("Set", "PCK@0.1, 80 labels", "Error, 80", "Error, 160", "Error, whole pool")
    for name in names:
        few, more, pool = (
            over_seeds(name, 80, True),
            over_seeds(name, 160, True),
            [measure(name, None, 0, True)],
        )
        row(name, spread(few, "pck"), *(spread(results, "error", 4) for results in (few, more, pool)))


def frames(names: tuple[str, ...] = ("campus", "horse", "treadmill", "flies")) -> None:
    row("Set", "Recall", "Precision", "PCK@0.1", "PCK@0.1 on crops")
    for name in names:
        whole = over_seeds(name, 80, False)
        cells = [spread(whole, key) for key in ("recall", "precision", "pck")]
        row(name, *cells, spread(over_seeds(name, 80, True), "pck"))


def thorough(names: tuple[str, ...] = ("hands", "treadmill", "horse")) -> None:
    row("Set", "Quick error", "Thorough error", "Cut, %", "CPU seconds")
    for name in names:
        quick = over_seeds(name, 80, True)
        tuned = [measure(name, 80, seed, True, "thorough") for seed in SEEDS]
        cuts = [{"cut": 100 * (1 - b["error"] / a["error"])} for a, b in zip(quick, tuned, strict=True)]
        slowest = max(result["seconds"] for result in tuned)
        row(
            name,
            spread(quick, "error", 4),
            spread(tuned, "error", 4),
            spread(cuts, "cut", 0),
            f"{slowest:.0f}",
        )


def depth(names: tuple[str, ...] = ("nyu-1", "nyu-2")) -> None:
    row("Set", "Crops, 80 labels, mm", "Crops, whole pool, mm", "Whole frames, 80 labels, mm", "Recall")
    for name in names:
        few, pool, whole = (
            over_seeds(name, 80, True),
            [measure(name, None, 0, True)],
            over_seeds(name, 80, False),
        )
        row(
            name, *(spread(results, "error_3d", 1) for results in (few, pool, whole)), spread(whole, "recall")
        )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (crops, frames, thorough, depth)}
    if len(sys.argv) < 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]](*[tuple(sys.argv[2:])] if sys.argv[2:] else [])
