import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from posepick.core.poses import Poses
from posepick.core.presets import COCO_17
from posepick.core.skeleton import Skeleton
from posepick.signals import score

pytestmark = pytest.mark.filterwarnings("error")
N, NOSE, WRIST = 200, 0, 9


def walk(seed=0, start=0, speed=1):
    """(N, 17, 2) a subject of about 100 px that drifts sideways, with a little noise."""
    rng = np.random.default_rng(seed)
    points = np.random.default_rng(0).uniform(0, 100, (17, 2)) + rng.normal(0, 0.05, (N, 17, 2))
    points[..., 0] += start + speed * np.arange(N)[:, None]
    return points


def one(points, frames=None, **columns):
    return Poses.of(COCO_17, np.arange(N) if frames is None else frames, points, **columns)


def auto(poses, frames=None, **options):
    return score([poses].copy, frames, **options)


def doubts(scores):
    return {f: scores.reason(f, COCO_17) for f in scores.frame.tolist() if scores.doubtful(f)}


def top(scores):
    return scores.frame[scores.score.argmax()]


@pytest.mark.parametrize("speed", [0, 1, 40])
def test_smooth_motion_is_not_doubted(speed):
    scores = auto(one(walk(speed=speed)))
    assert (doubts(scores), scores.suspects(5)) == ({}, [])
    assert scores.score.max() < 0.01
    assert scores.reason(5, COCO_17) == "nothing stands out in the predictions"


@pytest.mark.parametrize("frames", [np.arange(N), 3 + 3 * np.arange(N), np.r_[:50, 10**9 : 10**9 + 150]])
def test_a_jump_is_found_at_its_frame_number(frames):
    points = walk()
    points[70, WRIST, 1] += 41
    scores = auto(one(points, frames))
    assert doubts(scores) == {frames[70]: "left wrist jumps 41 px and returns"}
    assert (top(scores), scores.suspects(frames[70])) == (frames[70], [(0, WRIST)])


def test_a_point_that_stays_away_is_not_said_to_return():
    points = walk()
    points[70:72, WRIST, 1] += 41
    points[120:125, NOSE, 1] += 60
    found = doubts(auto(one(points)))
    assert found[70] == found[71] == "left wrist is 41 px off its path through the neighbouring frames"
    assert found[120] == "nose jumps 60 px from the frame before"
    assert found[122] == "nose is in an unusual place for the rest of the pose"
    assert 72 not in found


def test_a_whole_subject_jumps():
    points = walk()
    points[70, :, 1] += 500
    assert doubts(auto(one(points))) == {70: "a subject jumps 500 px and returns"}


def test_nothing_is_compared_across_a_hole():
    points = walk()
    points[100:] += 500
    assert doubts(auto(one(points, np.r_[:100, 110:210]))) == {}


def test_a_missing_point_is_missing_and_no_jump():
    points = walk(speed=20)
    points[70, WRIST] = points[100:106, NOSE] = np.nan
    poses = one(points, confidence=1)
    assert doubts(auto(poses)) == {70: "left wrist vanishes for 1 frame"} | dict.fromkeys(
        range(100, 106), "nose is missing, though it is usually found"
    )
    assert auto(poses, signal="jump").score.max() < 0.001
    assert auto(poses, signal="shape").score.max() < 0.002


@pytest.mark.parametrize("scale", [1, 100])
def test_low_confidence_on_any_scale(scale):
    confidence = np.full((N, 17), 0.95)
    confidence[70, NOSE], confidence[90] = 0.12, 1.3
    scores = auto(one(walk(), confidence=confidence * scale))
    assert doubts(scores) == {70: f"nose has confidence {0.12 * scale:.2f}"}
    assert top(scores) == 70
    assert scores.score.min() >= 0


def test_a_point_that_is_always_hidden_is_no_news_but_a_lost_model_is():
    confidence = np.full(17, 0.95)
    confidence[WRIST] = 0.05
    assert doubts(auto(one(walk(), confidence=confidence))) == {}
    assert len(doubts(auto(one(walk(), confidence=0.1)))) == N


def test_the_subjects_score_stands_in_for_confidence():
    scores = auto(one(walk(), score=np.where(np.arange(N) == 70, 0.2, 0.9)))
    assert (top(scores), doubts(scores)) == (70, {70: "a subject has confidence 0.20"})


def test_crossing_animals_whose_ids_swap_are_one_swap_and_no_bad_pose():
    later = (np.arange(N) >= 110).astype(int)
    poses = Poses.concatenate(
        [one(walk(), track=later), one(walk(1, 200, -1), track=1 - later).shifted(0, 20)]
    )
    scores = auto(poses)
    assert (top(scores), doubts(scores)) == (110, {110: "two subjects swap identities"})
    assert auto(poses, signal="jump").score.max() < 0.001


@pytest.mark.parametrize("broken", [False, True])
def test_missing_or_broken_identities_are_tracked_and_suspects_keep_the_input_order(broken):
    points = np.stack([walk(), walk(1, 400)], axis=1)
    points[71, 0, WRIST, 1] += 41
    points[1::2] = points[1::2, ::-1]
    ids = np.arange(2 * N) if broken else None
    scores = auto(one(points.reshape(-1, 17, 2), np.arange(N).repeat(2), track=ids))
    assert doubts(scores) == {71: "left wrist jumps 41 px and returns"}
    assert scores.suspects(71) == [(1, WRIST)]


@pytest.mark.parametrize("others", [0, 1])
def test_a_subject_vanishes(others):
    poses = Poses.concatenate([one(walk())[np.arange(N) != 70], *[one(walk(1, 400))] * others])
    scores = auto(poses, np.arange(N))
    assert (top(scores), doubts(scores)) == (70, {70: "a subject vanishes for 1 frame"})


def test_stray_detections():
    ghost = one(walk(1, 400))
    fragment = one(walk(1, 900), visibility=2 * (np.arange(17) < 2))
    assert doubts(auto(Poses.concatenate([one(walk()), ghost.at(70), fragment.between(120, 125)]))) == {
        70: "a subject appears for only 1 frame"
    } | dict.fromkeys(range(120, 125), "a detection has only 2 points")


def test_a_subject_that_leaves_is_worth_less_than_one_that_flickers():
    scores = auto(one(walk())[np.r_[:70, 71:150]], np.arange(N))
    assert scores.reason(180, COCO_17) == "1 subject fewer than usual"
    assert 0 < scores.score[180] < scores.score[70] / 3


def test_fixed_landmarks_are_not_missed_on_the_animal():
    body = np.arange(17) < 13
    poses = Poses.concatenate([one(walk(), visibility=2 * body), one(walk(speed=0), visibility=2 * ~body)])
    assert doubts(auto(poses)) == {}


def test_stills_are_judged_by_shape_wherever_and_however_large():
    rng, points = np.random.default_rng(0), walk()
    points[70, WRIST] += 60
    turned = points @ [1, 1j] * np.exp(rng.uniform(0, 1, (N, 1)) + 1j * rng.uniform(0, 7, (N, 1)))
    scores = auto(one(np.stack([turned.real, turned.imag], axis=-1)), ordered=False)
    assert (top(scores), doubts(scores)) == (
        70,
        {70: "left wrist is in an unusual place for the rest of the pose"},
    )


def test_scores_follow_the_error_across_files_and_ignore_zoom_and_depth():
    noise = np.random.default_rng(0).normal(0, 1, (N, 17, 2))
    small, large = auto(one(walk() + noise)), auto(one(walk() + 4 * noise))
    assert 2.5 < large.score.mean() / small.score.mean() < 5
    assert "wobble" in " ".join(doubts(auto(one(walk() + 5 * noise), signal="jitter")).values())
    zoomed = np.dstack([3 * (walk() + noise), 1000 * noise[..., 0]])
    assert auto(one(zoomed)).score == pytest.approx(small.score, rel=0.01)


@pytest.mark.parametrize(("model", "least"), [("deepprior", 0.82), ("deepprior_pp", 0.91), ("v2v", 0.93)])
def test_the_worst_tenth_of_real_predictions_is_found(shared, model, least):
    arrays = np.load(shared / "data/nyu/poses.npz")
    points = arrays[model][..., :2]
    errors = np.linalg.norm(points - arrays["truth"][..., :2], axis=-1).mean(axis=1)
    bad = errors >= np.quantile(errors, 0.9)
    scores = auto(Poses.of(Skeleton(tuple(map(str, range(14)))), np.arange(len(points)), points)).score
    assert mannwhitneyu(scores[bad], scores[~bad]).statistic / bad.sum() / (~bad).sum() >= least
