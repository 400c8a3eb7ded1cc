"""From a teacher's joints to the user's, on generated poses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posepick import Poses, Skeleton, Visibility
from posepick.models.teaching.adaptation import Adaptation, fit_adaptation
from posepick.models.teaching.blend import Blend

THEIRS = Skeleton.from_names(["head", "left_hand", "right_hand", "left_foot", "right_foot", "navel"])
OURS = Skeleton.from_names([*THEIRS.names[:5], "hem"])
BY_NAME = np.diag([1.0, 1, 1, 1, 1, 0])
SHAPE = np.array([(0, -50), (30, -10), (-30, -10), (15, 50), (-15, 50), (0, 0)])


def bodies(count, seed):
    """Of any size, anywhere, and any way up."""
    rng = np.random.default_rng(seed)
    bent = (SHAPE + rng.normal(0, 5, (count, 6, 2))) @ (1, 1j)
    placed = bent * rng.uniform(0.7, 1.5, (count, 1)) * np.exp(6.3j * rng.random((count, 1)))
    return np.dstack([placed.real, placed.imag]) + rng.uniform(100, 500, (count, 1, 2))


def as_labelled(points):
    """The user's head is nearer the navel, and the hem lies between the navel and the feet."""
    ours = points.copy()
    ours[:, 0] = 0.8 * points[:, 0] + 0.2 * points[:, 5]
    ours[:, 5] = points[:, 3:].mean(axis=1)
    return ours


def poses(skeleton, points, **columns):
    return Poses.of(skeleton, range(len(points)), points, **columns)


def fitted(taught, labels, moments=None):
    return fit_adaptation(BY_NAME, taught, labels, np.arange(len(labels)) if moments is None else moments)


def misses(adaptation, labelled=as_labelled):
    new = bodies(50, 99)
    return np.linalg.norm(adaptation.apply(poses(THEIRS, new), OURS).xy - labelled(new), axis=-1).mean(axis=0)


def test_with_no_labels_a_keypoint_that_the_teacher_lacks_is_unlabelled():
    adapted = Adaptation.by_names(BY_NAME).apply(poses(THEIRS, points := bodies(3, 0)), OURS)
    assert np.allclose(adapted.xy[:, :5], points[:, :5])
    assert (adapted.visibility[:, 5] == Visibility.UNLABELLED).all()


def test_it_learns_the_users_joints_although_the_teacher_fails_now_and_then():
    points = bodies(20, 0)
    taught = points.copy()
    taught[::7, 1] += 60
    adaptation = fitted(poses(THEIRS, taught), poses(OURS, as_labelled(points)))
    assert misses(Adaptation.by_names(BY_NAME))[0] > 9
    assert misses(adaptation).max() < 2


def test_labels_that_only_scatter_round_the_teacher_hardly_move_it():
    points = bodies(10, 1)
    scattered = points + np.random.default_rng(1).normal(0, 4, points.shape)
    adaptation = fitted(poses(THEIRS, points), poses(OURS, scattered))
    assert misses(adaptation, lambda new: new)[:5].mean() < 1


def test_many_labels_of_a_few_moments_move_it_no_more_than_a_few_labels():
    points, moments = bodies(3, 1), np.repeat(range(3), 10)
    scattered = points + np.random.default_rng(1).normal(0, 6, points.shape)
    both = poses(THEIRS, points[moments]), poses(OURS, scattered[moments])
    assert misses(fitted(*both), lambda new: new)[:5].mean() > 4
    assert misses(fitted(*both, moments), lambda new: new)[:5].mean() < 1


def test_it_learns_from_a_user_who_moves_only_the_points_that_are_far_off():
    points = bodies(30, 4)
    labels = points.copy()
    labels[:12, 0] = as_labelled(points)[:12, 0]
    adaptation = fitted(poses(THEIRS, points), poses(OURS, labels))
    assert misses(adaptation)[0] < 0.8 * misses(Adaptation.by_names(BY_NAME))[0]


def test_it_follows_a_user_whose_left_is_the_teachers_right():
    points = bodies(6, 2)
    adaptation = fitted(poses(THEIRS, points), poses(OURS, points[:, OURS.flip_index]))
    assert misses(adaptation, lambda new: new[:, OURS.flip_index])[:5].max() < 0.5


def test_a_point_is_absent_under_the_confidence_at_which_the_user_leaves_it_out():
    points, confidence = bodies(10, 3), np.full((10, 6), 0.9)
    confidence[::2, 1] = 0.15
    taught = poses(THEIRS, points, confidence=confidence)
    labels = poses(OURS, np.where(confidence[..., None] > 0.5, points, np.nan))
    assert (fitted(taught, labels).apply(taught, OURS).placed == labels.placed).all()


@given(st.integers(0, 2**16), st.floats(0, 8))
def test_a_blend_places_what_either_places_and_never_outside_the_two(seed, weight):
    rng = np.random.default_rng(seed)
    taught, own = (
        poses(
            OURS,
            np.where(rng.random((4, 6, 1)) < 0.7, bodies(4, seed + i), np.nan),
            confidence=rng.random((4, 6)),
        )
        for i in (0, 1)
    )
    mixed = Blend(weight).mix(taught, own, Adaptation.by_names(BY_NAME))
    assert (mixed.placed == (taught.placed | own.placed)).all()
    low, high = np.fmin(taught.xy, own.xy)[mixed.placed], np.fmax(taught.xy, own.xy)[mixed.placed]
    assert ((mixed.xy[mixed.placed] >= low - 1e-3) & (mixed.xy[mixed.placed] <= high + 1e-3)).all()


@pytest.mark.parametrize(("weight", "near", "far"), [(0.25, 0.2, 0), (4, 0.8, 1)])
def test_a_blend_averages_near_points_and_chooses_between_far_ones(weight, near, far):
    sure, gaps = np.ones((2, 6)), np.array([0.5, 40])
    taught = poses(OURS, [SHAPE, SHAPE], confidence=sure)
    own = poses(OURS, SHAPE + gaps[:, None, None] * (1, 0), confidence=sure)
    mixed = Blend(weight).mix(taught, own, Adaptation.by_names(np.eye(6)))
    assert np.allclose((mixed.xy - taught.xy)[:, 0, 0] / gaps, [near, far], atol=0.01)


@pytest.mark.parametrize(("teacher_sure", "far"), [(0.8, 0), (0.05, 1)])
def test_a_student_of_equal_weight_overrules_only_a_teacher_that_is_unsure(teacher_sure, far):
    weak_at_head = replace(Adaptation.by_names(np.eye(6)), errors=np.array([0.08, *[0.03] * 5]))
    taught = poses(OURS, [SHAPE], confidence=np.full((1, 6), teacher_sure))
    own = poses(OURS, [SHAPE + np.array([40, 0])], confidence=np.full((1, 6), 0.95))
    mixed = Blend(1).mix(taught, own, weak_at_head)
    assert np.allclose((mixed.xy - taught.xy)[0, :, 0] / 40, far, atol=0.01)
