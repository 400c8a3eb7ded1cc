"""MATAL against its baselines, with the built-in model.

python -m benchmarks.accuracy.matal run SET [SEED...] [STRATEGY...]    replay one set; it resumes
python -m benchmarks.accuracy.matal report                             tables and pictures so far

SET is hands, treadmill, actions or depth, which render_depth.py makes. The data is found through
POSEPICK_SHARED (default ../shared).
"""

import json
import sys
import time
from dataclasses import asdict
from pathlib import Path

import numpy as np

from benchmarks.common import OUT, SHARED, header, ranged, row
from posepick.bench.datasets import Dataset, load_dataset
from posepick.bench.replay import Replay, Trace
from posepick.bench.summary import cost_to_reach, seed_subsets
from posepick.render.plots import plot_picks

RESULTS = OUT / "matal"
SETS = {name: SHARED / "data" / name for name in ("hands", "treadmill", "actions")}
SETS["depth"] = OUT / "depth" / "nyu-1"
SCHEDULE = np.array([100, 140, 200, 280])
BORROWED = "borrowed"
"""A team that was trained on another set."""
ROWS = ("random", "matal", "matal-untrained", "matal-single", "coreset", BORROWED, "auto")
CLAMP = 4


def mean_of(values, form: str) -> str:
    return ranged([np.mean(np.asarray(values)[seeds]) for seeds in seed_subsets(len(values))], form)


def load(name: str, pool: int = 600, test: int = 150) -> Dataset:
    return load_dataset(SETS[name], complete=name != "actions").thinned(pool, test)


def replay_of(data: Dataset) -> Replay:
    return Replay(data, crops=True)


def lent_team(name: str, seed: int) -> Path:
    """The team that `matal` has on another design set after 100 labels."""
    lender = "treadmill" if name == "hands" else "hands"
    trace = Trace()
    replay_of(load(lender)).run("matal", seed, SCHEDULE[:2].tolist(), trace)
    path = RESULTS / f"{lender}-{seed}-for-{name}.npz"
    path.write_bytes(trace.state["matal.npz"])
    return path


def run(name: str, seeds: list[int], rows: list[str]) -> None:
    data = load(name)
    replay = replay_of(data)
    RESULTS.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        for strategy in rows:
            began, trace = time.perf_counter(), Trace()
            spec = f"matal:team={lent_team(name, seed)}" if strategy == BORROWED else strategy
            runs = replay.run(spec, seed, SCHEDULE.tolist(), trace)
            if any(each.stand_in for each in runs):
                sys.exit(f"{strategy} fell back to another strategy on {name}")
            (RESULTS / f"{name}.{strategy}.{seed}.json").write_text(json.dumps(list(map(asdict, runs))))
            if (strategy, seed) == ("matal", 0):
                title = f"MATAL's first picks on {name}"
                plot_picks(trace.poses, data.skeleton.edges, title, RESULTS / f"matal-picks-{name}.png")
            errors = " ".join(f"{each.error:.4f}" for each in runs)
            print(name, seed, strategy, errors, f"{time.perf_counter() - began:.0f} s", flush=True)


def errors_of(name: str, strategy: str) -> np.ndarray:
    """(seeds, budgets), for the seeds from 0 up that have run."""
    found = []
    while (path := RESULTS / f"{name}.{strategy}.{len(found)}.json").exists():
        found.append([each["error"] for each in json.loads(path.read_text())])
    return np.array(found)


def log_saving(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Random's added labels over ours for the same error, as a mean log over the budgets.

    At each budget the better curve is read where it reaches the worse one's error, so none is extrapolated.
    """
    logs = []
    for at in range(1, len(SCHEDULE)):
        sign, better, worse = (1, ours, theirs) if ours[at] <= theirs[at] else (-1, theirs, ours)
        needed = cost_to_reach(worse[at], SCHEDULE, better)[0] - SCHEDULE[0]
        logs.append(-sign * np.log(max(needed / (SCHEDULE[at] - SCHEDULE[0]), 1 / CLAMP)))
    return float(np.mean(logs))


def compared(pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[str, str]:
    """The cut in error and in added labels, over some sets, with runs paired by seed."""
    cuts, savings = [], []
    for seeds in seed_subsets(min(len(errors) for pair in pairs for errors in pair)):
        means = [(ours[seeds].mean(axis=0), theirs[seeds].mean(axis=0)) for ours, theirs in pairs]
        cuts.append(np.mean([1 - ours[1:] / theirs[1:] for ours, theirs in means]))
        savings.append(np.mean([log_saving(*pair) for pair in means]))
    return ranged(cuts, ".1%"), ranged(savings, ".0%", lambda log: 1 - np.exp(-log))


def report() -> None:
    found = {name: {strategy: errors_of(name, strategy) for strategy in ROWS} for name in SETS}
    results = {name: {s: e for s, e in each.items() if len(e) >= 3} for name, each in found.items()}
    results = {name: each for name, each in results.items() if "random" in each}
    measures = "less error than random", "fewer added labels"
    header("set", "strategy", "seeds", *(f"error at {labels}" for labels in SCHEDULE), *measures)
    for name, each in results.items():
        for strategy, errors in each.items():
            against = compared([(errors, each["random"])]) if strategy != "random" else ("", "")
            row(name, strategy, len(errors), *(f"{e:.4f}" for e in errors.mean(axis=0)), *against)
    for ours, theirs in ((ROWS[1:], ["random"]), (["matal"], ROWS[2:5]), (["auto"], ["matal"])):
        header("strategy", "against", "sets", "less error", "fewer added labels")
        for pair in ((a, b) for a in ours for b in theirs):
            if pairs := [
                (each[pair[0]], each[pair[1]]) for each in results.values() if set(pair) <= set(each)
            ]:
                row(*pair, len(pairs), *compared(pairs))
    plot(results)


def plot(results: dict[str, dict[str, np.ndarray]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3 * len(results), 3.6), dpi=100, layout="constrained")
    lines = {}
    for axes, (name, each) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        for strategy, errors in each.items():
            style = (
                {"color": "0.35", "ls": "--"}
                if strategy == "random"
                else {"color": f"C{ROWS.index(strategy) - 1}"}
            )
            (lines[strategy],) = axes.plot(SCHEDULE, errors.mean(axis=0), marker=".", **style)
        axes.set(title=name, xticks=SCHEDULE, xlabel="labelled frames")
        axes.grid(alpha=0.25)
    figure.supylabel("mean test error", fontsize=10)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=len(ROWS), frameon=False)
    figure.savefig(RESULTS / "matal-curves.png")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["run", name, *more] if name in SETS:
            seeds = [int(each) for each in more if each.isdigit()]
            run(name, seeds or [0, 1, 2], [each for each in more if not each.isdigit()] or list(ROWS))
        case ["report"]:
            report()
        case _:
            sys.exit(__doc__)
