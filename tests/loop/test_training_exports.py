"""COCO, YOLO and CSV going out, and coming back."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO
from support.projects import MOUSE, beside, dlc_table, labels_of, poses_at, walk
from support.videos import number_of, numbered_frame, numbered_video

import posepick
from posepick import PosepickError, Poses, Project, formats
from posepick.media import read_image, save_png


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return [numbered_video(folder / f"cam{i}.mp4", 20, first=100 * i) for i in range(5)]


def label(folder, source, frames, poses_of=poses_at, audit=False):
    with Project(folder, create=True) as project:
        project.set_skeleton(project.skeleton or MOUSE)
        source = project.sources.add(source)
        for number in frames:
            project.frames.keep_image(source, number, project.sources.media(source).read(number))
            frame = project.frames.ensure(source, number)
            project.frames.save_label(frame, poses_of(number), complete=True, origin="test", base=None)
            project.db.update("frames", frame.id, audit=audit)


def varied(frame):
    """Frame 0 has every flag, a class, a box, a crowd and a point outside the picture. Frame 1 is empty."""
    if frame:
        return Poses.empty(MOUSE) if frame == 1 else poses_at(frame)
    points = np.concatenate([walk(1), walk(1) + 9, walk(1)])
    points[1, 0] = -20, 5
    return Poses.of(
        MOUSE,
        [0, 0, 0],
        points,
        visibility=[[2, 1, 0], [2, 2, -1], [0, 0, 0]],
        box=[[30, 20, 35, 28], [80, 20, 30, 30], [1, 1, 9, 9]],
        crowd=[False, False, True],
        category=[0, -1, -1],
        category_names=["=rat"],
        track=[0, 1, -1],
        track_names=["007", "+1"],
    )


def counts(result):
    return result.added, result.changed, result.unchanged, result.left_out


def sides(format, dest):
    """For each side, the numbers that its pictures show."""
    if format == "yolo":
        spec = yaml.safe_load((dest / "data.yaml").read_text())
        pictures = {side: (dest / spec[side]).iterdir() for side in ("train", "val")}
    else:
        files = {side: COCO(dest / f"annotations/{side}.json") for side in ("train", "val")}
        pictures = {side: [dest / i["file_name"] for i in file.imgs.values()] for side, file in files.items()}
    return [sorted(number_of(read_image(path)) for path in paths) for paths in pictures.values()]


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_a_video_is_on_one_side_stays_there_and_audit_frames_are_on_neither(videos, tmp_path, folder, format):
    for video in videos[:4]:
        label(folder, video, [1, 2])
    label(folder, videos[0], [9], audit=True)
    posepick.export(format, tmp_path / "out", project=folder)
    train, val = sides(format, tmp_path / "out")
    assert sorted(train + val) == [100 * i + n for i in range(4) for n in (1, 2)]
    assert len(val) == 2
    for video in videos:
        label(folder, video, [3, 4, 5])
    posepick.export(format, tmp_path / "out", with_audit=True, project=folder)
    later_train, later_val = sides(format, tmp_path / "out")
    assert set(train) < set(later_train) and set(val) < set(later_val)
    assert not {n // 100 for n in later_train} & {n // 100 for n in later_val}
    assert (len(later_train + later_val), 9 in later_train + later_val) == (23, False)


def test_audit_frames_alone_make_no_yolo_set(videos, tmp_path, folder):
    label(folder, videos[0], [9], audit=True)
    with pytest.raises(PosepickError, match="would train on the audit frames"):
        posepick.export("yolo", tmp_path / "out", with_audit=True, project=folder)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_one_video_is_cut_in_time_and_the_export_says_so(videos, tmp_path, folder, format):
    label(folder, videos[0], range(0, 20, 2))
    assert "last frames of cam0" in posepick.export(format, tmp_path / "out", project=folder).notes[0]
    assert sides(format, tmp_path / "out")[1] == [16, 18]


@pytest.mark.parametrize("format", ["yolo", "csv"])
@pytest.mark.parametrize("stills", [False, True])
def test_labels_that_come_back_change_nothing(videos, tmp_path, folder, format, stills):
    for number in range(3):
        save_png(numbered_frame(number), tmp_path / f"images/a.{number}.png")
    label(folder, tmp_path / "images" if stills else videos[0], range(3), varied)
    (path,) = posepick.export(format, tmp_path / "out", project=folder).files
    before = {file: file.stat().st_mtime_ns for file in path.parent.rglob("*.*")}
    posepick.export(format, tmp_path / "out", project=folder)
    assert {file: file.stat().st_mtime_ns for file in path.parent.rglob("*.*")} == before
    assert counts(posepick.import_files(path, project=folder)) == (0, 0, 3, 0)
    assert counts(posepick.import_files(path, project=tmp_path / "new")) == (3, 0, 0, 0)
    assert counts(posepick.import_files(path, project=tmp_path / "new")) == (0, 0, 3, 0)
    if format == "csv":
        assert [labels_of(tmp_path / "new")[n].poses.to_records() for n in range(3)] == [
            varied(n).to_records() for n in range(3)
        ]


def test_yolo_keeps_flags_classes_and_boxes_in_range_and_states_what_it_loses(videos, tmp_path, folder):
    label(folder, videos[0], range(3), varied)
    result = posepick.export("yolo", tmp_path / "out", project=folder)
    spec = yaml.safe_load(result.files[0].read_text())
    assert (spec["kpt_shape"], spec["flip_idx"], spec["names"]) == (
        [3, 3],
        [0, 2, 1],
        {0: "=rat", 1: "subject"},
    )
    rows = np.loadtxt(tmp_path / "out/labels/train/cam0__000000.txt")
    assert (rows[:, 0].tolist(), rows[:, 7::3].tolist()) == ([0, 1], [[2, 1, 0], [0, 2, 0]])
    np.testing.assert_allclose(
        rows[:, 1:5] * [96, 64, 96, 64], [[48, 34.5, 35, 28], [88.25, 35.5, 15.5, 30]], atol=1e-3
    )
    assert rows[1, 5:8].tolist() == [0, 0, 0]
    assert (tmp_path / "out/labels/train/cam0__000001.txt").read_text() == ""
    for loss in ("1 points outside", "1 unlabelled points", "1 crowd", "1 boxes were cut", "2 identities"):
        assert loss in " ".join(result.notes)


def test_a_correction_in_a_yolo_file_changes_only_that_point(videos, tmp_path, folder):
    label(folder, videos[0], range(3), varied)
    posepick.export("yolo", tmp_path / "out", project=folder)
    rows = np.loadtxt(path := tmp_path / "out/labels/train/cam0__000000.txt")
    rows[0, 5:8] = 0.5, 0.25, 1
    np.savetxt(path, rows, "%g")
    assert counts(posepick.import_files(tmp_path / "out", project=folder)) == (0, 1, 2, 0)
    wanted = varied(0).to_records()
    wanted[0]["points"][0], wanted[0]["visibility"][0] = [47.5, 15.5], 1
    assert labels_of(folder)[0].poses.to_records() == wanted
    assert "1 frames already had other poses" not in str(
        posepick.export("yolo", tmp_path / "out", project=folder)
    )


def test_no_cell_of_a_csv_is_a_formula_or_a_number_in_disguise(videos, tmp_path, folder):
    label(folder, videos[0], [0], varied)
    posepick.skeleton(rename={"nose": "=1+1", "left_ear": "box", "right_ear": "é_x"}, project=folder)
    (path,) = posepick.export("csv", tmp_path / "out", project=folder).files
    head, first, second, _ = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert (head[6], first[4:6], second[4]) == ("'=1+1_x", ["'007", "'=rat"], "'+1")
    file = formats.read(path)
    assert file.skeleton.names == ("=1+1", "box", "é_x")
    assert file.clips[0].read().to_records() == varied(0).to_records()


@pytest.mark.parametrize("format", ["yolo", "csv"])
def test_prelabels_count_only_once_corrected(video, tmp_path, folder, format):
    dlc_table(
        beside(video), walk(200) - np.array([[0, 40], [0, 0], [0, 0]])
    )  # The nose is outside the picture.
    posepick.pick(video, n=3, audit=0, project=folder)
    (path,) = posepick.export(format, tmp_path / "out", project=folder).files
    assert counts(posepick.import_files(path, project=folder)) == (0, 0, 0, 3)
    edited = path if format == "csv" else next(path.parent.glob("labels/queue/*"))
    rows = [line.split("," if format == "csv" else " ") for line in edited.read_text().splitlines()]
    rows[-1][9] = "0.25"
    edited.write_text("".join(("," if format == "csv" else " ").join(row) + "\n" for row in rows))
    assert counts(posepick.import_files(path, project=folder)) == (1, 0, 0, 2)
    with pytest.raises(PosepickError, match="left alone"):
        posepick.export(format, path, what="labels", project=folder)


@pytest.mark.parametrize("format", ["yolo", "csv"])
def test_predictions_read_back_the_same(video, tmp_path, folder, format):
    points = walk(200)
    points[5], points[6, 1] = np.nan, np.nan
    posepick.import_files(dlc_table(beside(video), points), project=folder)
    for _ in range(2):
        (path,) = posepick.export(format, tmp_path / "out", what="predictions", project=folder).files
    file = formats.read(path)
    (clip,) = file.clips
    poses = clip.in_pixels(lambda _: (96, 64)).read()
    assert (clip.kind, file.skeleton.names, Path(clip.video).stem) == ("predictions", MOUSE.names, "cam")
    assert poses.frame.tolist() == [n for n in range(200) if n != 5]
    np.testing.assert_allclose(poses.xy, points[poses.frame], atol=1e-3)
    np.testing.assert_allclose(poses.confidence[poses.placed], 0.99, atol=1e-5)


@pytest.mark.parametrize("format", ["deeplabcut", "lightning-pose", "sleap", "coco", "yolo"])
def test_a_keypoint_renamed_since_goes_out_under_the_name_that_it_has_there(videos, tmp_path, folder, format):
    label(folder, videos[0], [1])
    posepick.export(format, tmp_path / "out", project=folder)
    label(folder, videos[0], [2])
    posepick.skeleton(rename={"nose": "snout"}, project=folder)
    file = formats.read(posepick.export(format, tmp_path / "out", project=folder).files[0])
    assert file.skeleton.names == MOUSE.names
    np.testing.assert_allclose(file.clips[0].read().xy, walk([1, 2]), atol=1e-3)


def test_a_file_of_the_users_is_not_replaced_by_a_split(videos, tmp_path, folder):
    label(folder, videos[0], [1])
    (theirs := tmp_path / "out/annotations/val.json").parent.mkdir(parents=True)
    theirs.write_text(text := json.dumps({"images": [], "annotations": []}))
    (problem,) = posepick.export("coco", tmp_path / "out", project=folder).problems
    assert problem.startswith(f"{theirs} is not as an export left it")
    assert theirs.read_text() == text
