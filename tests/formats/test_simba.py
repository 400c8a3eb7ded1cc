"""SimBA's tables, with the headings that its steps give them."""

import numpy as np
import pytest

from posepick import formats
from posepick.core.errors import PosepickError

PAIR = ["Nose_1", "Tail_base_1", "Nose_2", "Tail_base_2"]


def table(names, index="", above=(), extra=(), fields="xyp"):
    """Three frames. A point's x is 10 times its place in `names`, plus the frame."""
    heading = [index, *(f"{name}_{field}" for name in names for field in fields), *extra]
    rows = [[first, *[word] * (len(heading) - 1)] for first, word in above] + [heading]
    for frame in range(3):
        points = [value for i in range(len(names)) for value in (10 * i + frame, 5.5, 0.9)]
        rows.append([frame, *points, *[1] * len(extra)])
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("index", "above"),
    [
        ("coords", [("scorer", "IMPORTED_POSE"), ("bodypart", "IMPORTED_POSE")]),
        ("coords", [("scorer", "DLC_multi"), ("bodyparts", "DLC_multi")]),
        ("", [("", "IMPORTED_POSE")] * 2),
        ('""', []),
        ("Unnamed: 0", []),
        ("scorer", []),
    ],
)
def test_each_heading_gives_the_same_tracks(put, index, above):
    file = formats.read(put("cam.csv", table(PAIR, index, above)))
    (clip,), poses = file.clips, file.clips[0].read()
    assert (file.format, clip.kind, clip.length) == ("simba", "predictions", 3)
    assert (file.skeleton.names, poses.track_names) == (("Nose", "Tail_base"), ("Animal_1", "Animal_2"))
    assert poses.at(2).points[..., 0].tolist() == [[2, 12], [22, 32]]
    np.testing.assert_allclose(poses.confidence, 0.9)


@pytest.mark.parametrize(
    ("names", "tracks", "keypoints"),
    [
        ("JJ_Nose_2 JJ_Ear_left_2 Si_Nose_1 Si_Ear_left_1", "JJ Si", "Nose Ear_left"),
        ("Animal_1_nose Animal_1_tail Animal_2_nose Animal_2_tail", "Animal_1 Animal_2", "nose tail"),
        ("a_1 b_1 c_1 a_2 b_2 d_2", "Animal_1 Animal_2", "a b c d"),
        ("Tail_1 Tail_2 Tail_3", "", None),
        ("left_ear left_paw right_ear right_paw", "", None),
        ("Paw_1 Paw_2 Ear_1 Ear_2", "", None),
        ("Mouse1_left_ear Mouse1_left_foot Mouse1_right_ear Mouse1_right_foot", "", None),
    ],
)
def test_animals_are_told_from_the_parts_of_one(put, names, tracks, keypoints):
    poses = formats.read(put("cam.csv", table(names.split()))).clips[0].read()
    assert poses.track_names == tuple(tracks.split())
    assert poses.skeleton.names == tuple((keypoints or names).split())


def test_features_are_passed_over_and_zeros_are_missing(put):
    text = table(PAIR, extra=["Centroid_x", "Centroid_y", "Nose_1_x_shifted", "Probability_Attack", "Attack"])
    file = formats.read(put("cam.csv", text.replace("21,5.5,0.9,31,5.5,0.9", "0,0,0,0.0,0.0,0.0")))
    assert file.skeleton.names == ("Nose", "Tail_base")
    assert file.clips[0].read().frame.tolist() == [0, 0, 1, 2, 2]
    assert any("features and behaviours (5)" in note for note in file.notes)


def test_a_table_with_a_frame_column_stays_a_plain_csv(put):
    assert formats.read(put("cam.csv", ",a_x,a_y,a_p,frame\n0,10,20,0.5,7\n")).clips[0].frames.tolist() == [7]


def test_the_projects_video_is_named(put):
    video = put("videos/cam.mp4")
    assert formats.read(put("csv/input_csv/cam.csv", table(PAIR))).clips[0].video == video.as_posix()


def test_points_in_space_and_repeated_columns_are_refused(put):
    with pytest.raises(PosepickError, match="3D"):
        formats.read(put("a.csv", table(PAIR, "coords", [("scorer", "IMPORTED_POSE")], fields="xyz")))
    with pytest.raises(PosepickError, match="'Nose_x' twice"):
        formats.read(put("b.csv", table(["Nose", "Nose"])))
