"""Measure the reference of the effort saving: python -m benchmarks.accuracy.reference [SET...]

It takes posepick 0.1.0 out of git, and has it train on random whole frames of each set. The rows of those
sets in src/posepick/bench/reference.csv are rewritten. Finished steps are cached, so it resumes.
"""

import json
import os
import subprocess
import sys

from benchmarks.common import OUT, PARTLY_LABELLED, SHARED, load_set, replace_rows, source_of
from posepick.bench.labeller import scratch_clicks
from posepick.bench.reference import TABLE, labels_digest

COMMIT = "3037d55"
SETS = ("campus", "horse", "hands", "treadmill", "actions", "openfield", "lips", "flies", "sports")
OPTIONS = "--strategies random --whole-frames --budgets 10,20,40,80,160,320 --seeds 3 --json"
RESULTS = OUT / "reference"


def measured(name):
    """The runs of the released `posepick bench SET OPTIONS`."""
    if not (path := RESULTS / f"{name}.json").exists():
        RESULTS.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "posepick", "bench", SHARED / "data" / name, *OPTIONS.split()]
        command += ["--partial"] if name in PARTLY_LABELLED else []
        environment = os.environ | {"PYTHONPATH": str(source_of(COMMIT)), "OMP_NUM_THREADS": "1"}
        path.write_bytes(subprocess.check_output(command, cwd=RESULTS, env=environment))
    return json.loads(path.read_bytes())["runs"]


def rows_of(name):
    data, runs = load_set(name), measured(name)
    known = {"set": name, "digest": labels_digest(data.folder), "partial": int(name in PARTLY_LABELLED)}
    for run in runs:
        rounds = [each for each in runs if each["seed"] == run["seed"] and each["labels"] <= run["labels"]]
        labels = data.labels([index for each in rounds for index in each["picks"]], crops=True)
        assert len(labels) == run["subjects"], "The release numbers this set's frames in another order."
        counts = {column: run[column] for column in ("seed", "labels", "subjects")}
        scores = {column: f"{run[column]:.5f}" for column in ("error", "ap", "pck", "recall")}
        yield known | counts | {"clicks": scratch_clicks(labels, run["labels"])} | scores


def main(names):
    if set(names) - set(SETS):
        sys.exit(f"{__doc__}\nSets: {', '.join(SETS)}")
    for name in names or SETS:
        replace_rows(TABLE, name, rows_of(name))


if __name__ == "__main__":
    main(sys.argv[1:])
