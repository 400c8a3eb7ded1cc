"""What a round trip must not do: grade a model by itself, lose a correction or double a frame."""

import json
import shutil

import numpy as np
import pytest
import sleap_io
from support.annotation_servers import cvat_xml, label_studio
from support.projects import (
    MOUSE,
    beside,
    coco_labels,
    dlc_table,
    flagged,
    label_queue,
    labels_of,
    poses_at,
    walk,
)
from support.videos import number_of, numbered_frame, numbered_video

import posepick
from posepick import PosepickError, Project
from posepick.media import read_image, save_png

FRAMES = 40


@pytest.fixture
def video(tmp_path):
    return numbered_video(tmp_path / "videos/cam.mp4", FRAMES)


@pytest.fixture
def picks(video, folder):
    """Two frames with pre-labels, and an audit frame."""
    dlc_table(beside(video), walk(FRAMES))
    return [pick.frame for pick in posepick.pick(video, n=3, audit=1, project=folder).picks]


def counts(result):
    return result.added, result.changed, result.unchanged, result.problems, result.runs


def source_names(folder):
    with Project(folder) as project:
        return [source.name for source in project.sources.all()]


def by_hand(frame):
    return poses_at(frame, 2)


@pytest.mark.parametrize("accept", [False, True])
def test_an_audit_label_that_repeats_any_run_is_left_out(picks, video, folder, accept):
    frame, other = picks[-1], walk(FRAMES) + 4.3
    posepick.import_files(dlc_table(beside(video, "DLC_other"), other, scorer="other"), project=folder)

    def added(points):
        labels = coco_labels(video.with_name("l.json"), {frame: flagged(points)}, video=video)
        return posepick.import_files(labels, accept_untouched=accept, project=folder).added

    nudged = other[frame] + [[3, 0], [0, 0], [0, 0]]
    assert [added(points) for points in (walk([frame])[0], other[frame].round(), nudged)] == [0, 0, 0]
    assert added(other[frame] + 0.7) == 1


@pytest.mark.parametrize("packaged", [False, True])
def test_a_sleap_file_keeps_its_predictions_and_shows_none_on_audit_frames(video, tmp_path, folder, packaged):
    first = tmp_path / "first"
    dlc_table(beside(video), walk(FRAMES))
    posepick.pick(video, n=FRAMES if packaged else 1, audit=0, project=first)
    path = tmp_path / "theirs.slp"
    posepick.export("sleap", path, what="queue" if packaged else "predictions", project=first)
    drawn = {pick.frame for pick in posepick.pick(video, n=2, audit=2, project=folder).picks}
    before = len(sleap_io.load_slp(path, open_videos=False).suggestions)
    for _ in range(2):
        posepick.export("sleap", path, project=folder)
    labels = sleap_io.load_slp(path, open_videos=False)
    assert (len(labels.videos), sum(len(frame.predicted_instances) for frame in labels)) == (2, FRAMES)
    assert {each.frame_idx for each in labels.suggestions[before:]} == drawn
    for each in labels.suggestions[before:]:
        assert not labels.find(each.video, each.frame_idx)
        made = sleap_io.Instance.from_numpy(walk([each.frame_idx])[0] + 2, labels.skeleton)
        labels.append(sleap_io.LabeledFrame(each.video, each.frame_idx, [made]))
    sleap_io.save_slp(labels, tmp_path / "saved.slp", verbose=False)
    result = posepick.import_files(tmp_path / "saved.slp", project=folder)
    assert (result.added, result.problems, set(labels_of(folder))) == (2, [], drawn)


@pytest.mark.parametrize("format", ["coco", "csv", "lightning-pose", "label-studio", "cvat", "sleap"])
def test_an_exports_folder_is_read_for_its_labels(picks, tmp_path, folder, format):
    posepick.export(format, tmp_path / "queue", project=folder)
    result = posepick.import_files(tmp_path / "queue", project=folder)
    assert counts(result) == (0, 0, 0, [], []) and "untouched" in " ".join(result.notes)
    label_queue(folder, by_hand)
    posepick.export(format, tmp_path / "labels", project=folder)
    assert counts(posepick.import_files(tmp_path / "labels", project=folder)) == (0, 0, 2, [], [])
    assert source_names(folder) == ["cam"]


def test_a_deeplabcut_folder_of_frames_is_read_and_is_no_footage(picks, video, tmp_path, folder):
    label_queue(folder, by_hand)
    posepick.export("deeplabcut", tmp_path / "lab", project=folder)
    for number, part in enumerate(["labeled-data", "labeled-data/cam"]):
        assert posepick.import_files(tmp_path / "lab" / part, project=tmp_path / f"p{number}").added == 2
        with Project(tmp_path / f"p{number}") as project:
            assert not project.sources.footage()


@pytest.mark.parametrize("audit", [0, FRAMES])
def test_exported_copies_are_never_picked(picks, tmp_path, folder, audit):
    for name in ("pure", "mixed"):
        posepick.export("coco", tmp_path / name, project=folder)
    save_png(numbered_frame(999), tmp_path / "mixed/images/cam/new.png")
    again = posepick.pick(tmp_path, n=FRAMES, audit=audit, strategy="random", project=folder).picks
    shown = sorted(number_of(read_image(pick.image)) for pick in again)
    assert shown == sorted({*range(FRAMES), 999} - set(picks))
    assert len(source_names(folder)) == 2


@pytest.mark.filterwarnings("ignore:serializing objects with pickle")
@pytest.mark.parametrize(
    ("format", "back"),
    [("lightning-pose", "machinelabels.csv"), ("deeplabcut", "*/*/*.h5"), ("deeplabcut", "config.yaml")],
)
def test_corrections_in_machine_labels_are_labels(picks, tmp_path, folder, format, back):
    import pandas as pd

    table = posepick.export(format, tmp_path / "out", project=folder).files[0]
    h5 = table.suffix == ".h5"
    rows = pd.read_hdf(table) if h5 else pd.read_csv(table, header=[0, 1, 2], index_col=0)
    rows.iloc[int(np.argmax(rows.iloc[:, 0].notna())), 0] += 5
    rows.to_hdf(table, key="df_with_missing", mode="w") if h5 else rows.to_csv(table)
    (path,) = (tmp_path / "out").glob(back)
    assert counts(posepick.import_files(path, project=folder)) == (1, 0, 0, [], [])
    ((frame, label),) = labels_of(folder).items()
    assert label.complete and label.poses.xy[0, 0, 0] == pytest.approx(walk([frame])[0, 0, 0] + 5)
    assert counts(posepick.import_files(path, accept_untouched=True, project=folder)) == (1, 0, 1, [], [])


@pytest.fixture
def namesakes(tmp_path, folder):
    videos = [numbered_video(tmp_path / f"day{day}/left.mp4", 20, first=1365 * day) for day in (0, 1)]
    for day, video in enumerate(videos):
        dlc_table(beside(video), walk(20) + day)
    posepick.pick(videos, n=12, audit=0, strategy="stride", project=folder)
    return videos


@pytest.mark.parametrize(
    ("format", "back"), [("deeplabcut", "*.h5"), ("yolo", "data.yaml"), ("lightning-pose", "*/*.csv")]
)
def test_our_predictions_find_videos_that_share_a_name(namesakes, tmp_path, folder, format, back):
    posepick.export(format, tmp_path / "out", what="predictions", project=folder)
    result = posepick.import_files(sorted((tmp_path / "out").glob(back)), project=folder)
    assert not result.problems
    with Project(folder) as project:
        for day, source in enumerate(project.sources.all()):
            stored = project.runs.predictions(project.runs.named(result.runs[0]), source)
            assert np.allclose(stored.of_frame(3).xy, walk([3]) + day, atol=0.01)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("known", [False, True])
def test_labels_keep_to_videos_that_share_a_name_in_any_order(namesakes, tmp_path, folder, order, known):
    import yaml

    label_queue(folder, by_hand)
    posepick.export("deeplabcut", tmp_path / "lab", project=folder)
    config = yaml.safe_load((path := tmp_path / "lab/config.yaml").read_text())
    config["video_sets"] = dict(list(config["video_sets"].items())[::order])
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    if known:
        posepick.import_files(namesakes[::-1], project=tmp_path / "new")
    assert posepick.import_files(path, project=tmp_path / "new").added == 12
    with Project(tmp_path / "new") as project:
        paths = {source.name: source.path for source in project.sources.all()}
    assert paths == dict(zip(["left", "left~2"], namesakes[:: -1 if known else 1], strict=True))


@pytest.mark.parametrize(
    ("there", "back"),
    [
        ("cvat", "cvat"),
        ("label-studio", "label-studio"),
        ("yolo", "yolo"),
        ("yolo", "sleap"),
        ("cvat", "csv"),
    ],
)
def test_labels_come_home_through_a_second_project(picks, tmp_path, folder, there, back):
    label_queue(folder, by_hand)
    posepick.export(there, tmp_path / "a", project=folder)
    assert posepick.import_files(tmp_path / "a", project=tmp_path / "second").added == 2
    path = posepick.export(back, tmp_path / "b", project=tmp_path / "second").files[0]
    path = cvat_xml(path, tmp_path / "no-pictures") if back == "cvat" else path
    result = posepick.import_files(path, project=folder)
    assert (result.added, result.changed + result.unchanged, result.problems) == (0, 2, [])
    assert source_names(folder) == ["cam"]


@pytest.mark.parametrize(
    ("ids", "shift", "cause"),
    [([3, 500, 900], 0, "Only 1 of the 3"), ([3, 4, 900], 0, "901 frames"), ([3, 4], 400, "outside")],
)
def test_results_of_other_footage_are_refused_whole(video, folder, ids, shift, cause):
    found = {"category_id": 1, "score": 1, "keypoints": flagged(walk(1)[0] + shift, 0.9).ravel().tolist()}
    (path := video.with_name("r.json")).write_text(json.dumps([found | {"image_id": i} for i in ids]))
    with pytest.raises(PosepickError, match=cause):
        posepick.pick(video, poses=path, n=1, project=folder)
    with Project(folder) as project:
        assert (project.runs.all(), project.frames.count(), project.skeleton) == ([], 0, None)


@pytest.mark.parametrize("format", ["cvat", "label-studio", "coco", "csv"])
def test_a_queues_audit_frames_grade_only_what_follows_our_training_export(
    picks, video, tmp_path, folder, format
):
    def exposed(name, shift):
        posepick.import_files(
            dlc_table(beside(video, name), walk(FRAMES) + shift, scorer=name), project=folder
        )
        with Project(folder) as project:
            return picks[-1] in {
                project.frames.get(i).frame for i in project.handoffs.exposed(project.runs.named(name))
            }

    assert "--what labels" in " ".join(posepick.export(format, tmp_path / "out", project=folder).notes)
    label_queue(folder, by_hand)
    assert exposed("DLC_theirs", 1)
    posepick.export("yolo", tmp_path / "set", project=folder)
    assert not exposed("DLC_ours", 3)
    assert exposed("DLC_theirs", 1)


def test_a_task_submitted_empty_is_an_empty_frame(picks, tmp_path, folder):
    back = label_studio(posepick.export("label-studio", tmp_path, project=folder).files[0], tmp_path / "back")
    tasks = json.loads(back.read_text())
    back.write_text(json.dumps([t | {"annotations": t["annotations"] or [{"result": []}]} for t in tasks]))
    assert posepick.import_files(back, project=folder).added == 1
    assert [(f, len(label.poses), label.complete) for f, label in labels_of(folder).items()] == [
        (picks[-1], 0, True)
    ]


@pytest.mark.parametrize(
    ("format", "name"), [("deeplabcut", "d"), ("lightning-pose", "l"), ("sleap", "s.slp")]
)
def test_an_export_minds_what_the_target_already_has(picks, video, tmp_path, folder, format, name):
    label_queue(folder, by_hand)
    dest = tmp_path / name
    assert "Left out 1 audit" in " ".join(posepick.export(format, dest, project=folder).notes)
    posepick.export(format, dest, with_audit=True, project=shutil.copytree(folder, tmp_path / "copy"))
    notes = " ".join(posepick.export(format, dest, project=folder).notes)
    assert "already has labels for 1 audit" in notes and "Left out" not in notes
    later = posepick.import_files(
        dlc_table(beside(video, "DLC_b"), walk(FRAMES) + 1, scorer="b"), project=folder
    )
    with Project(folder) as project:
        assert len(project.handoffs.exposed(project.runs.named(later.runs[0]))) == 1

    posepick.pick(numbered_video(tmp_path / "bare/b.mp4", 5), n=1, project=tmp_path / "new")
    assert posepick.export(format, dest, project=tmp_path / "new").frames == 1
    with Project(tmp_path / "new") as project:
        assert project.skeleton.names == MOUSE.names
