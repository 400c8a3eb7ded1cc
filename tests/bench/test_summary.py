from dataclasses import replace

import numpy as np
import pytest

from posepick.bench.effort_saving import summarise_effort, tolerance_of
from posepick.bench.summary import BenchRun, cost_to_reach, summarise


def runs(strategy, errors_by_seed):
    return [
        BenchRun(strategy, seed, labels, labels, error, None, None, None, None, None, [], clicks=10 * labels)
        for seed, errors in enumerate(errors_by_seed)
        for labels, error in errors.items()
    ]


def test_random_is_interpolated_in_log_labels_and_clamped_at_its_ends():
    budgets, curve = np.array([10, 40, 160]), np.array([0.3, 0.2, 0.1])
    assert cost_to_reach(0.25, budgets, curve) == (pytest.approx(20), False)
    assert cost_to_reach(0.05, budgets, curve) == (160, True)
    assert cost_to_reach(0.4, budgets, curve) == (10, True)


def test_the_saving_is_the_geometric_mean_at_20_40_and_80():
    random = {10: 0.6, 20: 0.5, 40: 0.4, 80: 0.3, 160: 0.2, 320: 0.1}
    ours = {10: 0.6, 20: 0.5, 40: 0.3, 80: 0.1}
    summary = summarise(runs("ours", [ours] * 2), runs("random", [random] * 2), first=10)
    assert (summary.at, summary.clamped) == ([20, 40, 80], False)
    assert summary.saving == pytest.approx((1 * 2 * 4) ** (1 / 3))
    assert summary.reduction == pytest.approx((0 + 0.25 + 2 / 3) / 3)


def test_the_interval_of_a_mean_is_students():
    some = runs("random", [{10: error} for error in (0.1, 0.2, 0.3)])
    half = 4.3027 * 0.1 / 3**0.5
    assert summarise(some, some, 10).curve[0].interval == pytest.approx((0.2 - half, 0.2 + half), abs=1e-4)
    assert summarise(some[:1], some[:1], 10).curve[0].interval is None


REFERENCE = runs("reference", [{10: 0.6, 20: 0.5, 40: 0.4, 80: 0.3, 160: 0.2, 320: 0.1}] * 3)


def live(*errors_by_clicks):
    """A run for each seed, in which a frame costs 5 clicks."""
    by_labels = [{clicks // 5: error for clicks, error in errors.items()} for errors in errors_by_clicks]
    return [replace(run, clicks=5 * run.labels) for run in runs("auto", by_labels)]


def test_the_effort_saving_is_read_at_the_cost_of_10_20_and_40_reference_labels():
    """At 100, 200 and 400 clicks our errors are 0.5, 0.3 and 0.2. They cost the reference 200, 800, 1600."""
    summary = summarise_effort(live({50: 0.7, 200: 0.3, 400: 0.2}), REFERENCE)
    assert (summary.at, summary.clamped, summary.saving_interval) == ([100, 200, 400], False, None)
    assert summary.saving == pytest.approx((2 * 4 * 4) ** (1 / 3))
    assert summary.reduction == pytest.approx((1 / 6 + 2 / 5 + 1 / 2) / 3)


def test_a_mark_that_was_not_spent_moves_and_an_error_past_the_reference_is_clamped():
    summary = summarise_effort(live({50: 0.5, 200: 0.05}, {50: 0.5, 200: 0.05, 400: 0.01}), REFERENCE)
    assert (summary.at, summary.clamped, len(summary.curve)) == ([100, 200, 200], True, 2)
    assert summary.saving == pytest.approx((8 * 2**0.25 * 16 * 16) ** (1 / 3))


def test_the_effort_interval_holds_the_references_noise_too():
    ours = live(*[{100: 0.45, 400: 0.25}] * 3)
    steady = summarise_effort(ours, REFERENCE)
    noisy = summarise_effort(
        ours, [replace(run, error=run.error + 0.02 * (run.seed - 1)) for run in REFERENCE]
    )
    assert steady.saving_interval == pytest.approx((steady.saving,) * 2)
    assert noisy.saving_interval[0] < 0.9 * steady.saving < 1.1 * steady.saving < noisy.saving_interval[1]


def test_the_tolerance_is_the_references_error_at_80_labels_and_at_most_a_twentieth():
    assert tolerance_of(REFERENCE) == 0.05
    assert tolerance_of([replace(run, error=run.error / 10) for run in REFERENCE]) == pytest.approx(0.03)


def test_an_error_above_the_references_first_is_never_a_saving():
    summary = summarise_effort(live({25: 1.0, 50: 1.0}), REFERENCE)
    assert (summary.at, summary.saving, summary.at_most) == ([50, 50, 50], 1, True)
