from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera, extent
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.models import Example, Picture
from posepick.models.builtin.data.pixels import DecodedPicture
from posepick.models.builtin.data.subjects import gather
from posepick.models.builtin.data.views import View
from posepick.models.builtin.pose_model import CROP, Framing
from posepick.models.windows import GREY, Window, whole

EARS = Skeleton.from_names(["nose", "left_ear", "right_ear", "tail"])
NOTHING = Picture("nothing", lambda: None)


def example(skeleton, points, **columns):
    return Example(NOTHING, Poses.of(skeleton, np.zeros(len(points)), points, **columns), True)


def marked(x, y, radius):
    pixels = np.full((300, 400, 3), GREY, np.uint8)
    pixels[y - radius : y + radius + 1, x - radius : x + radius + 1, 2] = 255
    return DecodedPicture(Image.fromarray(pixels), None)


def mark_in(pixels):
    """Blue over green, beyond what a change of colour makes of the grey."""
    weights = (pixels[..., 2].astype(float) - pixels[..., 1] - 15).clip(0)
    y, x = np.indices(weights.shape) + 0.5
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


def mouse(size=100, angle=0.0):
    places = np.array([-0.5j, -0.15 - 0.3j, 0.15 - 0.3j, 0.5j]) * size * np.exp(1j * angle) + 200 + 150j
    return np.stack([places.real, places.imag], axis=-1).round().astype(int)


@pytest.mark.parametrize("seed", range(60))
def test_a_marked_pixel_and_its_keypoint_land_together(seed, monkeypatch):
    monkeypatch.setattr("posepick.models.builtin.data.views._COVERED", 0)
    size = int(np.random.default_rng(seed).integers(30, 280))
    poses = [mouse(size, angle * (seed % 2)) for angle in (1, 2, 3, 4)]
    labels = gather([example(EARS, poses)], EARS)
    subject = labels.subjects[0]
    view, patch = labels.crop(subject, seed), labels.surroundings(subject)
    source = marked(*poses[0][1], radius=round(view.step))
    points, visibility = labels.target(subject, view)
    ear = 2 if view.mirrored else 1
    for cutout in (source.cutout(view), source.part(patch).cutout(view.within(patch))):
        if visibility[ear] == Visibility.ABSENT:
            assert view.edge
            assert np.isnan(points[ear]).all()
        elif not view.edge and (abs(points[ear, :2] / (view.width, view.height) - 0.5) < 0.45).all():
            assert mark_in(cutout.pixels) == pytest.approx(points[ear, :2], abs=max(0.5, 0.4 / view.step))


def test_what_lies_beyond_a_views_edge_is_grey_and_absent():
    labels = gather([example(EARS, [[(50, 10), (30, 20), (70, 20), (50, 90)]])], EARS)
    view = View(49.5, 49.5, 1, 96, 96, edge=(0, 1, 60))
    pixels = np.array(view.cut(Image.new("RGB", (100, 100), "red")))
    assert (pixels[60:] == GREY).all()
    assert (pixels[:60] == (255, 0, 0)).all()
    assert labels.target(labels.subjects[0], view)[1].tolist() == [2, 2, 2, Visibility.ABSENT]


def test_a_long_subject_gets_a_long_crop_and_lies_along_it_if_it_turns():
    upright = gather([example(EARS, [mouse()] * 4)], EARS).framing
    assert (upright.width, upright.height, upright.axis) == (96, 256, None)
    labels = gather([example(EARS, [mouse(angle=angle) for angle in range(6)])], EARS)
    assert (labels.framing.width, labels.framing.height, labels.framing.axis) == (256, 96, (0, 3))
    for subject in labels.subjects:
        for view in (0, 1):  # The second is mirrored.
            whole = replace(labels.crop(subject, view), edge=None)
            nose, left, right, tail = labels.target(subject, whole)[0]
            assert tail[0] - nose[0] > 70
            assert left[1] > right[1]
    assert gather([example(EARS, [mouse()])], EARS).framing[:2] == Framing()[:2]


def test_subjects_that_are_partly_out_of_view_do_not_shape_the_crop():
    stout, head = mouse() * (1.5, 1), mouse().astype(float)
    head[3] = np.nan
    lean = mouse() * (1.1, 1)
    whole = gather([example(EARS, [stout, lean, lean])], EARS).framing
    with_heads = gather([example(EARS, [stout, lean, lean, head, head])], EARS).framing
    assert whole[:2] == with_heads[:2] == (96, 256)


@given(st.floats(0.2, 9), st.floats(-4, 4), st.booleans())
def test_a_window_inverts(step, angle, mirrored):
    window, points = Window(31, -7, step, 64, 96, angle, mirrored), np.array([(0.0, 0), (5, 80)])
    assert window.from_picture(window.to_picture(points)) == pytest.approx(points, abs=1e-6)


def test_a_whole_frame_at_its_own_scale_keeps_its_pixels():
    pixels = np.random.default_rng(0).integers(0, 255, (50, 70, 3), np.uint8)
    cut = np.array(whole((70, 50), 1, 32).cut(Image.fromarray(pixels)))
    assert cut.shape == (64, 96, 3)
    assert (cut[:50, :70] == pixels).all()


def test_a_window_outside_the_picture_is_grey():
    assert (marked(5, 5, 1).cutout(Window(-900, 40, 3, 32, 32)).pixels == GREY).all()


def test_a_mirror_swaps_names_and_flags_together():
    labels = gather([example(EARS, [[(50, 10), (30, 20), (np.nan, np.nan), (50, 90)]])], EARS)
    points, visibility = labels.target(labels.subjects[0], View(50, 50, 1, 100, 100, mirrored=True))
    assert visibility.tolist() == [2, Visibility.ABSENT, 2, 2]
    assert np.isnan(points[1, :2]).all()
    assert points[2, :2].tolist() == [70, 20]


def test_a_sided_point_without_a_twin_is_not_learnt_from_a_mirror():
    skeleton = Skeleton.from_names(["left_paw", "left_ear", "right_ear", "tail"])
    labels = gather([example(skeleton, [[(1, 2), (30, 20), (70, 20), (50, 90)]])], skeleton)
    points, visibility = labels.target(labels.subjects[0], View(50, 50, 1, 100, 100, mirrored=True))
    assert visibility.tolist() == [Visibility.UNLABELLED, 2, 2, 2]
    assert np.isnan(points[0]).all()


@pytest.mark.parametrize(("names", "mirrored"), [(EARS.names, 8), (("nose", "paw1", "paw2", "tail"), 0)])
def test_only_a_skeleton_with_pairs_is_mirrored(names, mirrored):
    skeleton = Skeleton.from_names(names)
    labels = gather([example(skeleton, [[(50, 10), (30, 20), (70, 20), (50, 90)]])], skeleton)
    assert sum(labels.crop(labels.subjects[0], view).mirrored for view in range(16)) == mirrored


@pytest.mark.parametrize(
    ("angles", "turning"),
    [(np.linspace(-0.2, 0.2, 12), False), ([1.57, -1.57] * 6, False), (range(12), True)],
)
def test_subjects_that_point_any_way_are_recognised(angles, turning):
    poses = np.array([-40j, -10 - 30j, 10 - 30j, 40j]) * np.exp(1j * np.array(angles))[:, None]
    assert gather([example(EARS, np.dstack([poses.real, poses.imag]))], EARS).turning is turning


def test_a_partly_labelled_subject_is_cropped_whole():
    full = np.array([(50, 10), (30, 20), (70, 20), (50, 90)])
    partly = example(EARS, [2 * full + 100], visibility=[[2, 2, 2, Visibility.UNLABELLED]])
    labels = gather([example(EARS, [full]), partly], EARS)
    subject = labels.subjects[1]
    assert extent(subject.outline) == pytest.approx(extent(2 * full + 100))
    assert np.isnan(labels.target(subject, labels.crop(subject, 0))[0][3]).all()


def test_crops_follow_the_boxes_that_are_given():
    tight = example(EARS, [[(50, 10), (30, 20), (70, 20), (50, 90)]])
    loose = replace(tight, picture=replace(NOTHING, boxes=np.array([(0, -30, 100, 160)])))
    sides = [
        np.mean([(ls := gather([e], EARS)).crop(ls.subjects[0], v).step for v in range(6)])
        for e in (tight, loose)
    ]
    assert sides[1] / sides[0] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("points", [np.zeros((0, 4, 2)), np.full((2, 4, 2), np.nan)])
def test_labels_with_no_usable_point_are_refused(points):
    with pytest.raises(PosepickError, match="nothing to learn"):
        gather([example(EARS, points)], EARS)


def test_depth_looks_the_same_at_any_distance():
    def cutout(distance):
        y, x = (np.indices((400, 400)) - 199.5) * distance / 500
        ball = distance + 50 - np.sqrt((50**2 - x**2 - y**2).clip(0))
        depth = np.where(np.hypot(x, y) < 50, ball, 0).astype(np.uint16)
        source = DecodedPicture.of(Picture("ball", lambda: depth, camera=Camera(500, 500, 200, 200)))
        return source.cutout(Window(199.5, 199.5, 500 / distance, CROP, CROP))

    near, far = cutout(400), cutout(800)
    assert far.depth_range[0] - near.depth_range[0] == pytest.approx(400, abs=2)
    assert np.abs(near.pixels[..., 0].astype(int) - far.pixels[..., 0]).mean() < 3
    assert np.ptp(near.pixels[..., 0]) > 100


@given(st.floats(-60, 160), st.floats(-60, 130), st.floats(0.1, 4), st.booleans())
def test_the_quick_cut_is_the_usual_one_up_to_rounding(x, y, step, mirrored):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (70, 100, 3), np.uint8))
    window = Window(x + 0.0137, y + 0.0271, step, 48, 32, mirrored=mirrored)
    np.testing.assert_allclose(window.cut_upright(image), np.array(window.cut(image), int), atol=3)
