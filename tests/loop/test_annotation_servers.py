"""Round trips through CVAT and Label Studio, with a stand-in for each."""

import json
import zipfile

import numpy as np
import pytest
from support.annotation_servers import ANNOTATIONS, cvat_coco, cvat_xml, label_studio
from support.projects import MOUSE, beside, dlc_table, labels_of, poses_at, walk
from support.videos import numbered_frame, numbered_video

import posepick
from posepick import PosepickError, Poses, Project
from posepick.media import save_png

TRIPS = pytest.mark.parametrize(
    ("format", "tool"), [("cvat", cvat_coco), ("cvat", cvat_xml), ("label-studio", label_studio)]
)
FORMATS = pytest.mark.parametrize("format", ["cvat", "label-studio"])


def counts(result):
    return result.added, result.changed, result.unchanged, result.problems, result.runs


def queue_of(folder):
    with Project(folder) as project:
        return project.frames.in_state("queued")


@pytest.fixture
def picked(video, folder):
    dlc_table(beside(video), walk(200))
    posepick.pick(video, n=5, project=folder)
    return [frame.frame for frame in queue_of(folder) if not frame.audit]


@TRIPS
def test_corrections_reach_their_frames_though_uploads_are_renamed(picked, tmp_path, folder, format, tool):
    sent = posepick.export(format, tmp_path / "out", project=folder).files[0]
    (tmp_path / "downloads").mkdir()
    back = tool(sent, tmp_path / "downloads/back", 3, lambda name: f"task/0a1b2c3d-{name[:-4]}_1.jpg")
    assert counts(posepick.import_files(back, project=folder)) == (4, 0, 0, [], [])
    labels = labels_of(folder)
    assert sorted(labels) == sorted(picked)
    for frame, label in labels.items():
        assert np.allclose(label.poses.xy, walk([frame]) + 3, atol=0.01) and label.complete
        assert np.isnan(label.poses.box).all() and label.poses.category.tolist() == [-1]
    assert [frame.audit for frame in queue_of(folder)] == [True]  # It went out with no pre-label to correct.
    assert counts(posepick.import_files(back, project=folder)) == (0, 0, 4, [], [])


@TRIPS
def test_untouched_prelabels_count_only_when_the_user_says_so(picked, tmp_path, folder, format, tool):
    sent = posepick.export(format, tmp_path / "out", project=folder).files[0]
    for path in (sent, back := tool(sent, tmp_path / "back")):
        result = posepick.import_files(path, project=folder)
        assert counts(result) == (0, 0, 0, [], []) and "untouched" in " ".join(result.notes)
    assert posepick.import_files(back, accept_untouched=True, project=folder).added == 4


@TRIPS
def test_labels_survive_the_trip(picked, tmp_path, folder, format, tool):
    columns = {"track": [0, -1], "track_names": ["<b>"], "category": [0, -1], "category_names": ["pup"]}
    flags, boxes = [[2, 1, 0], [-1, 2, 2]], [[-5, 2, 50, 40], [np.nan] * 4]
    pair = Poses.of(MOUSE, [0, 0], walk([0, 90]) - 40, visibility=flags, box=boxes, **columns)
    deep = Poses.of(MOUSE, [0, 0], [np.full((3, 3), 9), np.full((3, 3), np.nan)], crowd=[False, True])
    with Project(folder) as project:
        frames = [frame for frame in project.frames.in_state("queued") if not frame.audit]
        for frame, poses, complete in zip(
            frames, (pair, poses_at(1), deep), (True, False, True), strict=False
        ):
            project.frames.save_label(frame, poses, complete=complete, origin="test", base=None)
    exported = posepick.export(format, tmp_path / "out", what="labels", project=folder)
    assert "depths were left out" in " ".join(exported.notes)
    same = tool(exported.files[0], tmp_path / "same")
    assert counts(posepick.import_files(same, project=folder)) == (0, 0, 3, [], [])

    assert posepick.import_files(tool(exported.files[0], tmp_path / "moved", 2), project=folder).changed == 3
    assert [labels_of(folder)[frame].complete for frame in picked[:3]] == [True, False, True]
    # What the file itself holds, with no earlier label to fill anything in.
    (clip,) = posepick.formats.read(same).clips
    back = next(poses for _, poses in clip.read().by_frame() if len(poses) == 2)
    for key in ("points", "visibility", "track", "category", *["box"] * (format == "label-studio")):
        assert [r[key] for r in back.to_records()] == [r[key] for r in pair.to_records()]


@TRIPS
def test_another_project_with_a_video_of_that_name_takes_nothing(picked, tmp_path, folder, format, tool):
    sent = posepick.export(format, tmp_path / "out", project=folder).files[0]
    other = numbered_video(tmp_path / "other" / "cam.mp4", 200, first=500)
    posepick.import_files(other, project=tmp_path / "wrong")
    with pytest.raises(PosepickError, match="not found"):
        posepick.import_files(tool(sent, tmp_path / "other/back", 3), project=tmp_path / "wrong")


@FORMATS
def test_labels_go_to_a_new_project_with_their_pictures(tmp_path, folder, format):
    for cage, name in (("a", "é 1.png"), ("b", "é 1.png")):
        save_png(numbered_frame(ord(cage)), tmp_path / cage / "stills" / name)
        labels = dlc_table(tmp_path / cage / "labels.csv", walk([ord(cage)]), [f"stills/{name}"])
        posepick.import_files(labels, project=folder)
    sent = posepick.export(format, tmp_path / "out", project=folder).files[0]
    assert counts(posepick.import_files(sent, project=folder)) == (0, 0, 2, [], [])
    assert counts(posepick.import_files(sent, project=tmp_path / "new")) == (2, 0, 0, [], [])


@FORMATS
def test_each_round_gets_a_file_of_its_own_frames(picked, tmp_path, folder, format):
    def export():
        files = posepick.export(format, tmp_path / "out", project=folder).files
        return files, {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}

    _, before = export()
    assert export()[1] == before
    posepick.pick(n=2, project=folder)
    (first, second, _), after = export()
    assert before.items() <= after.items() and second.stem == f"{first.stem}-2"
    if format == "cvat":
        with zipfile.ZipFile(second) as archive:
            assert len(json.loads(archive.read(ANNOTATIONS))["images"]) == 2
    else:
        assert len(json.loads(second.read_text())) == 2
    with pytest.raises(PosepickError, match="export coco"):
        posepick.export(format, tmp_path / "out", what="predictions", project=folder)


def test_interpolated_frames_become_neither_labels_nor_a_run(video, folder):
    shapes = "".join(f'<points frame="{f}" keyframe="{int(f == 4)}" points="1,2"/>' for f in (4, 5, 6))
    meta = "<meta><task><mode>interpolation</mode><source>cam.mp4</source></task></meta>"
    path = video.with_name("annotations.xml")
    path.write_text(f'<annotations>{meta}<track id="0" label="nose">{shapes}</track></annotations>')
    result = posepick.import_files(path, project=folder)
    assert counts(result) == (1, 0, 0, [], []) and "interpolated" in " ".join(result.notes)
    assert list(labels_of(folder)) == [4]


def test_an_interpolated_subject_is_never_taught_as_background(video, folder):
    def track(number, keyframes):
        shapes = (f'<points frame="{f}" keyframe="{int(f in keyframes)}" points="1,2"/>' for f in (4, 5))
        return f'<track id="{number}" label="nose" group_id="{number}">{"".join(shapes)}</track>'

    meta = "<meta><task><mode>interpolation</mode><source>cam.mp4</source></task></meta>"
    path = video.with_name("annotations.xml")
    path.write_text(f"<annotations>{meta}{track(1, (4, 5))}{track(2, (4,))}</annotations>")
    posepick.import_files(path, complete=True, project=folder)
    labels = labels_of(folder)
    assert [(len(labels[f].poses), labels[f].complete) for f in (4, 5)] == [(2, True), (1, False)]
