from dataclasses import replace

import numpy as np
import pytest
from support.crowds import BUG, bugs, line, roaming

from posepick.core.poses import Poses
from posepick.tracking.smoothing import FILLED, LONGEST_GAP, smooth


def misses(poses, truth):
    assert poses.frame.tolist() == truth.frame.tolist()
    return np.linalg.norm(poses.xy - truth.xy, axis=-1)


def changed(poses, change):
    points, confidence = poses.points.copy(), poses.confidence.copy()
    change(points, confidence)
    return Poses.of(BUG, poses.frame, points, confidence=confidence, track=poses.track)


WALK = roaming(1, 200, 0)


@pytest.mark.parametrize(("pace", "kept"), [(1000, 0.7), (40, 0.8)])
def test_jitter_falls(pace, kept):
    paths = roaming(2, 300, 0, pace)
    noisy, truth = bugs(paths, noise=0.7), bugs(paths)
    assert misses(smooth(noisy), truth).mean() < kept * misses(noisy, truth).mean()


@pytest.mark.parametrize("noise", [0, 0.5])
def test_a_jump_of_one_frame_is_mended_and_marked_however_confident(noise):
    def jump(points, _):
        points[50, 0] += 60
        points[120] -= 90

    smoothed = smooth(changed(bugs(WALK, noise), jump))
    assert misses(smoothed, bugs(WALK)).max() < 2
    assert np.argwhere(smoothed.confidence == FILLED).tolist() == [[50, 0], *([120, k] for k in range(4))]


def test_points_of_low_confidence_count_for_less():
    def drift(confidence):
        def change(points, confidences):
            points[50:54, 0] += 12
            confidences[50:54, 0] = confidence

        return misses(smooth(changed(bugs(WALK, 0.5), change)), bugs(WALK))[50:54, 0].mean()

    assert drift(0.1) < 2
    assert drift(0.9) > 8


@pytest.mark.parametrize("frames", [1, 4])
def test_a_brief_flip_of_left_and_right_is_mended(frames):
    def flip(points, confidence):
        confidence[:, 1] = 0.8
        for values in (points, confidence):
            values[80 : 80 + frames, [1, 2]] = values[80 : 80 + frames, [2, 1]]

    smoothed = smooth(changed(bugs(WALK, 0.3), flip))
    assert misses(smoothed, bugs(WALK)).max() < 1.5
    assert (smoothed.confidence[:, 1] == np.float32(0.8)).all()


def test_legs_that_really_pass_each_other_are_left_alone():
    def stride(points, _):
        points[:, 1:3] = points[:, :1] + np.sin(np.arange(200) / 1.5)[:, None, None] * [[18, 0], [-18, 0]]

    truth = changed(bugs(WALK), stride)
    assert misses(smooth(changed(bugs(WALK, 0.3), stride)), truth).max() < 3


def test_short_gaps_are_filled_and_marked_and_long_ones_stay():
    def lose(points, _):
        points[20 : 20 + LONGEST_GAP] = points[60 : 61 + LONGEST_GAP] = np.nan
        points[100:103, 2] = points[140:170, 3] = points[:2, 0] = np.nan

    given = changed(bugs(WALK, 0.3), lose).with_points()
    smoothed = smooth(given)
    assert set(smoothed.frame) - set(given.frame) == set(range(20, 20 + LONGEST_GAP))
    assert np.nanmax(misses(smoothed, bugs(WALK).in_frames(smoothed.frame))) < 2.5
    assert (smoothed.confidence == FILLED).sum() == 4 * LONGEST_GAP + 3
    assert (~smoothed.placed).sum() == np.isnan(smoothed.xy[..., 0]).sum() == 32


@pytest.mark.parametrize("noise", [0, 0.4])
@pytest.mark.parametrize(
    "path",
    [
        line((0, 20, 20), (80, 20, 20), (83, 200, 20), (160, 200, 20)),
        line((0, 20, 20), (80, 20, 20), (81, 200, 150), (160, 200, 150)),
        line((0, 20, 20), (80, 20, 20), (83, 80, 20), (86, 20, 20), (160, 20, 20)),
        100 + 100j + 25 * np.exp(1j * np.arange(160) * 2 * np.pi / 10),
    ],
    ids=["dart", "cut", "strike", "beat"],
)
def test_fast_motion_is_not_blunted(path, noise):
    errors = misses(smooth(bugs([path], noise)), bugs([path]))
    assert errors.max() < 2.5
    assert errors.mean() < 1


def test_nothing_is_filled_in_between_places_far_apart_or_between_tracks():
    a, b = line((0, 20, 20), (40, 20, 20)), line((0, 20, 60), (40, 20, 60))
    a[20:23], a[23:], b[:30] = np.nan, 300 + 200j, np.nan
    given = bugs([a, b])
    assert misses(smooth(given), given).max() < 0.01


def test_depth_is_smoothed_where_it_is_known():
    rng, flat = np.random.default_rng(0), bugs(roaming(1, 200, 0, 1000), 0.3)
    depth = 800 + rng.normal(0, 5, (200, 4, 1))
    depth[:, 3] = np.nan
    smoothed = smooth(replace(flat, points=np.concatenate([flat.xy, depth], -1).astype(np.float32)))
    assert smoothed.points[:, :3, 2].std() < 3
    assert np.isnan(smoothed.points[:, 3, 2]).all()
    assert smoothed.placed.all()


@pytest.mark.parametrize("seed", range(40))
def test_any_input_keeps_its_points_and_stays_finite(seed):
    rng = np.random.default_rng(seed)
    frame, track = np.nonzero(rng.random((rng.integers(1, 60), 2)) < rng.random())
    points = rng.normal(0, 10.0 ** rng.integers(-2, 12), (len(frame), 4, 2))
    points[rng.random(points.shape[:2]) < rng.random()] = np.nan
    confidence = rng.choice([np.nan, 0, -1, 1e-9, 0.5, 3, np.inf][: rng.integers(1, 8)], points.shape[:2])
    given = Poses.of(BUG, frame, points, confidence=confidence, track=track).with_points()
    smoothed = smooth(given)
    assert np.isfinite(smoothed.xy[smoothed.placed]).all()
    kept = np.isin(2 * smoothed.frame + smoothed.track, 2 * given.frame + given.track)
    assert (smoothed.placed[kept].sum(axis=1) >= given.placed.sum(axis=1)).all()


def test_one_point_that_beats_on_a_still_body_keeps_its_swing():
    def whisk(points, _):
        points[:, 0, 1] += 3 * np.sin(np.arange(200) * 2 * np.pi / 6)

    smoothed = smooth(changed(bugs([np.full(200, 100 + 100j)], 0.5), whisk))
    assert smoothed.xy[:, 0, 1].std() > 0.85 * 3 / 2**0.5
    assert smoothed.xy[:, 3, 1].std() < 0.35


def test_a_point_that_comes_and_goes_is_not_filled_in():
    def lick(points, _):
        points[np.arange(200) % 8 >= 3, 0] = np.nan

    assert smooth(changed(bugs(WALK, 0.3), lick)).placed[:, 0].sum() == 75
