"""A plain CSV, as scripts write it and as spreadsheets save it again."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ReadOptions
from posepick.formats.tools.plain_csv import table

HEAD = "frame,track,nose_x,nose_y,nose_conf,tail_x,tail_y,tail_conf\n"
WIDE = HEAD + "3,a,1.5,20,0.9,,,\n7,b,3.5,40,1.3,5,60,0.5\n"
LONG = "frame,track,keypoint,x,y,confidence\n3,a,nose,1.5,20,0.9\n7,b,tail,5,60,0.5\n7,b,nose,3.5,40,1.3\n"
SAVED = {
    "as it is": lambda text: text,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "title and empty rows": lambda text: "Day 1, box x\n,,\n" + text.replace("\n", "\n,,\n\n"),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "a margin and a note": lambda text: "".join(f",{line},note\n" for line in text.splitlines()),
    "a note of two lines": lambda text: text.replace("\n", ',"a, ""b""\nc"\n'),
    "as R has it": lambda text: text.replace(",,,", ",NA,NA,NA").replace(",a,", ', "a",'),
    "twice over": lambda text: text + text,
    "no last cells": lambda text: text.replace(",,,\n", "\n"),
    "other headings": lambda text: text.replace("frame,track", "Frame #,Animal ID").replace("x,", "X (px),"),
    "as pandas has it": lambda text: text.replace("\n3,", "\n3.0,").replace(",,,", ",NaN,NaN,NaN"),
}


def records(path):
    (clip,) = formats.read(path).clips
    return clip.kind, clip.read().frame.tolist(), clip.read().to_records()


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
def test_any_way_of_saving_gives_the_same_poses(put, monkeypatch, text, saved):
    monkeypatch.setattr(table, "_BLOCK_CELLS", 1)
    kind, frames, (first, second) = records(put("a.csv", SAVED[saved](text)))
    assert (kind, frames, first["track"], second["track"]) == ("predictions", [3, 7], "a", "b")
    assert (first["points"], second["points"]) == ([[1.5, 20], [None, None]], [[3.5, 40], [5, 60]])
    assert second["confidence"] == [1.3, 0.5]


@pytest.mark.parametrize("head", ["a_x,a_y", "x_a,y_a", "a.x,a.y", "a X,a Y"])
def test_a_keypoints_columns_have_several_spellings(put, head):
    file = formats.read(put("a.csv", f"frame,{head}\n0,10,20\n0,30,40\n"))
    assert (file.skeleton.names, file.clips[0].kind) == (("a",), "labels")
    assert file.clips[0].read().xy.tolist() == [[[10, 20]], [[30, 40]]]


@pytest.mark.parametrize(
    ("cells", "flags"),
    [("0 1 2", [0, 1, 2]), ("0 1 1", [0, 2, 2]), ("absent Occluded TRUE", [0, 1, 2])],
)
def test_flags_are_cocos_or_yes_and_no(put, cells, flags):
    rows = "".join(f"a.png,{name},5,6,{cell}\n" for name, cell in zip("abc", cells.split(), strict=True))
    assert records(put("a.csv", "image,keypoint,x,y,visibility\n" + rows))[2][0]["visibility"] == flags


@pytest.mark.parametrize("text", ["frame,x10,y10,x9,y9\n0,7,8,5,6\n", "frame,joint,x,y\n0,10,7,8\n0,9,5,6\n"])
def test_numbered_keypoints_take_the_users_names(put, text):
    file = formats.read(put("a.csv", text), options=ReadOptions(Skeleton(("a", "b"))))
    assert (file.skeleton.names, file.clips[0].read().xy.tolist()) == (("a", "b"), [[[5, 6], [7, 8]]])


def test_each_video_is_a_clip_and_images_are_in_natural_order(put):
    text = "file,frame,a_x,a_y\nv.mp4,4,5,6\nd\\10.png,,5,6\nw.avi,4,,\nd\\2.png,,7,8\n"
    first, stills, second = formats.read(put("a.csv", text)).clips
    assert (first.video, second.video, second.frames.tolist(), len(second.read())) == (
        "v.mp4",
        "w.avi",
        [4],
        0,
    )
    assert stills.images == ("d/2.png", "d/10.png")
    np.testing.assert_array_equal(stills.read().xy[:, 0, 0], [7, 5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a_x,a_y\n5,6\n", "no column `frame`"),
        ("frame,x,y\n0,5,6\n", "no column `keypoint`"),
        ("frame,a,b\n0,5,6\n", "no header was found"),
        ("frame,a_x,a_y,b_x\n0,5,6,7\n", "x or y column of 'b'"),
        ("frame,a_x,a_y,a_x\n0,5,6,7\n", "same as another"),
        ("frame,x1,y1,x2,y2,conf\n0,5,6,7,8,1\n", "boxes but no keypoints"),
        ("frame,x_min,y_min,x_max,y_max\n0,5,6,7,8\n", "no header was found"),
        ("frame,inst0.a.x,inst0.a.y\n0,5,6\n", "several subjects in one row"),
        ("frame,a_x,a_y,a_z\n0,5,6,7\n", "z columns"),
        ("frame,a_x,a_y\n0,0.1,0.2\n1,0.3,0.4\n", "not pixels"),
        ("frame,a_x,a_y\n0.5,5,6\n", "Line 2 has no image, and no frame"),
        ("frame,a_x,a_y\n0,5,6,7\n", "Line 2 has 4 cells"),
        ('frame,a_x,a_y\n0,"5,6\n1,5,6\n', "line 2 has a quotation mark that is not closed"),
        ('frame,a_x,a_y\n0,"1,234",6\n', "thousands separator"),
        ('frame,a_x,a_y\n0,1.5,"6,5"\n', "decimal mark is unclear"),
        ("frame,a_x,a_y,a_visibility\n0,5,6,7\n", "If it is a confidence"),
        (LONG + "7,b,nose,9,9,1\n", "Line 5 repeats"),
        (LONG + "8,b,Nose,9,9,1\n", "'Nose' where others have 'nose'"),
        ("image,a_x,a_y\na.png,5,6\nb,5,6\nc,5,6\n", "Line 3 has no image's name"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(put, text, cause):
    with pytest.raises(PosepickError, match=rf"a\.csv.*{cause}"):
        formats.read(put("a.csv", text))


NAME = st.sampled_from(
    ["x", "y", "box", "id", "NA", "007", "3.0", "-1", "鼻", "+", "'=a", "a_x", "instance"]
) | st.text("ab1_.,;'\"=-é ", min_size=1, max_size=4).filter(lambda name: name == name.strip())


@given(st.lists(NAME, min_size=1, max_size=3, unique=True), NAME, NAME)
def test_any_names_read_back_the_same(tmp_path_factory, sequence, names, track, category):
    skeleton = Skeleton(tuple(names))
    points = np.arange(2.0 * len(names)).reshape(1, -1, 2) + 5
    named = {"track_names": [track], "category_names": [category]}
    poses = Poses.of(skeleton, [1], points, confidence=0.5, score=0.25, track=0, category=0, **named)
    bundle = formats.Export("predictions", skeleton, sequences=[sequence(poses)])
    file = formats.read(formats.write("csv", bundle, tmp_path_factory.mktemp("out")).files[0])
    assert (file.skeleton.names, file.clips[0].read().to_records()) == (skeleton.names, poses.to_records())


def test_a_small_file_cannot_stand_for_huge_arrays(put):
    rows = "".join(f"{n},k{n % 1000},5,6\n" for n in range(6000))
    with pytest.raises(PosepickError, match="limit"):
        formats.read(put("a.csv", "frame,keypoint,x,y\n" + rows))


def test_a_file_that_ends_inside_a_name_gives_no_such_keypoint(put):
    file = formats.read(put("a.csv", LONG + "8,b,no"))
    assert (file.skeleton.names, file.clips[0].frames.tolist()) == (("nose", "tail"), [3, 7])
    assert "Line 5 has 3 cells" in file.problems[0]


def test_rows_that_turn_out_to_be_images_keep_their_own_pictures_digests(put):
    text = "frame,image,picture,nose_x,nose_y\n1,a.png,aa,1,1\n5,b.png,bb,2,2\n"
    (clip,) = formats.read(put("a.csv", text)).settled(lambda clip: True).clips
    assert [(name, clip.tags[i]["picture"]) for i, name in enumerate(clip.images)] == [
        ("a.png", "aa"),
        ("b.png", "bb"),
    ]
