import numpy as np
import pytest
from support.projects import MOUSE, walk

from posepick import Poses, signals
from posepick.signals.learnt import FEWEST, Corrections, learn


def test_a_part_that_raises_false_alarms_loses_its_weight():
    parts = np.random.default_rng(0).exponential(0.05, (40, 3))
    weights = learn([Corrections(parts, 0.01 + parts[:, 1])])
    assert weights[1] > 5 * max(weights[0], weights[2]) >= 0


def test_corrections_that_agree_with_the_signal_change_nothing():
    parts = np.random.default_rng(0).exponential(0.05, (40, 3))
    halves = [Corrections(half, 0.02 + 3 * half.sum(axis=1)) for half in np.split(parts, 2)]
    assert learn(halves) == pytest.approx(np.ones(3))


@pytest.mark.parametrize("parts", [np.eye(FEWEST - 1), np.ones((30, 3)), np.empty((0, 0))])
def test_too_few_or_too_alike_teach_nothing(parts):
    assert learn([Corrections(parts, np.linspace(0, 1, len(parts)))]) is None


def test_a_correction_is_the_error_over_size_of_a_scored_frame():
    predicted = Poses.of(MOUSE, np.arange(0, 60, 2), walk(np.arange(0, 60, 2)))
    scores = signals.score([predicted].copy)
    labels = Poses.of(MOUSE, [4, 5, 10], walk([4, 5, 10]) + np.array([0, 0, 1.8])[:, None, None] * [1, 0])
    corrections = Corrections.of(scores, predicted, labels)
    assert corrections.errors == pytest.approx([0, 0.1], abs=1e-4)
    assert (corrections.parts == scores.parts[[2, 5]]).all()
