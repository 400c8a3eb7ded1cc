import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from posepick.core.poses import COLUMNS, Poses, Visibility
from posepick.core.skeleton import Skeleton

SKELETON = Skeleton(("a", "b", "c"))


@st.composite
def poses(draw, frames=5):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, dims = draw(st.integers(0, 8)), draw(st.integers(2, 3))

    def some(*shape):
        return np.where(rng.random(shape) < 0.2, np.nan, rng.integers(-40, 400, shape) / 4)

    return Poses.of(
        SKELETON,
        rng.integers(frames, size=n),
        some(n, 3, dims),
        confidence=some(n, 3),
        visibility=rng.integers(-1, 3, (n, 3)),
        track=rng.integers(-1, 2, n),
        track_names=draw(st.permutations(["x", "y"])),
        category=rng.integers(-1, 2, n),
        category_names=["cat", "dog"],
        score=some(n),
        box=some(n, 1) * np.ones(4),
        area=some(n),
        crowd=rng.random(n) < 0.3,
    )


@given(poses())
def test_rows_are_sorted_and_a_point_has_coordinates_exactly_when_it_is_placed(poses):
    assert (np.diff(poses.frame) >= 0).all()
    assert_array_equal(np.isfinite(poses.xy).all(axis=-1), poses.placed)
    assert np.isnan(poses.points[~poses.placed]).all()


def test_infinite_and_half_given_points_are_absent_and_negative_ones_are_kept():
    made = Poses.of(SKELETON, [0], [[[1e300, 0], [1, np.nan], [-3, 0]]], confidence=1.3)
    assert made.visibility.tolist() == [[0, 0, 2]]
    assert (made.xy[0, 2, 0], made.confidence[0, 2]) == pytest.approx((-3, 1.3))


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="shape"):
        Poses.of(SKELETON, [0], np.zeros((1, 2, 2)))
    with pytest.raises(TypeError, match="scores"):
        Poses.of(SKELETON, [0], np.zeros((1, 3, 2)), scores=[1])


@given(poses(frames=1))
def test_records_round_trip_through_json(poses):
    records = json.loads(json.dumps(poses.to_records(), allow_nan=False))
    back = Poses.from_records(SKELETON, 0, records)
    assert back.to_records() == records
    for name in set(COLUMNS) - {"track", "category"} if len(poses) else ():
        assert_array_equal(getattr(back, name), getattr(poses, name))


def test_a_keypoint_added_later_is_unlabelled_in_old_records():
    back = Poses.from_records(SKELETON, 4, [{"points": [[1, 2], [None, None]]}])
    assert back.visibility.tolist() == [[Visibility.VISIBLE, Visibility.ABSENT, Visibility.UNLABELLED]]


@given(poses(), poses())
def test_concatenating_merges_tracks_by_name(first, second):
    first, second = first.with_dims(3), second.with_dims(3)
    joined = Poses.concatenate([first, second])
    for frame in range(5):
        assert joined.at(frame).to_records() == first.at(frame).to_records() + second.at(frame).to_records()


@given(poses())
def test_ways_to_take_frames_agree(poses):
    by_frame = [record for _, some in poses.by_frame() for record in some.to_records()]
    assert by_frame == poses.to_records()
    assert poses.between(1, 3).to_records() == poses.in_frames([1, 2]).to_records()
    assert poses.with_frames(-poses.frame).at(-2).to_records() == poses.at(2).to_records()


@given(poses())
def test_shifting_moves_points_and_boxes_but_not_depth(poses):
    moved = poses.shifted(100, -2)
    assert_array_equal(moved.points, poses.points + np.array([100, -2, 0])[: poses.dims])
    assert_array_equal(moved.box, poses.box + np.array([100, -2, 0, 0]))


@given(poses())
def test_another_skeleton_is_joined_by_name(poses):
    other = poses.with_skeleton(Skeleton(("C", "new", "a")))
    assert_array_equal(other.points[:, [0, 2]], poses.points[:, [2, 0]])
    assert (other.visibility[:, 1] == Visibility.UNLABELLED).all()
    assert np.isnan(other.points[:, 1]).all()
