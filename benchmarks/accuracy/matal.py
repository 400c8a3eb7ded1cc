"""MATAL against its baselines, with the built-in model.

python -m benchmarks.accuracy.matal run SET SEED...    replay hands, treadmill, actions or kinect
python -m benchmarks.accuracy.matal settings SEED...   team sizes and splits, on actions
python -m benchmarks.accuracy.matal report             the tables of benchmarks/reports/matal.md

Each run is added to benchmarks/reports/matal.csv, and one that is there is not made again. Seed 0 also
draws the supplement's figures 4 and 5.
"""

import sys

import numpy as np

from benchmarks.common import OUT, REPORTS, Runs, correction_clicks, fill, load_set, ranged, table
from posepick.bench.replay import Replay, Trace
from posepick.bench.summary import cost_to_reach, seed_subsets
from posepick.render.plots import plot_picks

RUNS, PAGE = Runs(REPORTS / "matal.csv"), REPORTS / "matal.md"
SETS = ("hands", "treadmill", "actions", "kinect")
STRATEGIES = ("random", "matal", "matal-untrained", "matal-single", "auto")
SCHEDULE = (100, 140, 200)
SETTINGS = (
    "random",
    *(f"matal:agents={agents}" for agents in (20, 40, 60)),
    *(f"matal:agents=40:split={split}" for split in ("2:7:1", "4:4:2")),
)
SETTINGS_SCHEDULE = (300, 420, 540)
"""Sixty agents need 300 labels to train on."""
CLAMP = 4


def replayed(name, strategies, schedule, seeds, pool):
    data = load_set(name).thinned(pool, 150)
    replay = Replay(data, crops=True)
    for seed in seeds:
        for strategy in strategies:
            key = {"set": name, "first": schedule[0], "strategy": strategy, "seed": seed}
            if RUNS.matching(key):
                continue
            rows, labelled, trace = [], (), Trace()
            for run in replay.run(strategy, seed, schedule, trace):
                if run.stand_in:
                    sys.exit(f"{strategy} fell back to another strategy on {name}")
                errors = {"error": f"{run.error:.5f}", "mm": f"{run.error_3d:.2f}" if run.error_3d else ""}
                clicks = (
                    correction_clicks(data, replay.model(seed, labelled), run.picks, True) if labelled else 0
                )
                rows.append(key | {"labels": run.labels} | errors | {"clicks": clicks})
                labelled = tuple(sorted([*labelled, *run.picks]))
            RUNS.add(rows)
            if (strategy, seed) == ("matal", 0):
                title = f"MATAL's first picks on {name}"
                plot_picks(trace.poses, data.skeleton.edges, title, OUT / f"matal-picks-{name}.png")
                draw_progress(data, replay, schedule)


def draw_progress(data, replay, schedule):
    """Figure 4: the same test frames as each strategy's model sees them, round by round."""
    shown = data.test[:: len(data.test) // 4][:4]
    truth, columns = data.labels(shown, crops=True), {}
    for strategy in ("random", "matal-single", "matal"):
        labelled = []
        for run in replay.run(strategy, 0, schedule):
            labelled += run.picks
            found = replay.model(0, tuple(sorted(labelled))).predict(data.pictures(shown, crops=True))
            columns[f"{strategy}, {run.labels}"] = [
                (truth.at(i).xy, found.at(i).xy) for i in range(len(shown))
            ]
    name = data.folder.name
    plot_picks(columns, data.skeleton.edges, f"Test frames of {name}", OUT / f"matal-progress-{name}.png")


def errors_of(name, strategy, schedule):
    """(seeds, budgets), for the seeds from 0 up that have run. On depth they are in 3D."""
    found = {}
    for row in RUNS.matching({"set": name, "first": schedule[0], "strategy": strategy}):
        found.setdefault(int(row["seed"]), []).append(float(row["mm" if name == "kinect" else "error"]))
    return np.array([found[seed] for seed in range(len(found))])


def log_saving(ours, theirs, schedule):
    """Random's added labels over ours for the same error, as a mean log over the budgets.

    At each budget the better curve is read where it reaches the worse one's error, so none is extrapolated.
    """
    logs = []
    for at in range(1, len(schedule)):
        sign, better, worse = (1, ours, theirs) if ours[at] <= theirs[at] else (-1, theirs, ours)
        needed = cost_to_reach(worse[at], schedule, better)[0] - schedule[0]
        logs.append(-sign * np.log(max(needed / (schedule[at] - schedule[0]), 1 / CLAMP)))
    return float(np.mean(logs))


def compared(pairs, schedule):
    """The cut in error and in added labels, over some sets, with runs paired by seed."""
    cuts, savings = [], []
    count = min(len(errors) for pair in pairs for errors in pair)
    for seeds in seed_subsets(count):
        means = [(ours[seeds].mean(axis=0), theirs[seeds].mean(axis=0)) for ours, theirs in pairs]
        cuts.append(np.mean([1 - ours[1:] / theirs[1:] for ours, theirs in means]))
        savings.append(np.mean([log_saving(*pair, np.array(schedule)) for pair in means]))
    return str(count), ranged(cuts, ".1%"), ranged(savings, ".0%", lambda log: 1 - np.exp(-log))


def comparison(groups, pairs, schedule):
    """A row for each group of sets and pair of strategies that has at least two seeds."""
    rows = []
    for title, names in groups.items():
        for pair in pairs:
            errors = [[errors_of(name, strategy, schedule) for strategy in pair] for name in names]
            if min(len(side) for both in errors for side in both) > 1:
                rows.append([title, *(f"`{strategy}`" for strategy in pair), *compared(errors, schedule)])
    return table(("Set", "Strategy", "Against", "Seeds", "Less error", "Fewer added labels"), rows)


def report():
    groups = {f"`{name}`": [name] for name in SETS} | {"**All four**": SETS}
    pairs = [("matal", other) for other in STRATEGIES if other != "matal"]
    fill("baselines", comparison(groups, pairs, SCHEDULE), PAGE)
    pairs = [(setting, "random") for setting in SETTINGS[1:]]
    if RUNS.matching({"first": SETTINGS_SCHEDULE[0]}):
        fill("settings", comparison({"`actions`": ["actions"]}, pairs, SETTINGS_SCHEDULE), PAGE)


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    match sys.argv[1:]:
        case ["run", name, *seeds] if name in SETS:
            replayed(name, STRATEGIES, SCHEDULE, map(int, seeds), pool=600)
        case ["settings", *seeds]:
            replayed("actions", SETTINGS, SETTINGS_SCHEDULE, map(int, seeds), pool=1600)
        case ["report"]:
            report()
        case _:
            sys.exit(__doc__)
