import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from posepick.core.geometry import Camera, box_overlap, extent, longer_side, nan_mean

boxes = arrays(float, 4, elements=st.integers(0, 9))


@given(arrays(float, (2, 4, 3), elements=st.floats(-1e4, 1e4)), arrays(bool, (2, 4)))
def test_extent_is_the_tightest_box_round_the_placed_points(points, missing):
    points[missing] = np.nan
    for pose, gone, box in zip(points, missing, extent(points), strict=True):
        seen = pose[~gone, :2]
        assert_array_equal(box, [*seen.min(axis=0), *np.ptp(seen, axis=0)] if len(seen) else np.nan)
        assert_array_equal(extent(pose), box)
        assert_array_equal(longer_side(pose), box[2:].max())


def test_extent_keeps_leading_axes():
    assert extent(np.zeros((0, 5, 3, 2))).shape == (0, 5, 4)


@given(boxes, boxes)
def test_overlap_equals_a_count_of_pixels(a, b):
    masks = np.zeros((2, 20, 20), bool)
    for mask, (x, y, width, height) in zip(masks, np.array([a, b], int), strict=True):
        mask[y : y + height, x : x + width] = True
    assert box_overlap(a, b) == pytest.approx(masks.all(axis=0).sum() / max(masks.any(axis=0).sum(), 1))


@pytest.mark.filterwarnings("error")
def test_nothing_gives_no_warning():
    assert_array_equal(nan_mean(np.array([[1, np.nan, 3], [np.nan] * 3]), 1), [2, np.nan])
    assert box_overlap(np.full(4, np.nan), np.ones(4)) == 0


@given(arrays(float, (3, 3), elements=st.floats(1, 2000)))
def test_camera_round_trip(points):
    camera = Camera(588, -587, 320, 240)
    x, y, depth = camera.to_space(points).T
    assert_allclose(np.column_stack([588 * x / depth + 320, -587 * y / depth + 240, depth]), points)


def test_camera_by_hand():
    assert Camera(500, 250, 320, 240).to_space(np.array([420.0, 140, 1000])).tolist() == [200, -400, 1000]
