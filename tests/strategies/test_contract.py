"""What every strategy must do, on pools made of arrays."""

from dataclasses import dataclass

import numpy as np
import pytest
from labs import MOUSE, walk
from videos import numbered_frame

from posepick import PosepickError, Poses, signals
from posepick.strategies import Pool, resolve
from posepick.strategies.lcmd import lcmd


@dataclass
class Arrays:
    count: int
    points: np.ndarray | None = None
    taken: tuple = ()

    def open_frames(self):
        return np.setdiff1d(np.arange(self.count), self.taken).astype(int)

    def taken_frames(self):
        return np.array(self.taken, int)

    def cheap_frames(self):
        return np.arange(0, self.count, 12)

    def labels(self):
        return Poses.of(MOUSE, self.taken, walk(self.taken)) if self.taken else None

    def scores(self, signal):
        everything = self.predicted(np.arange(self.count))
        return None if everything is None else signals.score(lambda: [everything], None, signal)

    def predicted(self, frames):
        return None if self.points is None else Poses.of(MOUSE, frames, self.points[frames])

    def thumbnails(self, frames, max_side):
        return ((numbered_frame(frame), 1.0) for frame in frames)

    def features(self, frames):
        return np.column_stack([np.sin(frames / 9), np.cos(frames / 13)])


def run(name, footage, n, seed=0, has_features=False):
    choices = resolve(name)(Pool(footage, MOUSE, has_features), n, np.random.default_rng(seed))
    return choices, [(choice.footage, choice.frame) for choice in choices]


@pytest.mark.parametrize("name", ["auto", "random", "stride", "continuity", "coreset", "matal"])
@pytest.mark.parametrize("has_features", [False, True])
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


def test_coreset_takes_the_farthest_frame_each_time():
    class OnALine(Arrays):
        def features(self, frames):
            return frames[:, None] ** 2.0

    choices, picked = run("coreset", [OnALine(11, None, (2,))], 3, has_features=True)
    assert [frame for _, frame in picked] == [10, 7, 5]
    assert [choice.score for choice in choices] == pytest.approx([96, 45, 21])


def test_continuity_takes_the_highest_scores_and_breaks_ties_at_random():
    points = np.repeat(walk(1), 50, axis=0)
    points[20, :2] += 2
    picks = [run("continuity", [Arrays(50, points)], 4, seed)[1] for seed in range(8)]
    assert all(p[0] == (0, 20) and set(p[1:3]) == {(0, 19), (0, 21)} for p in picks)
    assert len({p[1] for p in picks}) == 2
    assert len({p[3] for p in picks}) > 4


def test_continuity_without_predictions_says_what_it_needs():
    with pytest.raises(PosepickError, match="--poses"):
        run("continuity", [Arrays(50)], 4)


def test_stride_is_even_and_fills_the_gaps_next_time():
    first = [frame for _, frame in run("stride", [Arrays(100)], 5)[1]]
    assert first == [10, 30, 50, 70, 90]
    second = [frame for _, frame in run("stride", [Arrays(100, taken=tuple(first))], 5)[1]]
    assert np.abs(np.subtract.outer(first, second)).min() >= 8


def test_auto_avoids_what_is_labelled():
    class TwoLooks(Arrays):
        def features(self, frames):
            return (frames >= 100)[:, None] + frames[:, None] / 1e4

    for taken, wanted in (((50,), range(100, 200)), ((150,), range(100))):
        assert run("auto", [TwoLooks(200, None, taken)], 1, has_features=True)[1][0][1] in wanted


def test_lcmd_splits_the_heaviest_cluster_at_its_farthest_item():
    # Round the centre 0: squared distances 4 + 4 + 9 = 17. Round the centre 100: one outlier, 16.
    items = np.array([[-2.0], [2], [3], [104]])
    ones, rows = np.ones(4), np.arange(4)
    options = {"mass": ones, "group": rows, "time": rows, "gap": 0, "crowded": np.zeros(4, bool)}
    steps, _ = lcmd(items, np.array([[0.0], [100]]), 3, worth=ones, **options)
    assert [step.item for step in steps] == [2, 3, 0]
    assert [step.share for step in steps] == pytest.approx([17 / 33, 16 / 33, 4 / 33])
    assert lcmd(items, np.array([[0.0], [100]]), 1, worth=np.array([1, 1, 1, 2]), **options)[0][0].item == 3
