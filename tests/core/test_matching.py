import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from posepick.core.matching import assign, pairs_within

groups = st.lists(st.integers(0, 3), max_size=12).map(lambda values: np.array(values, int))


@given(groups, groups)
def test_pairs_are_all_and_only_those_of_one_group(first, second):
    assert np.array_equal(pairs_within(first, second), np.nonzero(first[:, None] == second))


@given(groups, groups, st.integers(0, 1000))
def test_assignment_is_one_to_one_and_the_best(first, second, seed):
    i, j = pairs_within(first, second)
    gain = np.random.default_rng(seed).uniform(-0.5, 1, len(i))
    kept = assign(i, j, gain, first[i])
    assert len(set(i[kept])) == len(set(j[kept])) == kept.sum()
    table = np.zeros((len(first), len(second)))
    table[i, j] = gain.clip(0)
    assert gain[kept].sum() == pytest.approx(table[linear_sum_assignment(table, maximize=True)].sum())
