"""An export brings its own earlier work up to date, keeps everyone else's, and is safe to kill."""

import json
import shutil
import threading
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sleap_io
import yaml
from PIL import Image
from support.killing import killed_at
from support.outside_files import OUTSIDE, shown
from support.projects import beside, dlc_table, labels_of, walk
from support.videos import number_of, numbered_frame, numbered_video

import posepick
from posepick import PosepickError

TAIL = (50, 60)
every_format = pytest.mark.parametrize("format", OUTSIDE)


def noses(format, dest="out"):
    return sorted(
        (n, round(float(points["nose"][0]), 2)) for n, points in OUTSIDE[format](dest).rows() if points
    )


def stored(project="pose-project"):
    return {frame: label.poses.xy[0].round(2).tolist() for frame, label in labels_of(project).items()}


def export(format, dest="out", **options):
    return posepick.export(format, dest, **{"what": "labels"} | options)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@every_format
def test_a_correction_a_withdrawal_and_a_restored_label_reach_an_earlier_export(label, format):
    label([10, 30, 50])
    export(format)
    label([10], x=40)
    posepick.unlabel("cam.mp4", 30)
    assert export(format).problems == []
    assert noses(format) == [(10, 40), (50, 20)]
    posepick.restore("cam.mp4", 30)
    export(format)
    assert noses(format) == [(10, 40), (30, 20), (50, 20)]
    before = contents("out")
    assert export(format).frames == 3 and contents("out") == before
    posepick.unlabel("cam.mp4", [10, 30, 50])
    assert export(format).frames == 0 and noses(format) == []


@every_format
def test_an_edit_is_kept_and_named_while_the_rest_is_brought_up_to_date(label, format):
    label([10, 30])
    export(format)
    OUTSIDE[format]("out").put(10, {"nose": (77, 30), "tail": TAIL})
    label([10, 30], x=40)
    (problem,) = export(format).problems
    assert "changed 1 frame" in problem and "cam frame 10" in problem
    assert noses(format) == [(10, 77), (30, 40)]
    (problem,) = posepick.import_files("out").problems
    assert "would undo a later change" in problem and stored()[10][0] == [40, 30]
    assert export(format, overwrite=True).problems == []
    assert noses(format) == [(10, 40), (30, 40)]


@every_format
def test_changes_to_different_points_are_both_kept_even_in_a_copy_of_the_export(label, format):
    label([10])
    export(format)
    shutil.copytree("out", "mailed")
    OUTSIDE[format]("mailed").put(10, {"nose": (20, 30), "tail": (66, 50)})
    label([10], x=40)
    assert posepick.import_files("mailed").changed == 1
    assert stored() == {10: [[40, 30], [66, 50]]}


@pytest.mark.parametrize("format", [name for name, kind in OUTSIDE.items() if kind.can_blank])
def test_a_blanked_row_withdraws_its_label_and_is_not_refilled(label, format):
    label([10, 30])
    export(format)
    OUTSIDE[format]("out").put(10, {})
    assert export(format).problems and noses(format) == [(30, 20)]
    result = posepick.import_files("out")
    assert (result.withdrawn, result.unchanged, result.problems, list(stored())) == (1, 1, [], [30])
    assert export(format).problems == [] and noses(format) == [(30, 20)]


@every_format
def test_a_row_that_was_taken_out_is_the_user_s_to_settle(label, format):
    label([10, 30])
    export(format)
    OUTSIDE[format]("out").remove(10)
    assert "taken out" in export(format).problems[0] and noses(format) == [(30, 20)]
    assert "taken out" in posepick.import_files("out").problems[0] and list(stored()) == [10, 30]
    assert posepick.import_files("out", overwrite=True).withdrawn == 1
    assert export(format).problems == [] and list(stored()) == [30]


@every_format
def test_a_deleted_export_is_written_afresh_and_a_moved_one_is_still_updated(label, format):
    label([10, 30])
    export(format)
    shutil.move("out", "moved")
    label([10], x=40)
    for dest in ("out", "moved"):
        assert export(format, dest).problems == []
        assert noses(format, dest) == [(10, 40), (30, 20)]


@every_format
def test_swapped_names_change_nothing_on_the_way_back_and_reach_the_export(label, format):
    label([10])
    export(format)
    posepick.skeleton(rename={"nose": "tail", "tail": "nose"})
    assert posepick.import_files("out").unchanged == 1 and stored() == {10: [[20, 30], [50, 60]]}
    export(format)
    assert noses(format) == [(10, 50)]


@every_format
def test_labels_stay_with_the_recording_that_they_were_made_on(label, video, format):
    label([10, 30])
    export(format)
    numbered_video(video, 60, first=500)
    posepick.pick(video, n=1, strategy="random")
    OUTSIDE[format]("out").put(10, {"nose": (77, 30), "tail": TAIL})
    result = posepick.import_files("out")
    assert (result.added, result.changed, result.unchanged, result.problems) == (0, 1, 1, [])
    assert export(format).problems == [] and noses(format) == [(10, 77), (30, 20)]
    posepick.import_files("out", project="fresh")
    with posepick.Project("fresh") as project:
        assert sorted(shown(frame.image) for frame, _ in project.frames.labelled()) == [10, 30]


@pytest.mark.parametrize("format", ["csv", "sleap", "cvat", "label-studio"])
def test_two_recordings_of_one_name_share_an_export(label, video, format):
    label([10])
    numbered_video(video, 60, first=500)
    label([10], x=33)
    assert export(format).problems == [] and noses(format) == [(10, 20), (510, 33)]
    assert posepick.import_files("out").unchanged == 2
    assert posepick.import_files("out", project="fresh").added == 2


def test_a_file_with_no_pictures_still_goes_to_the_recording_that_it_came_from(label, video):
    label([10, 30])
    numbered_video(video, 60, first=500)
    assert posepick.import_files("given-0.csv").unchanged == 2
    assert label([10], x=33).added == 1


@pytest.mark.parametrize("format", ["deeplabcut", "lightning-pose", "coco", "yolo"])
def test_points_never_go_beside_another_project_s_picture(label, format):
    numbered_video("day2/cam.mp4", 60, first=500)
    label([10])
    export(format)
    label([10, 40], x=33, source="day2/cam.mp4", project="second")
    try:
        assert "another picture has their name" in export(format, project="second").problems[0]
    except PosepickError as error:
        assert "not the same video" in str(error)
    assert set(noses(format)) - {(540, 33)} == {(10, 20)}


def test_two_exports_to_one_folder_take_turns(label):
    numbered_video("other.mp4", 60, first=500)
    label(range(20), project="a")
    label(range(20), source="other.mp4", project="b")
    jobs = [threading.Thread(target=export, args=["lightning-pose"], kwargs={"project": p}) for p in "ab"]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, jobs))
    assert [n for n, _ in noses("lightning-pose")] == [*range(20), *range(500, 520)]


@pytest.mark.parametrize("format", ["yolo", "coco", "deeplabcut"])
def test_a_killed_export_ends_as_if_it_had_never_been_interrupted(label, format):
    label(range(0, 50, 10))
    export(format, "whole/out")
    names = set(contents("whole/out"))
    for step in count():
        dest = f"killed{step}/out"
        if not killed_at(step, lambda dest=dest: export(format, dest)):
            break
        assert export(format, dest).problems == []
        assert set(contents(dest)) == names and noses(format, dest) == noses(format, "whole/out")
        if format != "deeplabcut":
            assert contents(dest) == contents("whole/out")
    assert step > 5


def test_a_split_that_someone_edited_is_kept(label):
    label(range(0, 50, 10))
    export("coco")
    train = Path("out/annotations/train.json")
    data = json.loads(train.read_text())
    data["annotations"][0]["keypoints"][0] = 77
    train.write_text(edited := json.dumps(data))
    label([40], x=44)
    assert str(train) in export("coco").problems[0] and train.read_text() == edited
    assert json.loads(train.with_stem("val").read_text())["annotations"][0]["keypoints"][0] == 44


def test_what_the_user_added_to_an_export_survives_a_correction(label):
    label([10, 30])
    for format in ("coco", "yolo", "csv"):
        export(format, format)
    data = json.loads(Path("coco/labels.json").read_text())
    data["annotations"][0]["segmentation"] = [[1, 2, 3, 4, 5, 6]]
    Path("coco/labels.json").write_text(json.dumps(data))
    with Path("yolo/data.yaml").open("a") as file:
        file.write("path: /data/set\n")
    pd.read_csv("csv/labels.csv").assign(remark="check").to_csv("csv/labels.csv", index=False)
    label([10], x=40)
    export("coco", "coco"), export("yolo", "yolo")
    pose = json.loads(Path("coco/labels.json").read_text())["annotations"][0]
    assert (pose["keypoints"][0], pose["segmentation"]) == (40, [[1, 2, 3, 4, 5, 6]])
    assert yaml.safe_load(Path("yolo/data.yaml").read_text())["path"] == "/data/set"
    with pytest.raises(PosepickError, match="the column 'remark'"):
        export("csv", "csv")


@pytest.mark.parametrize("format", ["coco", "csv", "deeplabcut", "lightning-pose", "cvat", "label-studio"])
def test_a_keypoint_added_since_reaches_the_export(label, format):
    label([10, 30])
    export(format)
    posepick.skeleton(add=["ear"])
    Path("ear.csv").write_text("video,frame,ear_x,ear_y\ncam.mp4,10,5,6\n")
    posepick.import_files("ear.csv")
    assert export(format).problems == []
    (_, first), (_, second) = OUTSIDE[format]("out").rows()
    assert first["ear"] == pytest.approx((5, 6), abs=1e-3) and "ear" not in second
    assert posepick.import_files("out").unchanged == 2


def test_a_deeplabcut_project_of_ours_makes_room_for_another_animal(video):
    for animals in (2, 3):
        rows = "".join(f"cam.mp4,{animals},{i},{10 * i},30\n" for i in range(1, animals + 1))
        (given := Path(f"{animals}.csv")).write_text(f"video,frame,instance,nose_x,nose_y\n{rows}")
        posepick.import_files(given)
        assert export("deeplabcut").problems == []
    table = pd.read_hdf("out/labeled-data/cam/CollectedData_posepick.h5")
    assert table.xs("x", level="coords", axis=1).fillna(0).to_numpy().tolist() == [[10, 20, 0], [10, 20, 30]]
    assert len(yaml.safe_load(Path("out/config.yaml").read_text())["individuals"]) == 3


@pytest.mark.parametrize("format", ["deeplabcut", "lightning-pose", "sleap", "coco", "csv", "yolo"])
def test_predictions_follow_the_run_and_never_replace_an_edited_file(video, format):
    for shift in (0, 3):
        poses = dlc_table(Path(f"net{shift}.csv"), walk(60) + shift, scorer="net")
        posepick.pick(video, poses=poses, n=1, audit=0)
        (path, *_) = export(format, what="predictions").files
    posepick.import_files(path, media=video, project="fresh")
    export("csv", "back.csv", what="predictions", project="fresh")
    assert np.allclose(pd.read_csv("back.csv")["nose_x"], walk(60)[:, 0, 0] + 3, atol=0.01)

    edited = next(Path("out/labels").iterdir()) if format == "yolo" else path
    with edited.open("ab") as file:
        file.write(b"\n")
    theirs = edited.read_bytes()
    try:
        result = export(format, what="predictions", run="net")
        assert result.problems or path not in result.files
    except PosepickError as error:
        assert "was kept" in str(error)
    assert edited.read_bytes() == theirs
    assert export(format, what="predictions", run="net", overwrite=True).problems == []
    assert edited.read_bytes() != theirs


@pytest.mark.parametrize("what", ["labels", "predictions"])
@pytest.mark.parametrize("format", ["coco", "csv"])
def test_paths_are_relative_so_an_export_moves_with_its_video(label, video, tmp_path, format, what):
    dlc_table(beside(video), walk(60)[:, :2], names=("nose", "tail"))
    label([10])
    posepick.pick(video, n=1, audit=0)
    text = export(format, what=what).files[0].read_text()
    assert "../cam.mp4" in text and str(tmp_path) not in text


def test_sleap_gets_the_pictures_where_frame_times_are_uneven(video):
    numbered_video(video, 40, ticks=[*range(15), *range(25, 50)])
    sleap_io.save_slp(
        sleap_io.Labels(videos=[sleap_io.Video(str(video))], skeletons=[sleap_io.Skeleton(["a"])]), "a.slp"
    )
    picks = posepick.pick(video, n=8, strategy="stride").picks
    posepick.export("sleap", "a.slp")
    suggestions = sleap_io.load_slp("a.slp").suggestions
    assert [number_of(each.video[each.frame_idx]) for each in suggestions] == sorted(p.frame for p in picks)


@every_format
def test_a_label_stays_with_its_image_when_another_is_saved_under_the_name(video, format):
    Path("stills").mkdir()
    for name, number in (("a", 1), ("b", 2)):
        Image.fromarray(numbered_frame(number)).save(f"stills/{name}.png")
    Path("given.csv").write_text(
        "image,nose_x,nose_y,tail_x,tail_y\nstills/a.png,20,30,50,60\nstills/b.png,21,30,50,60\n"
    )
    posepick.import_files("given.csv", complete=True)
    export(format)
    Image.fromarray(numbered_frame(900)).save("stills/a.png")
    posepick.pick("stills", n=1, strategy="random")
    OUTSIDE[format]("out").put(1, {"nose": (77, 30), "tail": TAIL})
    result = posepick.import_files("out")
    assert (result.added, result.changed, result.unchanged, result.problems) == (0, 1, 1, [])
    assert export(format).problems == [] and noses(format) == [(1, 77), (2, 21)]
    again = posepick.import_files("given.csv")
    with posepick.Project() as project:
        assert sorted(shown(frame.image) for frame, _ in project.frames.labelled()) == [1, 2], again


@pytest.mark.parametrize("format", [name for name, kind in OUTSIDE.items() if kind.can_blank])
def test_a_row_that_is_blanked_in_a_moved_export_is_the_user_s_to_settle(label, format):
    label([10, 30])
    export(format)
    shutil.move("out", "moved")
    OUTSIDE[format]("moved").put(10, {})
    assert export(format, "moved").problems and noses(format, "moved") == [(30, 20)]
    assert "cleared" in posepick.import_files("moved").problems[0] and list(stored()) == [10, 30]
    assert posepick.import_files("moved", overwrite=True).withdrawn == 1


def test_the_remedy_for_a_row_taken_out_of_the_user_s_own_table_works(video):
    rows, table = [f"labeled-data/cam/img{n}.png" for n in (10, 30)], Path("data/CollectedData.csv")
    posepick.import_files(dlc_table(table, walk([10, 30]), rows, scorer="me"), media=video)
    dlc_table(table, walk([30]), rows[1:], scorer="me")
    assert "import the file with --overwrite" in export("lightning-pose", "data").problems[0]
    assert posepick.import_files(table, overwrite=True).withdrawn == 1
    assert export("lightning-pose", "data").problems == []


def test_a_file_may_say_that_a_labelled_frame_is_empty_only_with_overwrite(label):
    label([10])
    Path("empty.csv").write_text("video,frame,complete,nose_x,nose_y\ncam.mp4,10,1,,\n")
    assert posepick.import_files("empty.csv").left_out == 1
    assert posepick.import_files("empty.csv", overwrite=True).changed == 1
    assert len(labels_of("pose-project")[10].poses) == 0


@pytest.mark.parametrize("format", ["lightning-pose", "sleap", "csv"])
def test_what_a_killed_export_wrote_is_not_taken_for_someone_s_edit(label, format):
    label([10, 30])
    export(format)
    for step in count():
        label([10], x=30 + 2 * step)
        died = killed_at(step, lambda: export(format))
        label([10], x=31 + 2 * step)
        assert export(format).problems == [] and noses(format) == [(10, 31 + 2 * step), (30, 20)]
        if not died:
            break
    assert step > 2
