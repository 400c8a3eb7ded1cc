import json

import numpy as np
import pytest

from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.metrics import evaluate
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton

SKELETON = Skeleton(tuple("abcd"))
BODY = np.array([[0, 0], [100, 0], [100, 50], [0, 50]], float)
ASIDE = np.array([200, 0])


def poses(frames, bodies, **columns):
    return Poses.of(SKELETON, frames, np.reshape(bodies, (-1, 4, 2)), **columns)


def test_error_and_pck_by_hand():
    guess = BODY + np.array([[3, 4], [0, 20], [np.nan, np.nan], [0, 0]])
    result = evaluate(poses([7], BODY), poses([7], guess))
    assert result.keypoints == pytest.approx({"a": 0.05, "b": 0.2, "c": 1, "d": 0})
    assert (result.error, result.pck, result.error_px) == pytest.approx((1.25 / 4, 0.5, 25 / 3))
    assert result.error_3d is None


def test_subjects_are_matched_whatever_their_order_and_the_rest_are_missed_or_false():
    truth = poses([0, 0, 1], [BODY, BODY + 300, BODY])
    result = evaluate(truth, poses([0, 0, 0, 1], [BODY + 900, BODY + 300, BODY, BODY + 900]))
    assert result.match.tolist() == [2, 1, -1]
    assert result.found.tolist() == [True, True, False]
    assert result.errors.mean(axis=1).tolist() == [0, 0, 1]
    assert (result.missed, result.false, result.false_frames.tolist()) == (1, 2, [0, 1])
    assert (result.recall, result.precision) == pytest.approx((2 / 3, 0.5))


def test_a_poor_pose_has_its_own_error_but_is_not_found():
    result = evaluate(poses([0], BODY), poses([0], BODY).shifted(40, 0))
    assert (result.error, result.recall, result.precision) == pytest.approx((0.4, 0, 0))


def test_false_subjects_count_only_in_complete_frames():
    truth = poses([0, 1], [BODY, BODY])
    predicted = poses([0, 0, 1], [BODY + 500, BODY, BODY])
    partly = evaluate(truth, predicted, complete=[1])
    assert (partly.false, partly.precision, partly.ap) == (0, 1, pytest.approx(1))
    assert evaluate(truth, predicted, complete=[]).precision is None
    assert evaluate(truth, predicted).ap < 0.9


def test_frames_decide_what_is_scored_and_rows_keep_their_numbers():
    truth, predicted = poses([0, 2], [BODY] * 2), poses([0, 1, 2, 3], [BODY + 9, BODY, BODY, BODY])
    assert evaluate(truth, predicted).false == 1
    result = evaluate(truth, predicted, frames=[2, 3])
    assert (result.error, result.false_frames.tolist(), result.match.tolist()) == (0, [3], [-1, 2])
    assert np.isnan(result.errors[0]).all()


def test_barely_seen_subjects_and_crowds_are_neither_scored_nor_make_a_prediction_false():
    truth = poses(
        [0, 0, 0],
        [BODY, BODY + 300, BODY],
        visibility=[[2] * 4, [2, 0, 0, 0], [0] * 4],
        crowd=[False, False, True],
        box=[[np.nan] * 4, [np.nan] * 4, [900, 900, 100, 100]],
    )
    result = evaluate(truth, poses([0] * 4, [BODY, BODY + 305, BODY + 900, BODY + 910]))
    assert (result.subjects, result.error, result.false) == (1, 0, 0)


def test_five_points_are_enough_in_a_large_skeleton():
    skeleton = Skeleton(tuple(map(str, range(20))))
    points = np.random.default_rng(0).uniform(0, 100, (2, 20, 2))
    truth = Poses.of(skeleton, [0, 1], points, visibility=2 * (np.arange(20) < [[4], [5]]))
    assert evaluate(truth, truth).found.tolist() == [False, True]


def test_a_small_subject_counts_as_half_the_median_size():
    truth = poses([0, 1, 2], [BODY, BODY, BODY / 10])
    whole = evaluate(truth, truth.shifted(1, 0))
    assert whole.errors[:, 0] == pytest.approx([0.01, 0.01, 0.02])
    part = evaluate(truth[2:], truth.shifted(1, 0), median_size=whole.median_size)
    assert part.error == pytest.approx(0.02)


def test_paired_rows_are_never_rematched():
    truth, crossed = poses([0, 0], [BODY, BODY + ASIDE]), poses([0, 0], [BODY + ASIDE, BODY])
    assert evaluate(truth, crossed).error == 0
    paired = evaluate(truth, crossed, paired=True)
    assert (paired.error, paired.ap) == (2, 0)


def test_keypoints_are_joined_by_name():
    truth = poses([0], BODY)
    assert evaluate(truth, Poses.of(Skeleton(tuple("DCBA")), [0], [BODY[::-1]])).error == 0
    with pytest.raises(PosepickError, match="share no name"):
        evaluate(truth, Poses.of(Skeleton(tuple("wxyz")), [0], [BODY]))


def test_nothing_to_score_is_valid_json():
    nothing = Poses.empty(SKELETON)
    empty, missed = (
        json.loads(json.dumps(evaluate(truth, nothing).to_dict(), allow_nan=False))
        for truth in (nothing, poses([0], BODY))
    )
    measures = ("ap", "pck", "error", "error_px", "recall", "precision")
    assert [empty[name] for name in measures] == [None] * 6
    assert [missed[name] for name in measures] == [0, 0, 1, None, 0, None]


@pytest.mark.parametrize(("model", "mm"), [("deepprior", 20.75), ("deepprior_pp", 12.24), ("v2v", 8.42)])
def test_published_3d_errors(shared, model, mm):
    arrays, skeleton = np.load(shared / "data/nyu/poses.npz"), Skeleton(tuple(map(str, range(14))))
    truth, predicted = (Poses.of(skeleton, np.arange(8252), arrays[name]) for name in ("truth", model))
    result = evaluate(truth, predicted, paired=True, camera=Camera(588.03, -587.07, 320, 240))
    assert result.error_3d == pytest.approx(mm, abs=0.005)
