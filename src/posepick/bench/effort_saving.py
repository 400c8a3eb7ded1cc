"""`bench --live`: the clicks that the whole product saves, against frames labelled from scratch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posepick.bench.jobs import ReplayJob, Runner
from posepick.bench.live import LiveJob, doublings
from posepick.bench.reference import NAME, Reference
from posepick.bench.results import Findings
from posepick.bench.summary import (
    BenchRun,
    Comparison,
    Summary,
    compare,
    curve_of,
    renamed_for_stand_ins,
    seed_subsets,
    summary_of,
)
from posepick.cluster import Executor

MARKS = (10, 20, 40)
"""The saving is read where we have spent what so many of the reference's labels cost."""
TOLERANCE_LABELS, MOST_TOLERANCE = 80, 0.05
REFERENCE_REACH = 320
_UNSTORED = (
    "No reference is stored for this set and these options. It is compared with random frames, "
    "labelled from scratch, and the same model."
)


def measure_effort(
    runner: Runner,
    executor: Executor,
    strategies: Sequence[str],
    budgets: Sequence[int] | None,
    seeds: int,
    stored: Reference | None,
) -> Findings:
    """With no `budgets`, the labels are doubled until the last mark has been spent."""
    pool = len(runner.data.pool)
    ladder = doublings(MARKS[0], min(REFERENCE_REACH, pool))

    def from_scratch(most: int) -> list[BenchRun]:
        jobs = [ReplayJob("random", seed, [n for n in ladder if n <= most]) for seed in range(seeds)]
        done = runner.run(jobs, executor, f"Measuring the reference to {min(most, pool)} labels")
        return [replace(run, strategy=NAME) for _, runs, _ in done for run in runs]

    reference = stored.runs if stored else from_scratch(TOLERANCE_LABELS)
    tolerance = tolerance_of(reference)
    steps = sorted({min(budget, pool) for budget in budgets or doublings(MARKS[0], pool)})
    enough = None if budgets else marks_of(reference)[-1]
    jobs = [
        LiveJob(name, seed, tolerance, tuple(steps), enough) for seed in range(seeds) for name in strategies
    ]
    played = {name: list[BenchRun]() for name in strategies}
    for job, runs, _ in runner.run(jobs, executor, "Live runs"):
        played[job.strategy] += runs
    rows, played = renamed_for_stand_ins(played, 0)
    while True:
        summary = {name: summarise_effort(runs, reference) for name, runs in played.items()}
        beyond = any(each.clamped and (each.reduction or 0) > 0 for each in summary.values())
        if stored or not beyond or (reach := max(run.labels for run in reference)) == ladder[-1]:
            break
        reference = from_scratch(2 * reach)

    notes = [] if stored else [_UNSTORED]
    notes += [f"Another strategy picked some frames of {name}." for name in rows if rows[name] != name]
    for name, each in summary.items():
        if each.at != (marks := marks_of(reference)):
            notes.append(
                f"The saving of {name} is read at {_listed(each.at)} clicks, the nearest that its runs came "
                f"to {_listed(marks)}."
            )
    return Findings(
        {"reference": "stored" if stored else "random from scratch", "tolerance": tolerance},
        [run for runs in played.values() for run in runs],
        reference,
        summary,
        {NAME: curve_of(reference)} | {name: each.curve for name, each in summary.items()},
        notes,
    )


def _listed(clicks: list[int]) -> str:
    return ", ".join(map(str, clicks[:-1])) + f" and {clicks[-1]}"


def tolerance_of(reference: Sequence[BenchRun]) -> float:
    point = [point for point in curve_of(reference) if point.labels <= TOLERANCE_LABELS][-1]
    return min(point.error, MOST_TOLERANCE)


def marks_of(reference: Sequence[BenchRun]) -> list[int]:
    curve = curve_of(reference)
    return [round(each) for each in np.interp(MARKS, [p.labels for p in curve], [p.clicks for p in curve])]


def summarise_effort(runs: Sequence[BenchRun], reference: Sequence[BenchRun]) -> Summary:
    """One strategy's live runs. A mark outside what every seed spent moves to the nearest that all did."""
    at = marks_read(runs, reference)
    return summary_of(curve_of(runs), at, effort_comparisons(runs, reference, at))


def marks_read(runs: Sequence[BenchRun], reference: Sequence[BenchRun]) -> list[int]:
    spent = [[run.clicks for run in runs if run.seed == seed] for seed in {run.seed for run in runs}]
    return np.clip(marks_of(reference), max(map(min, spent)), min(map(max, spent))).tolist()


def effort_comparisons(
    runs: Sequence[BenchRun], reference: Sequence[BenchRun], at: list[int]
) -> list[Comparison]:
    """With all seeds, and then with each left out of both sides, so the interval has the noise of both."""
    ours, theirs = ({run.seed for run in side} for side in (runs, reference))
    subsets = seed_subsets(len(ours | theirs))
    comparisons = []
    for seeds in subsets if len(ours) > 1 else subsets[:1]:
        errors = [_errors_at(at, [run for run in runs if run.seed == seed]) for seed in seeds if seed in ours]
        curve = curve_of([run for run in reference if run.seed in seeds])
        clicks, reference_errors = np.array([(point.clicks, point.error) for point in curve]).T
        comparisons.append(compare(at, np.mean(errors, axis=0), clicks, reference_errors))
    return comparisons


def _errors_at(clicks: list[int], runs: list[BenchRun]) -> np.ndarray:
    return np.interp(np.log(clicks), np.log([run.clicks for run in runs]), [run.error for run in runs])
