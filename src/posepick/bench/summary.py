"""From runs to learning curves and label savings, with 95% intervals over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student

HEADLINE_BUDGETS = (20, 40, 80)
Interval = tuple[float, float] | None


@dataclass(frozen=True)
class BenchRun:
    """The test scores of one strategy and seed at one number of labels."""

    strategy: str
    seed: int
    labels: int
    subjects: int
    error: float
    ap: float | None
    pck: float | None
    recall: float | None
    precision: float | None
    error_3d: float | None
    picks: list[int]
    """The frames added in this round, as places in the set's order of source and time."""
    clicks: int
    """What all its labels cost. In a replay they are counted as made from scratch."""
    stand_in: str | None = None
    """The strategy that picked them, if the one asked for could not."""


@dataclass(frozen=True)
class Point:
    labels: int
    subjects: float
    clicks: float
    error: float
    interval: Interval
    ap: float | None
    pck: float | None


@dataclass(frozen=True)
class Summary:
    curve: list[Point]
    at: list[int]
    """The labels, or in a live run the clicks, that `saving` and `reduction` are taken over."""
    saving: float | None = None
    """What the reference needs for the same error, over what was used."""
    saving_interval: Interval = None
    clamped: bool = False
    """Whether an error lay beyond an end of the reference's curve."""
    reduction: float | None = None
    """The share by which the error is below the reference's."""
    reduction_interval: Interval = None
    at_most: bool = False
    """Whether an error was above the reference's first, so that the true saving is smaller."""


def error_table(runs: Sequence[BenchRun]) -> tuple[np.ndarray, np.ndarray]:
    """One strategy's budgets, and its (seeds, budgets) errors."""
    errors = {(run.seed, run.labels): run.error for run in runs}
    seeds, budgets = (sorted(set(column)) for column in zip(*errors, strict=True))
    return np.array(budgets), np.array([[errors[seed, budget] for budget in budgets] for seed in seeds])


def cost_to_reach(error: float, budgets: np.ndarray, curve: np.ndarray) -> tuple[float, bool]:
    """Where a curve first falls to `error`, interpolated in log budgets, and whether that was clamped."""
    below = np.flatnonzero(curve <= error)
    if not len(below):
        return float(budgets[-1]), True
    if (i := below[0]) == 0:
        return float(budgets[0]), bool(curve[0] < error)
    part = (curve[i - 1] - error) / (curve[i - 1] - curve[i])
    return float(budgets[i - 1] * (budgets[i] / budgets[i - 1]) ** part), False


def seed_subsets(seeds: int) -> list[np.ndarray]:
    """All seeds, and then the jackknife's: all but one."""
    everyone = np.arange(seeds)
    return [everyone, *(np.delete(everyone, left_out) for left_out in range(seeds) if seeds > 1)]


def summarise(runs: Sequence[BenchRun], reference: Sequence[BenchRun], first: int) -> Summary:
    """One strategy's runs, paired by seed with random's. At `first` labels all strategies are the same."""
    budgets, errors = error_table(runs)
    later = [budget for budget in budgets.tolist() if budget > first]
    at = list(HEADLINE_BUDGETS) if set(HEADLINE_BUDGETS) <= set(later) else later
    if not at or runs[0].strategy == "random":
        return Summary(curve_of(runs), at, *((1.0, None, False, 0.0) if at else ()))
    ours = errors[:, np.isin(budgets, at)]
    steps, theirs = error_table(reference)
    comparisons = [
        compare(at, ours[seeds].mean(axis=0), steps, theirs[seeds].mean(axis=0))
        for seeds in seed_subsets(len(errors))
    ]
    return summary_of(curve_of(runs), at, comparisons)


class Comparison(NamedTuple):
    log_saving: float
    reduction: float
    clamped: bool
    at_most: bool


def compare(at: Sequence[int], errors: np.ndarray, budgets: np.ndarray, curve: np.ndarray) -> Comparison:
    """Our `errors` for the budgets `at`, against the reference's `curve` over its own `budgets`."""
    needed, beyond = zip(*(cost_to_reach(error, budgets, curve) for error in errors), strict=True)
    worse = errors > curve[0]
    savings = np.divide(needed, at)
    savings[worse] = savings[worse].clip(max=1)
    reductions = 1 - errors / np.interp(np.log(at), np.log(budgets), curve)
    return Comparison(float(np.log(savings).mean()), float(reductions.mean()), any(beyond), bool(worse.any()))


def summary_of(curve: list[Point], at: list[int], comparisons: list[Comparison]) -> Summary:
    """From a comparison on each of `seed_subsets`."""
    whole = comparisons[0]
    logs = jackknife([each.log_saving for each in comparisons])
    interval = logs and (float(np.exp(logs[0])), float(np.exp(logs[1])))
    reductions = jackknife([each.reduction for each in comparisons])
    saving = float(np.exp(whole.log_saving))
    return Summary(curve, at, saving, interval, whole.clamped, whole.reduction, reductions, whole.at_most)


def curve_of(runs: Sequence[BenchRun]) -> list[Point]:
    """The means over the seeds, at each number of labels that all seeds reached."""
    seeds = len({run.seed for run in runs})
    groups = (
        [run for run in runs if run.labels == labels] for labels in sorted({run.labels for run in runs})
    )
    return [_point(group) for group in groups if len(group) == seeds]


def renamed_for_stand_ins(
    played: dict[str, list[BenchRun]], first: int
) -> tuple[dict[str, str], dict[str, list[BenchRun]]]:
    """Runs in which another strategy picked after the `first` labels are never reported as the one asked for.

    Gives each strategy's name in the report, and the runs under those names.
    """
    rows = {}
    for name, runs in played.items():
        stand_ins = [run.stand_in for run in runs if run.labels > first]
        others = " and ".join(sorted(set(filter(None, stand_ins))))
        mixed = f"{others} in place of {name}" if all(stand_ins) else f"{others}, then {name}"
        rows[name] = mixed if others else name
    return rows, {rows[name]: [replace(run, strategy=rows[name]) for run in played[name]] for name in played}


def _point(runs: list[BenchRun]) -> Point:
    def mean(name: str) -> float | None:
        values = [getattr(run, name) for run in runs]
        return None if None in values else float(np.mean(values))

    errors = np.array([run.error for run in runs])
    means = [float(errors[seeds].mean()) for seeds in seed_subsets(len(runs))]
    spent = runs[0].labels, mean("subjects") or 0, mean("clicks") or 0
    return Point(*spent, means[0], jackknife(means), mean("ap"), mean("pck"))


def jackknife(values: list[float]) -> Interval:
    """From a statistic on each of `seed_subsets`. For a mean, this is Student's interval."""
    whole, *others = values
    if not others:
        return None
    half = float(student.ppf(0.975, len(others) - 1) * np.sqrt((len(others) - 1) * np.var(others)))
    return whole - half, whole + half
