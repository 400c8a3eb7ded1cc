import numpy as np
import pytest

from posepick.bench.summary import Run, labels_to_reach, summarise


def runs(strategy, errors_by_seed):
    return [
        Run(strategy, seed, labels, labels, error, None, None, None, None, None, [])
        for seed, errors in enumerate(errors_by_seed)
        for labels, error in errors.items()
    ]


def test_random_is_interpolated_in_log_labels_and_clamped_at_its_ends():
    budgets, curve = np.array([10, 40, 160]), np.array([0.3, 0.2, 0.1])
    assert labels_to_reach(0.25, budgets, curve) == (pytest.approx(20), False)
    assert labels_to_reach(0.05, budgets, curve) == (160, True)
    assert labels_to_reach(0.4, budgets, curve) == (10, True)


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
