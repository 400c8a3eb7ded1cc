import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from posepick.core.estimate import _student, effective_size, forecast, mean_error
from posepick.core.metrics import evaluate
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton

FRAMES = st.lists(st.tuples(st.floats(0, 2), st.integers(1, 40), st.floats(1, 1e6)), min_size=2, max_size=40)


def covered(errors, frames=30, draws=600):
    ones, true = np.ones(frames), errors.mean()
    found = [
        mean_error(draw, ones, ones) for draw in np.random.default_rng(0).choice(errors, (draws, frames))
    ]
    return np.mean([e.low <= true <= e.high for e in found]), np.median([e.high / e.value - 1 for e in found])


@given(FRAMES)
def test_the_interval_holds_the_weighted_mean(frames):
    errors, counts, weights = np.array(frames).T
    found = mean_error(errors * counts, counts, weights)
    assert found.value == pytest.approx(np.average(errors, weights=counts * weights))
    assert 0 <= found.low <= found.value <= found.high < np.inf


def test_frames_are_the_unit_and_empty_ones_say_nothing():
    errors, ones = np.random.default_rng(0).lognormal(-3, 0.5, 30), np.ones(30)
    plain = vars(mean_error(errors, ones, ones))
    assert vars(mean_error(errors * 50, ones * 50, ones * 7)) == pytest.approx(plain)
    assert vars(mean_error(np.append(errors, 0), np.append(ones, 0), np.ones(31))) == pytest.approx(plain)


def test_it_covers_a_generated_skewed_error():
    assert covered(np.random.default_rng(1).lognormal(-3, 1, 5000))[0] > 0.87


@pytest.mark.parametrize("model", ["deepprior_pp", "v2v"])
def test_it_covers_real_errors_and_is_narrow(shared, model):
    arrays, skeleton = np.load(shared / "data/nyu/poses.npz"), Skeleton(tuple(map(str, range(14))))
    truth, guess = (Poses.of(skeleton, np.arange(2440), arrays[name][:2440]) for name in ("truth", model))
    share, reach = covered(evaluate(truth, guess, paired=True).errors.mean(axis=1))
    assert share > 0.85
    assert reach < 0.4


@pytest.mark.parametrize("freedom", [4, 9.5, 29, 500])
def test_students_t(freedom):
    assert _student(freedom) == pytest.approx(stats.t.ppf(0.95, freedom), rel=0.01)


def test_effective_size():
    assert [effective_size(np.array(w, float)) for w in ([], [3, 3, 3], [1, 3])] == [0, 3, 1.6]


def curve(labels, power=-0.5, noise=0.0):
    rng = np.random.default_rng(0)
    hardness = rng.lognormal(0, 1, 30) * rng.lognormal(0, noise, (len(labels), 30))
    return forecast(np.array(labels), np.array(labels, float)[:, None] ** power * hardness, np.ones(30))


@pytest.mark.parametrize("labels", [[10], [10, 40], [20, 25, 30], [2, 4, 100, 110]])
def test_a_short_curve_gives_no_forecast(labels):
    assert curve(labels) is None


def test_a_perfect_model_or_an_erratic_curve_gives_no_forecast():
    assert forecast(np.array([10, 20, 40]), np.outer([3, 1, 2.8], np.ones(30)), np.ones(30)) is None
    assert forecast(np.array([10, 20, 40]), np.zeros((3, 30)), np.ones(30)) is None


def test_a_forecast_is_less_sure_on_a_noisy_curve():
    clean, noisy = curve([10, 20, 40]), curve([10, 20, 40], noise=0.3)
    assert clean.labels == 40
    assert 0 < clean.interval[0] < clean.share < clean.interval[1]
    assert np.ptp(noisy.interval) > np.ptp(clean.interval)
    assert curve([10, 20, 40], power=0).share == pytest.approx(0)
