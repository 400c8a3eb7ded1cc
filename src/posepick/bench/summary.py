"""From runs to learning curves and label savings, with 95% intervals over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

HEADLINE_BUDGETS = (20, 40, 80)
Interval = tuple[float, float] | None


@dataclass(frozen=True)
class Run:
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
    stand_in: str | None = None
    """The strategy that picked them, if the one asked for could not."""


@dataclass(frozen=True)
class Point:
    labels: int
    subjects: float
    error: float
    interval: Interval
    ap: float | None
    pck: float | None


@dataclass(frozen=True)
class Summary:
    curve: list[Point]
    at: list[int]
    """The budgets that `saving` and `reduction` are taken over."""
    saving: float | None = None
    """Random labels for the same error, over labels used."""
    saving_interval: Interval = None
    clamped: bool = False
    """Whether an error lay beyond an end of random's curve."""
    reduction: float | None = None
    """The share by which the error is below random's."""
    reduction_interval: Interval = None


def error_table(runs: Sequence[Run]) -> tuple[np.ndarray, np.ndarray]:
    """One strategy's budgets, and its (seeds, budgets) errors."""
    errors = {(run.seed, run.labels): run.error for run in runs}
    seeds, budgets = (sorted(set(column)) for column in zip(*errors, strict=True))
    return np.array(budgets), np.array([[errors[seed, budget] for budget in budgets] for seed in seeds])


def labels_to_reach(error: float, budgets: np.ndarray, curve: np.ndarray) -> tuple[float, bool]:
    """Where random's curve first falls to `error`, interpolated in log labels, and whether it was clamped."""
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


def summarise(runs: Sequence[Run], reference: Sequence[Run], first: int) -> Summary:
    """One strategy's runs, paired by seed with random's. At `first` labels all strategies are the same."""
    budgets, errors = error_table(runs)
    curve = [_point([run for run in runs if run.labels == budget]) for budget in budgets.tolist()]
    later = [budget for budget in budgets.tolist() if budget > first]
    at = list(HEADLINE_BUDGETS) if set(HEADLINE_BUDGETS) <= set(later) else later
    if not at or runs[0].strategy == "random":
        return Summary(curve, at, *((1.0, None, False, 0.0) if at else ()))
    ours = errors[:, np.isin(budgets, at)]
    steps, theirs = error_table(reference)
    log_savings, reductions, clamped = [], [], []
    for seeds in seed_subsets(len(errors)):
        mean, random_mean = ours[seeds].mean(axis=0), theirs[seeds].mean(axis=0)
        needed, beyond = zip(*(labels_to_reach(error, steps, random_mean) for error in mean), strict=True)
        log_savings.append(float(np.log(np.array(needed) / at).mean()))
        reductions.append(float(1 - (mean / random_mean[np.isin(steps, at)]).mean()))
        clamped.append(any(beyond))
    logs = jackknife(log_savings)
    interval = logs and (float(np.exp(logs[0])), float(np.exp(logs[1])))
    return Summary(
        curve, at, float(np.exp(log_savings[0])), interval, clamped[0], reductions[0], jackknife(reductions)
    )


def _point(runs: list[Run]) -> Point:
    def mean(name: str) -> float | None:
        values = [getattr(run, name) for run in runs]
        return None if None in values else float(np.mean(values))

    errors = np.array([run.error for run in runs])
    means = [float(errors[seeds].mean()) for seeds in seed_subsets(len(runs))]
    return Point(runs[0].labels, mean("subjects") or 0, means[0], jackknife(means), mean("ap"), mean("pck"))


def jackknife(values: list[float]) -> Interval:
    """From a statistic on each of `seed_subsets`. For a mean, this is Student's interval."""
    whole, *others = values
    if not others:
        return None
    half = float(student.ppf(0.975, len(others) - 1) * np.sqrt((len(others) - 1) * np.var(others)))
    return whole - half, whole + half
