"""Plain CSVs as spreadsheets and MediaPipe's users leave them. All are generated."""

import numpy as np
import pytest

from posepick import PosepickError, formats
from posepick.core.presets import LAYOUTS

BODY = LAYOUTS["mediapipe-33"].names
AXES = ("x", "y", "z", "visibility")


def landmark(n):
    return f"{0.1 + n / 50:.2f},0.5,-0.3,0.9"


def wide(heading):
    heads = [heading(n, axis) for n in range(33) for axis in AXES]
    return f"frame,{','.join(heads)}\n4,{','.join(map(landmark, range(33)))}\n5{',0' * 132}\n"


def long(head, name):
    return f"frame,{head},x,y,z,visibility\n" + "".join(f"4,{name(n)},{landmark(n)}\n" for n in range(33))


MEDIAPIPE = {
    "names": wide(lambda n, axis: f"{BODY[n]}_{axis}"),
    "x1": wide(lambda n, axis: f"{axis[0]}{n + 1}"),
    "landmark_0_x": wide(lambda n, axis: f"landmark_{n}_{axis}"),
    "id": long("landmark_id", str),
    "index": long("index", str),
    "id and name": long("LandmarkID,landmark_name", lambda n: f"{n},{BODY[n]}"),
    "enum": long("landmark", lambda n: f"PoseLandmark.{BODY[n]}"),
}


@pytest.mark.parametrize("layout", MEDIAPIPE)
def test_mediapipes_body_is_fractions_with_no_depth(put, layout):
    file = formats.read(put("a.csv", MEDIAPIPE[layout]))
    (clip,) = file.clips
    poses = clip.in_pixels(lambda _: (200, 100)).read()
    assert (clip.kind, file.skeleton.names, poses.frame.tolist()) == ("predictions", BODY, [4])
    np.testing.assert_allclose(poses.points[0, BODY.index("left_wrist")], [79.5, 49.5], atol=1e-3)
    assert np.allclose(poses.confidence, 0.9) and file.skeleton.edges


@pytest.mark.parametrize("visibility", ["", ",0.0"])
def test_mediapipes_hands_are_predictions_though_they_have_no_confidence(put, visibility):
    rows = (f"0,{hand},{n},0.{hand + 3},0.5,-0.01{visibility}\n" for hand in (0, 1) for n in range(21))
    file = formats.read(
        put("a.csv", f"Frame,Hand,Landmark,X,Y,Z{',visibility' * bool(visibility)}\n{''.join(rows)}")
    )
    (clip,) = file.clips
    assert (clip.kind, clip.units, file.skeleton) == ("predictions", "fractions", LAYOUTS["hand-21"])
    assert clip.read().placed.all() and np.allclose(clip.read().xy[:, 0, 0], [0.3, 0.4])


def test_the_parts_of_a_holistic_model_are_numbered_apart(put):
    text = "frame,type,id,x,y,z,visibility\n0,pose,0,0.2,0.5,0.1,0.9\n0,left_hand,0,0.3,0.5,0.1,0\n"
    file = formats.read(put("a.csv", text))
    assert (file.skeleton.names, file.clips[0].read().placed.tolist()) == (
        ("pose_0", "left_hand_0"),
        [[True, True]],
    )


def test_pixels_are_taken_where_a_script_saved_them(put):
    both = "frame,landmark,x_norm,y_norm,x_px,y_px\n0,nose,0.1,0.2,16,24\n0,tail,0.2,0.2,32,24\n"
    scaled = "frame,landmark,x,y,z,visibility\n0,nose,16,24,-80,0.9\n0,tail,32,24,30,0.5\n"
    for text in (both, scaled):
        (clip,) = formats.read(put("a.csv", text)).clips
        assert (clip.units, clip.read().points.tolist()) == ("pixels", [[[16, 24], [32, 24]]])
    text = "Frame,Landmark_ID,Normalized_X,Normalized_Y\n0,a,0.1,0.2\n0,b,0.2,0.2\n"
    assert formats.read(put("a.csv", text)).clips[0].units == "fractions"


@pytest.mark.parametrize(
    "rows", ["0,nose,-0.1,-0.6,-0.3,0.9\n0,left_hip,0.1,0.01,0,0.9\n", "0,nose,120,300,900,\n"]
)
def test_points_in_space_are_refused(put, rows):
    with pytest.raises(PosepickError, match="in space"):
        formats.read(put("a.csv", "frame,landmark,x,y,z,visibility\n" + rows))


@pytest.mark.parametrize(
    "row",
    [
        "Total,12,,30,40",
        ",Total,,30,40",
        "Mean,4.5,,15,20",
        "Average,4,,15,20",
        ",,,px,px",
        ",-,,-,-",
        "Saved by Ann,,,,",
    ],
)
def test_a_row_that_holds_no_pose_is_passed_over_with_a_word(put, row):
    file = formats.read(
        put("a.csv", f"video,frame,track,a_x,a_y\nv.mp4,3,Max,10,20\n{row}\nv.mp4,9,Max,20,20\n")
    )
    assert [(clip.video, clip.frames.tolist()) for clip in file.clips] == [("v.mp4", [3, 9])]
    assert not file.problems and "a remark (3)" in file.notes[0]


def test_an_empty_column_costs_only_its_keypoint(put):
    file = formats.read(
        put("a.csv", "frame,mood,a_x,a_y,a_z,b_x,b_y\n3,calm,10,20,,30,\n4,calm,11,20,,31,\n")
    )
    assert file.clips[0].read().visibility.tolist() == [[2, -1]] * 2
    assert "(2, the first on line 2)" in file.notes[0] and "(mood)" in file.notes[1]


def test_a_point_column_may_be_called_landmark_id(put):
    file = formats.read(put("a.csv", "Frame,LandmarkID,X,Y\n0,0,10,20\n0,1,30,40\n"))
    assert (file.skeleton.names, file.clips[0].read().xy.tolist()) == (("0", "1"), [[[10, 20], [30, 40]]])
