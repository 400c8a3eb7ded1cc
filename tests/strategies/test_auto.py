import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pools import Arrays, run
from support.projects import walk

from posepick import signals
from posepick.strategies import cover as covering
from posepick.strategies.cover import FAR, Subjects, cover

NO_MARKS = np.empty(0, np.int64)


def subjects_of(seed, frames=12, parts=2):
    rng = np.random.default_rng(seed)
    time = np.repeat(np.arange(frames), rng.integers(1, 4, frames))
    shape = len(time), parts
    embeddings = rng.normal(0, 0.6, (*shape, 3)).astype(np.float32)
    return Subjects(time, embeddings, rng.random(shape) < 0.8, rng.random(shape), np.ones(len(time)))


def cost(subjects, frames, among):
    """Worked out the slow way."""
    total = 0.0
    for i, k in np.ndindex(subjects.need.shape):
        givers = np.isin(subjects.time, frames) & subjects.gives[:, k]
        distances = np.linalg.norm(subjects.embeddings[givers, k] - subjects.embeddings[i, k], axis=1)
        total += among[i] * subjects.need[i, k] * distances.min(initial=FAR)
    return total


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(0, 3))
def test_each_pick_lowers_the_cost_the_most(seed, labelled):
    subjects, chosen = subjects_of(seed), list(range(labelled))
    among = subjects.time >= labelled
    whole = cost(subjects, chosen, among)
    for step in cover(subjects, ~among, 4, 0, NO_MARKS):
        before, after = cost(subjects, chosen, among), cost(subjects, [*chosen, step.time], among)
        assert after == pytest.approx(min(cost(subjects, [*chosen, f], among) for f in range(12)), abs=0.02)
        assert step.share == pytest.approx((before - after) / whole, abs=0.005)
        chosen.append(step.time)


@pytest.mark.parametrize("n", [1, 7, 57, 100])
def test_a_job_in_portions_gives_as_many_different_frames(monkeypatch, n):
    monkeypatch.setattr(covering, "_MOST_DISTANCES", 1000)
    subjects = subjects_of(0, 60)
    times = [step.time for step in cover(subjects, subjects.time < 3, n, 0, NO_MARKS)]
    assert len(set(times)) == len(times) == min(n, 57) and min(times) >= 3


class TwoLooks(Arrays):
    def features(self, frames):
        return (frames >= 100)[:, None] + frames[:, None] / 1e4


@pytest.mark.parametrize(("taken", "wanted"), [((50,), range(100, 200)), ((150,), range(100))])
def test_auto_avoids_what_is_labelled(taken, wanted):
    assert run("auto", [TwoLooks(200, walk(200), taken)], 1, has_features=True)[1][0][1] in wanted


@pytest.mark.parametrize("unsure", [0, 2])
def test_of_two_new_looks_auto_takes_the_one_that_the_model_doubts(unsure):
    class ThreeLooks(Arrays):
        def features(self, frames):
            return np.eye(3)[frames // 50]

        def sure(self, frames):
            return np.repeat(np.where(frames[:, None] // 50 == unsure, 0.3, 0.9), 3, axis=1)

    assert run("auto", [ThreeLooks(150, walk(150), (75,))], 1, has_features=True)[1][0][1] // 50 == unsure


@pytest.mark.parametrize("faint", [0, 2])
def test_a_few_subjects_that_were_nearly_missed_outweigh_many_that_were_not(faint):
    class Edges(Arrays):
        def features(self, frames):
            return (
                np.eye(3)[np.digitize(frames, [20, 130])] + np.eye(3)[frames % 3] * (frames > 20)[:, None] / 2
            )

        def risk(self, frames):
            return (np.digitize(frames, [20, 130]) == faint) * 0.8

    (_, frame), *_ = run("auto", [Edges(150, walk(150), (75,))], 1, has_features=True)[1]
    assert np.digitize(frame, [20, 130]) == faint


@pytest.mark.parametrize("someone_is_there", [True, False])
def test_frames_with_no_detection_are_picked_only_if_something_is_in_them(someone_is_there):
    class Arena(Arrays):
        def predicted(self, frames):
            return super().predicted(frames[frames < 300])

        def scores(self, signal):
            return signals.score([self.predicted(np.arange(400))].copy, np.arange(400), signal)

        def thumbnails(self, frames, max_side):
            for frame in frames:
                pixels = np.random.default_rng(frame).integers(100, 103, (64, 96, 3), np.uint8)
                if frame < 300 or someone_is_there:
                    pixels[20:35, frame % 80 : frame % 80 + 15] = 255
                yield pixels, 1.0

    blank = sum(frame >= 300 for _, frame in run("auto", [Arena(400, walk(400))], 10)[1])
    assert 3 <= blank < 10 if someone_is_there else blank == 0


def test_the_shares_of_the_footage_that_first_picks_stand_for_add_up():
    reasons = [choice.reason for choice in run("auto", [Arrays(300, walk(300))], 4)[0]]
    assert sum(int(reason.split()[2].rstrip("%")) for reason in reasons) == pytest.approx(100, abs=2)


def test_footage_without_predictions_gets_its_share():
    picked = run("auto", [Arrays(300, walk(300)), Arrays(100)], 8)[1]
    assert [index for index, _ in picked].count(1) == 2


def test_a_subject_that_is_seldom_in_view_gets_all_the_picks():
    class Trap(Arrays):
        def thumbnails(self, frames, max_side):
            for frame in frames:
                pixels = np.random.default_rng(frame).integers(100, 110, (64, 96, 3), np.uint8)
                if frame % 100 < 8:
                    pixels[20:35, frame % 80 : frame % 80 + 15] = 255
                yield pixels, 1.0

    assert all(frame % 100 < 8 for _, frame in run("auto", [Trap(400)], 8)[1])
