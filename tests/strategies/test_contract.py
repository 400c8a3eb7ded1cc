"""What every strategy must do, on pools made of arrays."""

import numpy as np
import pytest
from support.pools import Arrays, run
from support.projects import walk

from posepick.strategies import STRATEGIES

NEED_HEATMAPS = ["multi-peak-entropy", "vatl"]
NAMES = [name for name in STRATEGIES.names() if not name.startswith("matal-")]


@pytest.mark.parametrize(
    ("name", "has_features"),
    [(name, has) for name in NAMES for has in (False, True) if has or name not in NEED_HEATMAPS],
)
@pytest.mark.parametrize("n", [1, 25, 1000])
def test_a_strategy_gives_n_open_frames_best_first_and_repeatably(name, has_features, n):
    footage = [
        Arrays(150, walk(150), (3, 70)),
        Arrays(2, None, (0, 1)),
        Arrays(40, None, (5,)),
        Arrays(1, walk(1)),
    ]
    choices, picked = run(name, footage, n, has_features=has_features)
    assert len(set(picked)) == len(picked) == min(n, 188)
    assert all(frame in footage[index].open_frames() for index, frame in picked)
    scores = [choice.score for choice in choices]
    assert np.isfinite(scores).all() and scores == sorted(scores, reverse=True)
    assert all(choice.reason for choice in choices)
    assert run(name, footage, n, has_features=has_features)[1] == picked


@pytest.mark.parametrize(
    "name", ["matal:agents=3:episodes=4", "matal-single:agents=3:episodes=4", "matal-untrained"]
)
@pytest.mark.parametrize("has_features", [False, True])
@pytest.mark.parametrize("n", [1, 25, 1000])
def test_with_labels_a_team_of_any_size_gives_any_batch(name, has_features, n):
    footage = [
        Arrays(150, walk(150), tuple(range(0, 150, 6))),
        Arrays(2, None, (0, 1)),
        Arrays(40, None, (5,)),
    ]
    choices, picked = run(name, footage, n, has_features=has_features)
    assert len(set(picked)) == len(picked) == min(n, 164)
    assert all(frame in footage[index].open_frames() for index, frame in picked)
    assert [choice.score for choice in choices] == sorted((choice.score for choice in choices), reverse=True)
    assert all("agent" in choice.reason and choice.stand_in is None for choice in choices)
    assert run(name, footage, n, has_features=has_features)[1] == picked


def test_stride_is_even_and_fills_the_gaps_next_time():
    first = [frame for _, frame in run("stride", [Arrays(100)], 5)[1]]
    assert first == [10, 30, 50, 70, 90]
    second = [frame for _, frame in run("stride", [Arrays(100, taken=tuple(first))], 5)[1]]
    assert np.abs(np.subtract.outer(first, second)).min() >= 8
