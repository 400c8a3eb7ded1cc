"""What the benchmarks share: where things are, the sets, and Markdown tables.

Run a benchmark from the repository's root, as in `python -m benchmarks.accuracy.effort`.
This module imports nothing heavy, since a child process's peak memory starts at its parent's.
"""

import csv
import os
import re
import subprocess
import tarfile
import time
from io import BytesIO
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = Path(os.environ.get("POSEPICK_SHARED", ROOT.parent / "shared")).resolve()
REPORTS, OUT = ROOT / "benchmarks" / "reports", ROOT / "benchmarks" / "out"
PARTLY_LABELLED = ("campus", "actions", "sports")


def load_set(name):
    from posepick.bench.datasets import load_dataset

    return load_dataset(SHARED / "data" / name, complete=name not in PARTLY_LABELLED)


def source_of(commit):
    """The folder to put on PYTHONPATH to run posepick as it was at a commit."""
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(OUT / "commits" / commit, filter="data")
    return OUT / "commits" / commit / "src"


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def replace_rows(path, name, rows):
    """Put `rows` in the place of one set's, in a CSV table of runs."""
    rows = [*rows, *(each for each in read_rows(path) if each["set"] != name)]
    write_rows(path, sorted(rows, key=lambda each: each["set"]))


def write_rows(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


class Runs:
    """A CSV table of finished runs, to which several processes may add."""

    def __init__(self, path):
        self._path = path

    def matching(self, key):
        wanted = {name: str(value) for name, value in key.items()}
        rows = read_rows(self._path) if self._path.exists() else []
        return [each for each in rows if wanted.items() <= each.items()]

    def add(self, rows):
        from filelock import FileLock

        from posepick.core.files import replacing

        OUT.mkdir(exist_ok=True)
        with FileLock(OUT / f"{self._path.stem}.lock"), replacing(self._path) as scratch:
            write_rows(scratch, [*self.matching({}), *rows])
        for each in rows:
            print(*each.values(), f"({time.process_time():.0f} s)", flush=True)


def correction_clicks(data, model, indices, crops):
    """What the simulated labeller would spend on the model's pre-labels of these frames."""
    from posepick.bench.effort_saving import MOST_TOLERANCE, tolerance_of
    from posepick.bench.labeller import Labeller
    from posepick.bench.reference import stored_reference

    reference = stored_reference(data.folder)
    labeller = Labeller(tolerance_of(reference.runs) if reference else MOST_TOLERANCE, data.median_size)
    prelabels = model.prelabel(data.pictures(indices, crops))
    return sum(
        labeller.correct(data.labels([index], crops), prelabels.at(i))[1] for i, index in enumerate(indices)
    )


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def table(titles, rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, ["---"] * len(titles), *rows))


def fill(name, text, page=REPORTS / "strategies.md"):
    """Replace what stands between the two comments that bear this name."""
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    filled, count = pattern.subn(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text())
    assert count == 1, f"{page} has no place for {name}"
    page.write_text(filled)


def ranged(values, form, change=float):
    """A statistic on all seeds and on each of the jackknife's subsets, with its 95% interval."""
    from posepick.bench.summary import jackknife

    low, high = jackknife(list(values))
    return f"{change(values[0]):{form}} ({change(low):{form}} to {change(high):{form}})"


def over_seeds(values, form=".3f", change=float):
    """The mean of a figure for each seed, with its 95% interval if there are several."""
    import numpy as np

    values = np.array(values, float)
    if len(values) == 1:
        return f"{change(values[0]):{form}}"
    return ranged([values.mean(), *(np.delete(values, i).mean() for i in range(len(values)))], form, change)
