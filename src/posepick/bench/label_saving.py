"""Plain `bench`: the labels that each strategy saves, against random frames."""

from collections.abc import Sequence

from posepick.bench.jobs import ReplayJob, Runner
from posepick.bench.replay import Sees, Trace
from posepick.bench.results import Findings
from posepick.bench.summary import (
    BenchRun,
    curve_of,
    error_table,
    renamed_for_stand_ins,
    seed_subsets,
    summarise,
)
from posepick.cluster import Executor

FIRST_LABELS = 10
RANDOM_REACH = 320
"""Random's curve is followed this far, or to four times the first labels, if a saving needs it."""


def measure_labels(
    runner: Runner,
    executor: Executor,
    names: Sequence[str],
    budgets: Sequence[int],
    seeds: int,
    first: int | None,
    cold: bool,
    sees: Sees,
) -> Findings:
    pool = len(runner.data.pool)
    steps = sorted({min(budget, pool) for budget in budgets})
    first = min(first or FIRST_LABELS, steps[0])
    schedule = sorted({first, *steps})
    played = {name: list[BenchRun]() for name in ["random", *names]}
    traces: dict[str, Trace] = {}
    jobs = [ReplayJob(name, seed, schedule, cold, sees) for seed in range(seeds) for name in played]
    for job, runs, trace in runner.run(jobs, executor, "Replaying"):
        played[job.strategy] += runs
        traces.setdefault(job.strategy, trace)
    reach = min(max(RANDOM_REACH, 4 * first), pool)
    while schedule[-1] < reach and beyond_random(played):
        schedule = [*schedule, min(2 * schedule[-1], reach)]
        jobs = [ReplayJob("random", seed, schedule) for seed in range(seeds)]
        further = runner.run(jobs, executor, f"Following random to {schedule[-1]} labels")
        played["random"] = [run for _, runs, _ in further for run in runs]

    shared = 0 if cold else first
    rows, played = renamed_for_stand_ins(played, shared)
    asked = {rows[name]: [run for run in played[rows[name]] if run.labels in steps] for name in names}
    remedy = "" if cold else " Give it more labels to start from with --first."
    return Findings(
        {"first": first, "cold": cold, "sees": sees},
        [run for runs in asked.values() for run in runs],
        played["random"],
        {name: summarise(runs, played["random"], shared) for name, runs in asked.items()},
        {name: curve_of(runs) for name, runs in played.items()},
        [
            f"{name} could not pick in every round, so it is reported as `{rows[name]}`.{remedy}"
            for name in names
            if rows[name] != name
        ],
        {rows[name]: traces[name] for name in names if name != "random"},
    )


def beyond_random(played: dict[str, list[BenchRun]]) -> bool:
    """Whether some strategy has an error that random has not reached yet."""
    tables = {name: error_table(runs)[1] for name, runs in played.items()}
    return any(
        errors[seeds].mean(axis=0).min() < tables["random"][seeds].mean(axis=0).min()
        for errors in tables.values()
        for seeds in seed_subsets(len(errors))
    )
