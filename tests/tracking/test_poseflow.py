from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from posepick import formats
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.tracking import poseflow, track, track_chunks

BODY = np.array([[0, 0], [30, 10], [60, 0], [30, -15], [20, 30]], float)


def moving(frames, places, body=BODY, **columns):
    points = np.asarray(places, float)[:, None] + body
    return Poses.of(Skeleton(tuple(map(str, range(points.shape[1])))), frames, points, **columns)


def crowd(seed):
    """Four subjects that wander in a small space, and often go undetected in whole or in part."""
    rng = np.random.default_rng(seed)
    places = (rng.uniform(0, 300, (4, 2)) + rng.normal(0, 15, (80, 4, 2)).cumsum(axis=0)).reshape(-1, 2)
    frames = rng.choice([1, 1, 1, 2, 50], 80).cumsum().repeat(4)
    poses = moving(frames, places, visibility=2 * (rng.random((320, 5)) < 0.6))
    return poses[rng.random(320) < 0.7]


@pytest.mark.parametrize(
    "body", [BODY, [[0, 0], [40, 0]], [[0, 0], [2, 1], [4, 0]], [[0, 0]]], ids=["full", "thin", "tiny", "dot"]
)
def test_two_subjects_that_pass_each_other_keep_their_tracks(body):
    x = np.arange(60) * 5
    places = np.stack([np.c_[x, 0 * x], np.c_[300 - x, 0 * x + 18]], axis=1).reshape(-1, 2)
    shuffle = np.lexsort((np.random.default_rng(0).random(120), np.arange(60).repeat(2)))
    tracked = track(moving(np.arange(60).repeat(2), places[shuffle], np.array(body)))
    assert tracked.track_names == ("0", "1")
    assert len(set(zip(tracked.track, shuffle % 2, strict=True))) == 2


@pytest.mark.parametrize(("unseen", "same"), [(1, True), (100, True), (101, False)])
@pytest.mark.parametrize("company", [False, True])
def test_a_track_may_go_unseen_for_100_frames(unseen, same, company):
    other = list(range(110)) if company else []
    tracked = track(moving([0, 1, 2 + unseen, *other], [[0, 0]] * 3 + [[900, 0]] * len(other)))
    first, _, back = tracked.track[tracked.xy[:, 0, 0] == 0]
    assert (first == back) == same
    assert len(tracked) == 3 + len(other)


def test_a_newcomer_far_away_does_not_take_a_lost_track():
    assert track(moving([0, 5], [[0, 0], [900, 0]])).track.tolist() == [0, 1]


def test_a_lone_subject_is_followed_however_fast():
    assert track(moving([0, 1, 2], [[0, 0], [900, 0], [0, 900]])).track.tolist() == [0, 0, 0]


def test_given_identities_settle_a_tie_but_not_a_plain_case():
    tie = moving([0, 0, 1, 1], [[0, 0], [0, 0], [5, 0], [-5, 0]], track=[0, 1, 1, 0])
    assert track(tie).track.tolist() == [0, 1, 1, 0]
    plain = moving([0, 0, 1, 1], [[0, 0], [90, 0]] * 2, track=[0, 1, 1, 0])
    assert track(plain).track.tolist() == [0, 1, 0, 1]


def test_landmarks_other_classes_and_empty_rows_never_join_an_animal():
    animal, landmarks = [2, 2, 2, 0, 0], [0, 0, 0, 2, 2]
    poses = moving(
        range(5),
        [[0, 0]] * 5,
        visibility=[animal, landmarks, animal, [0] * 5, animal],
        category=[0, 0, 1, 0, 0],
        category_names=["mouse", "rat"],
    )
    assert track(poses).track.tolist() == [0, 1, 2, -1, 0]


def test_no_poses():
    assert len(track(Poses.empty(Skeleton(("a",))))) == 0


@given(st.integers(0, 1000), st.lists(st.integers(0, 900), max_size=12))
def test_chunks_and_batches_make_no_difference(seed, cuts):
    poses = crowd(seed)
    whole = track(poses)
    assert_array_equal(whole.points, poses.points)
    real = whole[whole.track >= 0]
    assert len(set(zip(real.frame, real.track, strict=True))) == len(real)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(poseflow, "_POINTS_AT_ONCE", 300)
        patch.setattr(poseflow, "_CANDIDATES_AT_ONCE", 5)
        chunks = track_chunks(poses.between(*edges) for edges in pairwise([0, *sorted(cuts), 10**6]))
        names = [int(chunk.track_names[i]) if i >= 0 else -1 for chunk in chunks for i in chunk.track]
    assert names == whole.track.tolist()


def test_two_real_flies_among_stray_detections(shared):
    poses = formats.read(shared / "predictions/fly-pair/centered_pair_predictions.slp").clips[0].read()
    tracked = track(Poses.of(poses.skeleton, poses.frame, poses.points, confidence=poses.confidence))
    assert np.sort(np.bincount(tracked.track))[-2:].tolist() == [1100, 1100]
