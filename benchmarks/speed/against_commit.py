"""Today's commands beside another commit's: python -m benchmarks.speed.against_commit COMMIT [JOB...]

A job is a few commands in a new folder. Both sides take turns, on one thread. Each figure is the least
processor time and peak memory of the repeats, which other work on the machine disturbs least.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import ROOT, SHARED, header, row, source_of
from benchmarks.speed.archive import make_inputs, videos_of
from benchmarks.speed.timing import POSEPICK, apart, measure

FLIES = SHARED / "predictions/fly-pair/centered_pair_low_quality.mp4"
HORSE = SHARED / "data/horse"
HOURS = videos_of(2, 1)
BENCH = ["bench", HORSE, "--budgets", "5,10", "--seeds", 1, "--pool", 100, "--test", 30]
JOBS = {  # Repeats, and the commands.
    "videos": (
        4,
        {
            "--help": ["--help"],
            "pick, DeepLabCut": ["pick", SHARED / "predictions/openfield/m3v1mp4.mp4", "-p", "a"],
            "pick, SLEAP": ["pick", FLIES, "-p", "b"],
            "pick, no predictions": ["pick", SHARED / "data/campus/camera0.mp4", "-p", "c"],
            "status": ["status", "-p", "a"],
            "export the queue": ["export", "deeplabcut", "out", "-p", "a"],
        },
    ),
    "hours": (
        3,
        {
            "first pick, 2 hours": ["pick", *HOURS, "-n", 50],
            "second pick": ["pick", "-n", 50],
            "export predictions": ["export", "deeplabcut", "out", "--what", "predictions"],
        },
    ),
    "labels": (
        3,
        {
            "import labels": ["import", HORSE / "labels.json"],
            "export SLEAP": ["export", "sleap", "out.slp"],
            "export SLEAP again": ["export", "sleap", "out.slp"],
            "export CSV": ["export", "csv", "out.csv"],
            "import CSV": ["import", "out.csv"],
        },
    ),
    "model": (
        1,
        {
            "demo": ["demo", "."],
            "pick with a model": ["pick", "-p", "project"],
            "predict": ["predict", "-p", "project"],
        },
    ),
    "bench": (1, {"bench": BENCH}),
}


def once(source, commands):
    with tempfile.TemporaryDirectory() as folder:
        env = {
            "PYTHONPATH": str(source),
            "POSEPICK_CACHE": str(Path(folder, "cache")),
            "OMP_NUM_THREADS": "1",
        }
        return {name: measure(*POSEPICK, *words, cwd=folder, env=env)[0] for name, words in commands.items()}


def main(commit, names):
    sources = source_of(commit), ROOT / "src"
    header("Command", f"CPU s at {commit}", "Today", "Ratio", f"MB at {commit}", "Today", "Ratio")
    for job in names or JOBS:
        repeats, commands = JOBS[job]
        if job == "hours":
            apart(make_inputs, len(HOURS), 1)
        turns = [[once(source, commands) for source in sources] for _ in range(repeats)]
        for name in commands:
            cells = []
            for column, form in (("cpu", ".2f"), ("mb", ".0f")):
                then, now = (min(run[name][column] for run in side) for side in zip(*turns, strict=True))
                cells += [f"{then:{form}}", f"{now:{form}}", f"{now / then:.2f}"]
            row(name, *cells)


if __name__ == "__main__":
    if len(sys.argv) < 2 or set(sys.argv[2:]) - set(JOBS):
        sys.exit(f"{__doc__}\nJobs: {', '.join(JOBS)}")
    main(sys.argv[1], sys.argv[2:])
