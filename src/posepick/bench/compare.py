"""`bench`: compare strategies by their replays on a labelled set."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, get_args

from posepick import cluster, models
from posepick.bench.footage import Sees
from posepick.bench.games import Game, Player
from posepick.bench.replay import Trace
from posepick.bench.sets import Dataset
from posepick.bench.summary import Run, Summary, error_table, seed_subsets, summarise
from posepick.core.errors import UsageError
from posepick.core.files import replacing
from posepick.models import Effort
from posepick.render.curves import Curve, plot_curves
from posepick.render.poses import plot_picks
from posepick.strategies import resolve

FIRST_LABELS = 10
RANDOM_REACH = 320
"""Random's curve is followed this far, or to four times the first labels, if a saving needs it."""


@dataclass(frozen=True)
class Benchmark:
    settings: dict[str, Any]
    runs: list[Run]
    reference: list[Run]
    """Random's runs, as far as they were needed to measure the savings."""
    summary: dict[str, Summary]
    files: list[Path]
    notes: list[str]


def benchmark(
    folder: str | os.PathLike[str],
    *,
    strategies: Sequence[str] = ("random", "auto"),
    budgets: Sequence[int] = (10, 20, 40, 80),
    seeds: int = 5,
    first: int | None = None,
    cold: bool = False,
    sees: Sees = "model",
    whole_frames: bool = False,
    partial: bool = False,
    pool: int | None = None,
    test: int | None = None,
    effort: Effort = "quick",
    model: str = models.DEFAULT_MODEL,
    backbone: str = models.DEFAULT_BACKBONE,
    out: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
) -> Benchmark:
    """Compare strategies on a COCO-format folder, and write the result as JSON and a plot into `out`.

    For one seed, all strategies start from the same `first` random labels and train with the same seed.
    In a `cold` start each picks those itself. `sees` limits what the model shows them.
    `pool` and `test` thin the splits. With `partial`, some subjects in view may have no label.
    The replays run on the workers of the Dask `scheduler` at that address, or on so many new `workers`.
    """
    names = list(dict.fromkeys(strategies))
    for name in names:
        resolve(name)
    if (
        not names
        or not budgets
        or min(*budgets, seeds, *(n for n in (first, pool, test) if n is not None)) < 1
    ):
        raise UsageError("Give at least one strategy and one budget, and numbers of 1 or more.")
    if first is not None and first > min(budgets):
        raise UsageError(f"--first {first} is above the budget {min(budgets)}, which includes those labels.")
    if sees not in get_args(Sees):
        raise UsageError(f"--sees must be one of: {', '.join(get_args(Sees))}.")
    (kind := models.kind(model)).require()
    kind.abilities.check(boxes=not whole_frames)
    player = Player(Path(folder), not partial, pool, test, not whole_frames, effort, backbone, model)
    data = player.data
    steps = sorted({min(budget, len(data.pool)) for budget in budgets})
    first = min(first or FIRST_LABELS, steps[0])

    schedule = sorted({first, *steps})
    played = {name: list[Run]() for name in ["random", *names]}
    traces: dict[str, Trace] = {}
    with cluster.connect(scheduler, workers) as executor:
        games = [Game(name, seed, schedule, cold, sees) for seed in range(seeds) for name in played]
        for game, runs, trace in player.play(games, executor, "Replaying"):
            played[game.strategy] += runs
            traces.setdefault(game.strategy, trace)
        reach = min(max(RANDOM_REACH, 4 * first), len(data.pool))
        while schedule[-1] < reach and beyond_random(played):
            schedule = [*schedule, min(2 * schedule[-1], reach)]
            games = [Game("random", seed, schedule) for seed in range(seeds)]
            further = player.play(games, executor, f"Following random to {schedule[-1]} labels")
            played["random"] = [run for _, runs, _ in further for run in runs]

    shared = 0 if cold else first
    rows = {name: _row_name(name, runs, shared) for name, runs in played.items()}
    played = {
        rows[name]: [replace(run, strategy=rows[name]) for run in runs] for name, runs in played.items()
    }
    asked = {rows[name]: [run for run in played[rows[name]] if run.labels in steps] for name in names}
    settings = {
        "set": data.folder.resolve().name,
        "on": "whole frames" if whole_frames else "crops",
        "pool": len(data.pool),
        "test": len(data.test),
        "first": first,
        "cold": cold,
        "sees": sees,
        "seeds": seeds,
        "effort": effort,
        "model": model,
        "backbone": backbone,
    }
    parts = [
        settings["set"],
        "frames" if whole_frames else "crops",
        cold and "cold",
        sees != "model" and sees,
    ]
    stem = Path(out or "posepick-bench") / "-".join(str(part) for part in parts if part)
    result = Benchmark(
        settings,
        [run for runs in asked.values() for run in runs],
        played["random"],
        {name: summarise(runs, played["random"], shared) for name, runs in asked.items()},
        [Path(f"{stem}.json"), Path(f"{stem}.png")],
        [
            f"{name} could not pick in every round, so it is reported as `{rows[name]}`."
            + ("" if cold else " Give it more labels to start from with --first.")
            for name in names
            if rows[name] != name
        ],
    )
    for name in names:
        if name != "random":
            result.files.extend(_write_trace(traces[name], data, rows[name], stem))
    _write(result, {name: summarise(runs, played["random"], shared) for name, runs in played.items()})
    return result


def _row_name(name: str, runs: list[Run], first: int) -> str:
    """Runs in which another strategy stood in are never reported under the name asked for."""
    stand_ins = [run.stand_in for run in runs if run.labels > first]
    others = " and ".join(sorted(set(filter(None, stand_ins))))
    if not others:
        return name
    return f"{others} in place of {name}" if all(stand_ins) else f"{others}, then {name}"


def _write_trace(trace: Trace, data: Dataset, name: str, stem: Path) -> list[Path]:
    """The poses that were picked, and whatever the strategy kept, such as a team."""
    folder = Path(f"{stem}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}")
    for file, content in trace.state.items():
        with replacing(folder / file) as scratch:
            scratch.write_bytes(content)
    if not trace.poses:
        return []
    plot_picks(trace.poses, data.skeleton.edges, f"First picks of {name}, by round", folder / "picks.png")
    return [folder / file for file in (*trace.state, "picks.png")]


def beyond_random(played: dict[str, list[Run]]) -> bool:
    """Whether some strategy has an error that random has not reached yet."""
    tables = {name: error_table(runs)[1] for name, runs in played.items()}
    return any(
        errors[seeds].mean(axis=0).min() < tables["random"][seeds].mean(axis=0).min()
        for errors in tables.values()
        for seeds in seed_subsets(len(errors))
    )


def _write(result: Benchmark, summaries: dict[str, Summary]) -> None:
    with replacing(result.files[0]) as scratch:
        scratch.write_text(json.dumps(asdict(result), default=os.fspath, indent=1))
    curves = [
        Curve(name, *zip(*((p.labels, p.error, p.interval) for p in summary.curve), strict=True))
        for name, summary in summaries.items()
    ]
    title = "{set}, on {on}: mean of {seeds} seeds, with 95% intervals".format(**result.settings)
    plot_curves(curves, title, result.files[1])
