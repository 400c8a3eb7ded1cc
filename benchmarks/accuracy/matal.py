"""MATAL against its baselines, with the built-in model.

python -m benchmarks.accuracy.matal run SET SEED...    replay hands, treadmill, actions or kinect
python -m benchmarks.accuracy.matal settings SEED...   team sizes and splits, on treadmill
python -m benchmarks.accuracy.matal figures            the supplement's figures 4 and 5, on kinect
python -m benchmarks.accuracy.matal report             the tables of benchmarks/reports/matal.md

Each run is added to benchmarks/reports/matal.csv, and one that is there is not made again.
"""

import sys
from typing import NamedTuple

import numpy as np

from benchmarks.common import REPORTS, Runs, correction_clicks, fill, load_set, ranged, table
from posepick.bench.replay import Replay, Trace
from posepick.bench.summary import cost_to_reach, seed_subsets
from posepick.render.plots import plot_picks

RUNS, PAGE = Runs(REPORTS / "matal.csv"), REPORTS / "matal.md"
SETS = ("hands", "treadmill", "actions", "kinect")
POOL, TEST = 600, 150


class Study(NamedTuple):
    strategies: tuple[str, ...]
    """Each picks one batch. `random` goes on, for a curve to read the others' savings from."""
    schedule: tuple[int, ...]
    pool: int = POOL


BASELINES = Study(("matal", "matal-untrained", "matal-single", "auto"), (100, 140, 200))
SETTINGS = Study(
    (
        *(f"matal:agents={agents}" for agents in (20, 40, 60)),
        *(f"matal:agents=40:split={split}" for split in ("2:7:1", "4:4:2")),
    ),
    (300, 360, 450),
    pool=1100,
)
"""Sixty agents need 300 labels to train on. In seeds 6 and 9 too few of the 300 are of use."""


def replayed(name, study, seeds):
    data = load_set(name).thinned(study.pool, TEST)
    replay = Replay(data, crops=True)
    for seed in seeds:
        for strategy in ("random", *study.strategies):
            key = {"set": name, "first": study.schedule[0], "strategy": strategy, "seed": seed}
            if RUNS.matching(key):
                continue
            rows, labelled = [], ()
            for run in replay.run(strategy, seed, study.schedule[: None if strategy == "random" else 2]):
                if run.stand_in:
                    sys.exit(f"{strategy} fell back to another strategy on {name}")
                errors = {"error": f"{run.error:.5f}", "mm": f"{run.error_3d:.2f}" if run.error_3d else ""}
                clicks = (
                    correction_clicks(data, replay.model(seed, labelled), run.picks, True) if labelled else ""
                )
                rows.append(key | {"labels": run.labels} | errors | {"clicks": clicks})
                labelled = tuple(sorted([*labelled, *run.picks]))
            RUNS.add(rows)


def figures():
    """Figure 4 has the same test frames as each strategy's models see them. Figure 5 has MATAL's picks."""
    data = load_set("kinect").thinned(POOL, TEST)
    replay, shown = Replay(data, crops=True), data.test[:: TEST // 3]
    truth, columns = data.labels(shown, crops=True), {}
    for strategy in ("random", "matal-single", "matal"):
        labelled, trace = [], Trace()
        for run in replay.run(strategy, 0, BASELINES.schedule, trace):
            labelled += run.picks
            found = replay.model(0, tuple(sorted(labelled))).predict(data.pictures(shown, crops=True))
            title = f"{strategy}, {run.labels}" if len(run.picks) < len(labelled) else f"{run.labels} labels"
            columns[title] = [(truth.at(i).xy, found.at(i).xy) for i in range(len(shown))]
    plot_picks(
        columns, data.skeleton.edges, "Test frames of kinect", REPORTS / "matal-progress.png", "predicted"
    )
    plot_picks(trace.poses, data.skeleton.edges, "MATAL's first picks on kinect", REPORTS / "matal-picks.png")


def measured(name, study, strategy, column=None):
    """(seeds, budgets) for the seeds that have finished. The default is the error, in 3D on depth."""
    column, key = column or ("mm" if name == "kinect" else "error"), {"set": name, "first": study.schedule[0]}
    seeds = sorted({int(row["seed"]) for row in RUNS.matching(key | {"strategy": study.strategies[-1]})})
    runs = [RUNS.matching(key | {"strategy": strategy, "seed": seed}) for seed in seeds]
    return np.array([[float(row[column] or 0) for row in rows] for rows in runs])


class Curve(NamedTuple):
    """A figure for each budget, after an axis of seeds until they are averaged."""

    errors: np.ndarray
    clicks: np.ndarray

    @classmethod
    def of(cls, name, study, strategy):
        return cls(measured(name, study, strategy), measured(name, study, strategy, "clicks"))

    def mean(self, seeds):
        return Curve(self.errors[seeds].mean(axis=0), self.clicks[seeds].mean(axis=0))

    def for_its_clicks(self, random):
        """The error, over that of as many random labels as cost the same clicks."""
        return self.errors[1] / np.interp(self.clicks[1], random.clicks.cumsum(), random.errors)


def compared(names, study, strategy, other):
    first, batch = study.schedule[0], study.schedule[1] - study.schedule[0]
    most = (study.schedule[-1] - first) / batch
    sets = [[Curve.of(name, study, each) for each in (strategy, other, "random")] for name in names]
    count = min(len(curve.errors) for curves in sets for curve in curves)

    def statistics(ours, theirs, random):
        needed = cost_to_reach(ours.errors[1], np.array(study.schedule), random.errors)[0] - first
        return (
            1 - ours.errors[1] / theirs.errors[1],
            np.log(max(needed / batch, 1 / most)),
            ours.clicks[1] / theirs.clicks[1] - 1,
            1 - ours.for_its_clicks(random) / theirs.for_its_clicks(random),
        )

    def over_sets(seeds):
        return np.mean([statistics(*(curve.mean(seeds) for curve in curves)) for curves in sets], axis=0)

    cuts, logs, clicks, net = np.transpose([over_sets(seeds) for seeds in seed_subsets(count)])
    saving = (
        ranged(logs, ".0%", lambda log: 1 - np.exp(-log).clip(1 / most, most)) if other == "random" else ""
    )
    return str(count), ranged(cuts, ".1%"), saving, ranged(clicks, "+.0%"), ranged(net, ".1%")


def comparison(groups, study, pairs):
    """A row for each group of sets and pair of strategies that has at least two seeds."""
    rows = [
        [title, *(f"`{strategy}`" for strategy in pair), *compared(names, study, *pair)]
        for title, names in groups.items()
        for pair in pairs
        if all(len(measured(name, study, strategy)) > 1 for name in names for strategy in pair)
    ]
    titles = "Set", "Strategy", "Against", "Seeds", "Less error", "Fewer added labels", "Clicks"
    return table((*titles, "Less error for the clicks"), rows) if rows else "This has not been measured."


def report():
    groups = {"**All four**": SETS, "**The design sets**": SETS[:3]} | {f"`{name}`": [name] for name in SETS}
    pairs = [("matal", other) for other in ("random", *BASELINES.strategies[1:])]
    fill("baselines", comparison(groups, BASELINES, [*pairs, ("auto", "random")]), PAGE)
    pairs = [(setting, "random") for setting in SETTINGS.strategies]
    fill("settings", comparison({"`treadmill`": ["treadmill"]}, SETTINGS, pairs), PAGE)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["run", name, *seeds] if name in SETS:
            replayed(name, BASELINES, map(int, seeds))
        case ["settings", *seeds]:
            replayed("treadmill", SETTINGS, map(int, seeds))
        case ["figures"]:
            figures()
        case ["report"]:
            report()
        case _:
            sys.exit(__doc__)
