"""Merges of frames with several subjects, identities, classes, boxes and removed keypoints."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from support.outside_files import OUTSIDE
from support.projects import beside, coco_labels, dlc_table, labels_of, walk

import posepick
from posepick import Poses, Project, Skeleton
from posepick.loop.merging.label_merge import merged

A, B, C = [[10, 10], [20, 10]], [[50, 40], [60, 40]], [[80, 20], [85, 25]]
MOVED_A, MOVED_B = [[12, 10], [20, 10]], [[50, 40], [66, 40]]
NAN = [np.nan, np.nan]


def poses(*subjects, **columns):
    points = np.reshape(subjects, (-1, 2, 2))
    return Poses.of(Skeleton(("nose", "tail")), np.zeros(len(subjects)), points, **columns)


def correct(number, label):
    with Project() as project:
        (frame,) = project.frames.numbered(number)
        project.frames.save_label(frame, label, complete=True, origin="page", base=frame.label)


def export(format, dest="out"):
    assert posepick.export(format, dest, what="labels").problems == []


def points(frame=10):
    return np.nan_to_num(labels_of("pose-project")[frame].poses.xy, nan=-1).round(2).tolist()


@pytest.mark.parametrize(
    ("before", "theirs", "ours", "both", "clash"),
    [
        ([A], [MOVED_A], [A, B], [MOVED_A, B], False),
        ([A], [B, A], [MOVED_A], [MOVED_A, B], False),
        ([A, B], [MOVED_B], [MOVED_A, B], [MOVED_B], True),
        ([A, B], [MOVED_A, B], [MOVED_B], [MOVED_A, MOVED_B], True),
        ([A, B], [B, A], [MOVED_B], [MOVED_B], False),
        ([A], [A, B], [MOVED_A, MOVED_B], [MOVED_A, B], True),
        ([A, B], [A], [B], [A], True),
    ],
)
def test_each_subject_is_merged_by_itself(before, theirs, ours, both, clash):
    result, clashed = merged(poses(*before), poses(*theirs), poses(*ours))
    assert (result.xy.tolist(), clashed) == (both, clash)


@pytest.mark.parametrize("format", OUTSIDE)
def test_an_edited_copy_from_before_a_swap_and_a_correction_undoes_neither(label, format):
    label([10, 30])
    export(format)
    shutil.copytree("out", "copy")
    label([10], x=40)
    posepick.skeleton(rename={"nose": "tail", "tail": "nose"})
    export(format)
    OUTSIDE[format]("copy").put(10, {"nose": (20, 30), "tail": (55, 55)})
    shutil.copytree("copy", "out", dirs_exist_ok=True)
    result = posepick.import_files("out")
    assert (result.changed, result.unchanged, result.problems) == (1, 1, [])
    assert (points(10), points(30)) == ([[[40, 30], [55, 55]]], [[[20, 30], [50, 60]]])


@pytest.mark.parametrize("format", OUTSIDE)
def test_a_removed_keypoint_s_points_outlast_corrections_and_exports(label, format):
    label([10])
    export(format)
    posepick.skeleton(remove=["tail"])
    correct(10, poses([[40, 30], NAN]))
    export(format)
    posepick.skeleton(add=["tail"])
    assert points() == [[[40, 30], [50, 60]]]
    export(format)
    assert posepick.import_files("out").unchanged == 1


@pytest.mark.parametrize("format", [name for name in OUTSIDE if name != "lightning-pose"])
@pytest.mark.parametrize("first", [False, True])
def test_a_subject_of_removed_keypoints_alone_is_no_change_and_returns(label, format, first):
    label([10])
    correct(10, poses([A[0], NAN], B))
    if first:
        export(format)
    posepick.skeleton(remove=["nose"])
    correct(10, poses(MOVED_B))
    export(format), export(format)
    assert posepick.import_files("out").unchanged == 1
    posepick.skeleton(add=["nose"])
    assert points() == [[[66, 40], [50, 40]], [[-1, -1], [10, 10]]]
    export(format, "out" if first or format not in ("yolo", "deeplabcut") else "new")  # They have no room.
    assert posepick.import_files("out").unchanged == 1


def test_a_subject_that_yolo_cannot_hold_and_a_box_that_nobody_drew_are_no_changes(label):
    label([10])
    correct(10, poses([[-9, 5], NAN], B))
    export("yolo"), export("yolo")
    OUTSIDE["yolo"]("out").put(10, {"nose": (5, 5), "tail": B[1]})
    assert posepick.import_files("out").changed == 1
    assert points() == [[[-9, 5], [-1, -1]], [[5, 5], B[1]]]
    assert np.isnan(labels_of("pose-project")[10].poses.box).all()


def test_the_only_class_of_a_user_s_coco_file_is_no_change(label):
    label([10])
    theirs = coco_labels(Path("theirs.json"), {"a.jpg": [[1, 2, 2]] * 2}, names=["nose", "tail"])
    export("coco", theirs), export("coco", theirs)
    assert [a["category_id"] for a in json.loads(theirs.read_text())["annotations"]] == [1, 1]
    assert posepick.import_files(theirs).unchanged == 1


@pytest.mark.parametrize("format", ["deeplabcut", "lightning-pose", "coco", "csv"])
def test_a_prelabel_that_someone_cleared_stays_so_and_fails_nothing(video, format):
    dlc_table(beside(video), walk(60))
    first, second = sorted(pick.frame for pick in posepick.pick(video, n=2, audit=0).picks)
    posepick.export(format, "out")
    OUTSIDE[format]("out", "queue").put(first, {})
    assert posepick.export(format, "out").problems == []
    assert [(n, len(found)) for n, found in OUTSIDE[format]("out", "queue").rows()] == [
        (first, 0),
        (second, 3),
    ]


def test_an_identity_has_one_individual_in_every_row_and_keeps_its_name(label):
    label([10, 30])
    correct(10, poses(A, B, track=[0, 1], track_names=["bob", "al"]))
    correct(30, poses(C, track=[0], track_names=["bob"]))
    config = {"scorer": "me", "multianimalproject": True, "individuals": ["m1", "m2"], "video_sets": None}
    Path("out").mkdir()
    Path("out/config.yaml").write_text(yaml.safe_dump(config | {"multianimalbodyparts": ["nose", "tail"]}))
    export("deeplabcut")
    table = pd.read_hdf(path := Path("out/labeled-data/cam/CollectedData_me.h5"))
    assert table["me", "m2", "nose", "x"].tolist() == [10, 80]
    table.loc[table.index[1], ("me", "m2", "nose", "x")] = 77
    table.to_hdf(path, key="df_with_missing", mode="w")
    path.with_suffix(".csv").unlink()
    assert posepick.import_files("out").changed == 1
    assert labels_of("pose-project")[30].poses.track_names == ("bob",)
