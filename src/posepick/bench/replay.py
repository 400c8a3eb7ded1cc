"""`bench`: replay the loop on a labelled set, revealing labels as they are picked."""

import base64
import functools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from posepick import models
from posepick.bench.footage import pool_of
from posepick.bench.memo import Memo, code_digest, source_digest
from posepick.bench.sets import LabelledSet, load_set
from posepick.bench.summary import Run, Summary, error_table, seed_subsets, summarise
from posepick.core.errors import PosepickError, UsageError
from posepick.core.files import replacing, user_cache
from posepick.core.progress import listening, report
from posepick.models import Effort, Model
from posepick.render.curves import Curve, plot_curves
from posepick.render.poses import Pair, plot_picks
from posepick.strategies import resolve

FIRST_LABELS = 10
RANDOM_REACH = 320
"""Random's curve is followed this far, or to four times the first labels, if a saving needs it."""
PICTURED = 5
"""Picks of each round whose poses are drawn."""


@dataclass(frozen=True)
class Benchmark:
    settings: dict[str, Any]
    runs: list[Run]
    reference: list[Run]
    """Random's runs, as far as they were needed to measure the savings."""
    summary: dict[str, Summary]
    files: list[Path]
    notes: list[str]


@dataclass
class Trace:
    """What one strategy and seed leaves besides its scores."""

    shelf: dict[str, bytes] = field(default_factory=dict)
    poses: dict[str, list[Pair]] = field(default_factory=dict)
    """The first picks of each round."""


def benchmark(
    folder: str | os.PathLike[str],
    *,
    strategies: Sequence[str] = ("random", "auto"),
    budgets: Sequence[int] = (10, 20, 40, 80),
    seeds: int = 5,
    first: int | None = None,
    whole_frames: bool = False,
    partial: bool = False,
    pool: int | None = None,
    test: int | None = None,
    effort: Effort = "quick",
    backbone: str = models.DEFAULT_BACKBONE,
    out: str | os.PathLike[str] | None = None,
) -> Benchmark:
    """Compare strategies on a COCO-format folder, and write the result as JSON and a plot into `out`.

    For one seed, all strategies start from the same `first` random labels and train with the same seed.
    `pool` and `test` thin the splits. With `partial`, some subjects in view may have no label.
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
    models.require()
    data = load_set(Path(folder), complete=not partial).thinned(pool, test)
    steps = sorted({min(budget, len(data.pool)) for budget in budgets})
    first = min(first or FIRST_LABELS, steps[0])
    replay = Replay(data, not whole_frames, effort, backbone)

    schedule = sorted({first, *steps})
    played = {name: list[Run]() for name in ["random", *names]}
    jobs = [(seed, name) for seed in range(seeds) for name in played]
    traces = {job: Trace() for job in jobs}
    for done, (seed, name) in enumerate(jobs):
        report("Replaying", done, len(jobs))
        played[name] += replay.run(name, seed, schedule, traces[seed, name])
    reach = min(max(RANDOM_REACH, 4 * first), len(data.pool))
    while schedule[-1] < reach and _beyond_random(played):
        schedule = [*schedule, min(2 * schedule[-1], reach)]
        report(f"Following random to {schedule[-1]} labels", 0, seeds)
        played["random"] = [run for seed in range(seeds) for run in replay.run("random", seed, schedule)]

    rows = {name: _row_name(name, runs, first) for name, runs in played.items()}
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
        "seeds": seeds,
        "effort": effort,
        "backbone": backbone,
    }
    stem = Path(out or "posepick-bench") / f"{settings['set']}-{'frames' if whole_frames else 'crops'}"
    result = Benchmark(
        settings,
        [run for runs in asked.values() for run in runs],
        played["random"],
        {name: summarise(runs, played["random"], first) for name, runs in asked.items()},
        [Path(f"{stem}.json"), Path(f"{stem}.png")],
        [
            f"{name} could not pick in every round, so it is reported as `{rows[name]}`. "
            "Give it more labels to start from with --first."
            for name in names
            if rows[name] != name
        ],
    )
    for name in names:
        if name != "random":
            result.files.extend(_write_trace(traces[0, name], data, rows[name], stem))
    _write(result, {name: summarise(runs, played["random"], first) for name, runs in played.items()})
    return result


def _row_name(name: str, runs: list[Run], first: int) -> str:
    """Runs in which another strategy stood in are never reported under the name asked for."""
    stand_ins = [run.stand_in for run in runs if run.labels > first]
    others = " and ".join(sorted(set(filter(None, stand_ins))))
    if not others:
        return name
    return f"{others} in place of {name}" if all(stand_ins) else f"{others}, then {name}"


def _write_trace(trace: Trace, data: LabelledSet, name: str, stem: Path) -> list[Path]:
    """The poses that were picked, and whatever the strategy kept, such as a team."""
    folder = Path(f"{stem}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}")
    for file, content in trace.shelf.items():
        with replacing(folder / file) as scratch:
            scratch.write_bytes(content)
    if not trace.poses:
        return []
    plot_picks(trace.poses, data.skeleton.edges, f"First picks of {name}, by round", folder / "picks.png")
    return [folder / file for file in (*trace.shelf, "picks.png")]


def _beyond_random(played: dict[str, list[Run]]) -> bool:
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


class Replay:
    """The loop's steps on one set. Each is done once, and then read from the cache."""

    def __init__(self, data: LabelledSet, crops: bool, effort: Effort, backbone: str) -> None:
        self._data, self._crops, self._effort, self._backbone = data, crops, effort, backbone
        pictures = data.pictures(range(len(data.frames)), crops=False)
        content = sha256(repr(([p.key for p in pictures], data.split.tolist(), data.skeleton)).encode())
        for column in (data.truth.frame, data.truth.points, data.truth.visibility, data.truth.area):
            content.update(np.ascontiguousarray(column).tobytes())
        facts = [(frame.number, frame.complete, frame.camera) for frame in data.frames]
        code = code_digest("core", "models", "bench/sets.py")
        self._memo = Memo(user_cache() / "bench", content.hexdigest(), facts, crops, effort, backbone, code)
        self._model = functools.lru_cache(maxsize=8)(self._fit)

    def run(self, strategy: str, seed: int, schedule: Sequence[int], trace: Trace | None = None) -> list[Run]:
        """Start from `schedule[0]` random labels, and let the strategy pick up to each later number."""
        runs: list[Run] = []
        trace = trace or Trace()
        labelled: tuple[int, ...] = ()
        for budget in schedule:
            chooser = strategy if labelled else "random"
            code = (
                code_digest("strategies", "signals", "tracking", "bench/footage.py")
                if chooser != "random"
                else ""
            )
            function = resolve(chooser)
            inputs = code, source_digest(function), getattr(function, "fingerprint", ""), trace.shelf
            with listening(None):
                step = self._memo.get(
                    ("pick", chooser, inputs, seed, labelled, budget),
                    functools.partial(
                        self._pick, chooser, seed, labelled, budget - len(labelled), trace.shelf
                    ),
                )
                picks = step["picks"]
                trace.shelf = {name: base64.b64decode(text) for name, text in step["shelf"].items()}
                if step["predicted"]:
                    trace.poses[f"{len(labelled)} to {budget} labels"] = self._pairs(picks, step["predicted"])
                labelled = tuple(sorted([*labelled, *picks]))
                scores = self._memo.get(
                    ("score", seed, labelled), functools.partial(self._score, seed, labelled)
                )
            runs.append(Run(strategy, seed, budget, picks=picks, stand_in=step["stand_in"], **scores))
        return runs

    def _pairs(self, picks: list[int], predicted: list[list[float]]) -> list[Pair]:
        shape = -1, len(self._data.skeleton), 2
        return [
            (self._data.labels([index], self._crops).xy, np.reshape(points, shape))
            for index, points in zip(picks, predicted, strict=False)
        ]

    def _fit(self, seed: int, labelled: tuple[int, ...]) -> Model:
        model = models.create(self._data.skeleton, backbone=self._backbone)
        model.fit(self._data.examples(labelled, self._crops), seed=seed, effort=self._effort)
        return model

    def error(self, seed: int, train: list[int], scored: list[int]) -> float:
        """Of a fresh model that learns from some frames, on others."""
        return self._memo.get(("error", seed, train, scored), lambda: self._error(seed, train, scored))

    def _error(self, seed: int, train: list[int], scored: list[int]) -> float:
        predicted = self._fit(seed, tuple(sorted(train))).predict(self._data.pictures(scored, self._crops))
        return self._data.evaluate(predicted, scored, self._crops).error or 0.0

    def _pick(
        self, strategy: str, seed: int, labelled: tuple[int, ...], n: int, shelf: dict[str, bytes]
    ) -> dict[str, Any]:
        data, shelf, model = self._data, dict(shelf), functools.partial(self._model, seed, labelled)
        pool, indices = pool_of(
            data, self._crops, labelled, model, functools.partial(self.error, seed), shelf
        )
        choices = resolve(strategy)(pool, n, np.random.default_rng([seed, len(labelled)]))
        wanted = {(choice.footage, choice.frame) for choice in choices}
        if len(choices) != n or len(wanted & indices.keys()) != n:
            raise PosepickError(f"The strategy {strategy} did not return {n} different open frames.")
        picks = [indices[choice.footage, choice.frame] for choice in choices]
        pictured = data.pictures(picks[:PICTURED] if strategy != "random" else [], self._crops)
        return {
            "picks": picks,
            "stand_in": next((choice.stand_in for choice in choices if choice.stand_in), None),
            "shelf": {name: base64.b64encode(content).decode() for name, content in shelf.items()},
            "predicted": [model().predict([picture]).xy.ravel().tolist() for picture in pictured],
        }

    def _score(self, seed: int, labelled: tuple[int, ...]) -> dict[str, Any]:
        data, test = self._data, self._data.test
        predicted = self._model(seed, labelled).predict(data.pictures(test, self._crops))
        measured = data.evaluate(predicted, test, self._crops)
        if measured.error is None:
            raise PosepickError(f"{data.folder} has no test subject with enough labelled points to score.")
        names = ("error", "ap", "pck", "recall", "precision", "error_3d")
        return {name: getattr(measured, name) for name in names} | {
            "subjects": len(data.labels(labelled, True))
        }
