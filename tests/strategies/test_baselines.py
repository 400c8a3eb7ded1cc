import numpy as np
import pytest
from support.pools import Arrays, run
from support.projects import walk

from posepick import PosepickError
from posepick.core.errors import UsageError
from posepick.strategies import resolve
from posepick.strategies.baselines.heat import peak_entropy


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


@pytest.mark.parametrize(("step", "told"), [(0, False), (2, True)])
def test_continuity_says_so_when_its_picks_are_a_draw_among_ties(step, told):
    points, notes = np.repeat(walk(1), 50, axis=0) + step * np.arange(50)[:, None, None], []
    points[20, :2] += 2
    run("continuity", [Arrays(50, points)], 4, notes=notes)
    assert ("46 frames share the highest" in " ".join(notes)) == told
    assert len(notes) == told


def test_continuity_without_predictions_says_what_it_needs():
    with pytest.raises(PosepickError, match="--poses"):
        run("continuity", [Arrays(50)], 4)


def frames_of(name, footage, n, seed=0, **more):
    return [frame for _, frame in run(name, [footage], n, seed, **more)[1]]


def test_lcmd_splits_the_heaviest_cluster_at_its_farthest_frame():
    class Placed(Arrays):
        def features(self, frames):
            # Round the label at 0: squared distances 4 + 4 + 9 = 17. Round that at 100: one outlier, 16.
            return np.array([[0.0], [100], [-2], [2], [3], [104]])[frames]

    assert frames_of("lcmd", Placed(6, None, (0, 1)), 3, has_features=True) == [4, 5, 2]
    assert frames_of("coreset", Placed(6, None, (0, 1)), 1, has_features=True) == [5]


class ThreeGreys(Arrays):
    def thumbnails(self, frames, max_side):
        return ((np.full((40, 60, 3), 80 * np.digitize(f, [80, 95]), np.uint8), 1.0) for f in frames)


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_takes_one_frame_of_each_look_however_rare(seed):
    assert np.digitize(frames_of("kmeans", ThreeGreys(100), 3, seed), [80, 95]).tolist() == [0, 1, 2]


def test_jump_clusters_the_frames_where_a_point_moves_over_20_pixels():
    points = np.repeat(walk(1), 100, axis=0)
    for frame, step in ((10, 21), (30, 21), (50, 19), (90, 25)):
        points[frame:, 0, 0] += step
    first, second = sorted(frames_of("jump", ThreeGreys(100, points), 2))
    assert first in (10, 30) and second == 90
    notes = []
    assert set(frames_of("jump", ThreeGreys(100, points), 5, notes=notes)[:3]) == {10, 30, 90}
    assert "only 3" in notes[0]


def test_least_confidence_goes_by_the_mean_of_a_frames_points():
    class Unsure(Arrays):
        def sure(self, frames):
            return np.array([{3: (0.1, 1, 1), 7: (0.6, 0.6, 0.6)}.get(f, (0.9,) * 3) for f in frames])

    choices, picked = run("least-confidence", [Arrays(5), Unsure(20, walk(20))], 2)
    assert picked == [(1, 7), (1, 3)]
    assert [choice.score for choice in choices] == pytest.approx([0.4, 0.3])
    assert choices[1].reason == "nose has confidence 0.10"


class TwoPeaks(Arrays):
    """In frame 6 alone, the heatmaps have a second peak."""

    def maps(self, frames):
        maps = np.zeros((len(frames), 3, 5, 5))
        maps[..., 0, 0], maps[..., 0, 1] = 0.6, 0.4
        maps[frames == 6] = np.diag([0.5, 0, 0, 0, 0.5])
        return maps


def test_multi_peak_entropy_counts_rival_peaks_and_not_a_wide_one():
    assert peak_entropy(TwoPeaks(9).maps(np.array([5, 6]))) == pytest.approx(np.log([[1] * 3, [2] * 3]))
    assert frames_of("multi-peak-entropy", TwoPeaks(20, walk(20)), 1, has_features=True) == [6]


def test_vatl_goes_by_distance_until_a_batch_has_proved_the_model_right():
    class Line(TwoPeaks):
        def features(self, frames):
            return frames[:, None] * 1.0

    state = {}
    assert frames_of("vatl", Line(40, walk(40), (0,)), 1, has_features=True, state=state) == [39]
    later = Line(40, walk(40), (0, 39))
    assert frames_of("vatl", later, 1, has_features=True) in ([19], [20])
    assert frames_of("vatl", later, 1, has_features=True, state=state)[0] in (5, 6, 7)


@pytest.mark.parametrize("name", ["least-confidence", "multi-peak-entropy", "vatl"])
def test_a_baseline_without_its_inputs_says_how_to_get_them(name):
    with pytest.raises(PosepickError, match="posepick train"):
        run(name, [Arrays(50)], 4)


@pytest.mark.parametrize("spec", ["vatl:lambda=-1", "vatl:lambda=nan", "vatl:weight=2"])
def test_vatl_refuses_other_settings(spec):
    assert resolve("vatl:lambda=0.01").weight == 0.01
    with pytest.raises(UsageError, match="lambda"):
        resolve(spec)


def test_adaptive_continuity_tells_a_jump_from_fast_motion_and_keeps_its_picks_apart():
    points = np.repeat(walk(1), 200, axis=0)
    points[100:, :, 0] += 2 * np.arange(100)[:, None]
    points[20, :2] += 2
    assert all(frame >= 100 for _, frame in run("continuity", [Arrays(200, points)], 3)[1])
    frames = [frame for _, frame in run("continuity-adaptive", [Arrays(200, points, (60,))], 3)[1]]
    assert frames[0] == 20 and np.diff(sorted([60, *frames])).min() >= 15
