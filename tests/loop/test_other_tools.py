"""Other tools' predictions through every command, and the names of their keypoints."""

import shutil
import zipfile

import numpy as np
import pytest
from support import tool_files as tools
from support.projects import MOUSE, coco_labels, flagged, labels_of, walk
from support.videos import number_of, numbered_frame, numbered_video

import posepick
from posepick import PosepickError, Project, UsageError
from posepick.core.presets import COCO_17
from posepick.media import read_image, save_png

FRAMES = 40
NAMES = ",".join(MOUSE.names)
WALK = {frame: points for frame, points in enumerate(walk(FRAMES)) if frame != 7}


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    return numbered_video(tmp_path_factory.mktemp("filmed") / "cam.mp4", FRAMES)


@pytest.fixture
def video(filmed, tmp_path):
    (tmp_path / "videos").mkdir()
    return shutil.copy(filmed, tmp_path / "videos") and tmp_path / "videos/cam.mp4"


def stored(folder, run=-1):
    """A run's predictions for the project's only source, and the frames that it answers for."""
    with Project(folder) as project:
        (source,) = project.sources.all()
        predictions = project.runs.stored(source, project.runs.all()[run])[1]
        return predictions.at(np.arange(source.frames)), predictions.frames().tolist()


@pytest.mark.parametrize("tool", tools.TOOLS)
def test_predictions_go_through_every_command(video, folder, tool):
    path = tool(video.parent, WALK)
    facts = posepick.inspect(path, keypoints=NAMES)
    assert (facts["frames"], facts["predictions"], facts["keypoints"]) == (39, 39, list(MOUSE.names))

    first = posepick.import_files(path, media=video, keypoints=NAMES, project=folder)
    again = posepick.import_files(path, media=video, project=folder)
    assert (first.problems, len(first.runs), first.added) == ([], 1, 0)
    assert (again.problems, again.runs) == ([], first.runs)
    poses, _ = stored(folder)
    assert poses.frame.tolist() == list(WALK)
    np.testing.assert_allclose(poses.xy, list(WALK.values()), atol=0.01)

    picked = posepick.pick(video, poses=path, n=2, audit=0, dry_run=True, project=folder)
    assert {pick.run for pick in picked.picks} == set(first.runs)
    (scored,) = posepick.score(path)
    assert set(WALK) <= set(scored.scores.frame.tolist())
    truth = coco_labels(
        video.with_name("truth.json"), {n: flagged(WALK[n] + (3, 4)) for n in (0, 9)}, video=video
    )
    assert posepick.evaluate(truth, path).measures.to_dict()["error_px"] == pytest.approx(5, abs=0.01)


@pytest.mark.parametrize("tool", tools.TOOLS)
def test_predictions_are_found_beside_their_video_and_no_other(video, folder, tool):
    tool(video.parent, WALK)
    if tool is not tools.alphapose:
        other = numbered_video(video.with_name("cam_2.mp4"), 5, first=99)
        assert not posepick.pick(other, n=1, dry_run=True, project=folder).picks[0].run
    for _ in range(2):
        assert posepick.pick(video, n=1, audit=0, project=folder).picks[0].run
    with Project(folder) as project:
        assert len(project.runs.all()) == 1
    assert stored(folder)[0].frame.tolist() == list(WALK)


@pytest.mark.parametrize("tool", [tools.yolo, tools.alphapose])
def test_a_frame_that_the_tool_says_nothing_of_had_no_detection(video, folder, tool):
    path = tool(video.parent, {n: WALK[n] for n in (1, 30)})
    posepick.import_files(path, media=video, keypoints=NAMES, project=folder)
    assert stored(folder)[1] == list(range(FRAMES))


def test_yolos_stride_is_asked_for_and_never_guessed(video, folder):
    path = tools.yolo(video.parent, {n: WALK[n] for n in range(2, FRAMES, 3)}, stride=3)
    with pytest.raises(PosepickError, match="--stride N"):
        posepick.import_files(path, media=video, project=folder)
    truth = coco_labels(video.with_name("truth.json"), {38: flagged(WALK[38])}, video=video)
    with pytest.raises(PosepickError, match="--stride"):
        posepick.evaluate(truth, path)
    assert posepick.evaluate(truth, path, stride=3).measures.to_dict()["error_px"] < 0.01
    posepick.import_files(path, stride=3, project=folder)
    poses, frames = stored(folder)
    assert poses.frame.tolist() == frames == list(range(2, FRAMES, 3))


@pytest.mark.parametrize("tool", [tools.yolo, tools.mmpose_demo])
def test_a_copy_with_the_poses_drawn_on_is_not_taken_for_the_video(video, folder, tool):
    path = tool(video.parent, WALK)
    numbered_video((path if path.is_dir() else path.parent) / "cam.avi", FRAMES, first=500)
    posepick.import_files(path, project=folder)
    with Project(folder) as project:
        assert [source.path for source in project.sources.all()] == [video]


def test_a_csv_that_counts_from_one_is_refused(video, folder):
    path = tools.long_csv(video.parent, {frame + 1: points for frame, points in WALK.items()})
    with pytest.raises(PosepickError, match="counts from 1"):
        posepick.import_files(path, project=folder)


def test_a_csv_with_no_confidence_is_labels_unless_given_as_predictions(video, folder):
    path = tools.save(video.with_name("points.csv"), "frame,nose_x,nose_y\n3,10,20\n4,11,21\n")
    posepick.pick(video, poses=path, n=1, project=folder)
    assert not labels_of(folder)
    assert posepick.import_files(path, project=folder).added == 2


def test_two_models_in_one_file_are_two_runs(video, folder):
    path = tools.save(video.with_name("cam.csv"), "frame,model,a_x,a_y,a_conf\n3,m,10,20,1\n3,n,11,21,1\n")
    assert posepick.import_files(path, project=folder).runs == ["m", "n"]


def test_one_folder_of_files_may_hold_several_videos(video, folder):
    numbered_video(video.with_name("b.mp4"), 5, first=99)
    tools.openpose(video.parent, {3: WALK[3]})
    path = tools.openpose(video.parent, {4: WALK[4]}, stem="b")
    assert not posepick.import_files(sorted(path.iterdir()), project=folder).problems
    with Project(folder) as project:
        frames = {s.name: project.runs.stored(s, None)[1].frames().tolist() for s in project.sources.all()}
    assert frames == {"cam": [3], "b": [4]}


@pytest.mark.parametrize("tool", ["alphapose", "yolo", "openpose", "mmpose"])
def test_names_like_frame_numbers_are_images_where_the_source_is_a_folder(tmp_path, folder, tool):
    stems = {"alphapose": ["2", "5"], "openpose": [f"a_{n:012d}" for n in (2, 5)]}.get(tool, ["a_2", "b_5"])
    for i, stem in enumerate(["0", *stems]):
        save_png(numbered_frame(i), tmp_path / "stills" / f"{stem}.png")
        (tmp_path / "stills" / f"{stem}.png").rename(tmp_path / "stills" / f"{stem}.jpg")
    points, path = [WALK[2], WALK[5]], tmp_path / "out"
    if tool in ("alphapose", "openpose"):
        frames = {2: WALK[2], 5: WALK[5]}
        path = tools.alphapose(path, frames) if tool == "alphapose" else tools.openpose(path, frames, "a")
    for stem, pose in zip(stems, points, strict=True):
        if tool == "yolo":
            tools.save(path / f"{stem}.txt", tools.yolo_line(pose))
        elif tool == "mmpose":
            tools.save(path / f"{stem}.json", [{"keypoints": pose.tolist(), "keypoint_scores": [1, 1, 1]}])
    assert not posepick.import_files(
        path, media=tmp_path / "stills", keypoints=NAMES, project=folder
    ).problems
    poses, _ = stored(folder)
    assert poses.frame.tolist() == [1, 2]
    np.testing.assert_allclose(poses.xy, points, atol=0.01)
    truth = coco_labels(tmp_path / "truth.json", {f"stills/{stems[1]}.jpg": flagged(WALK[5])})
    assert posepick.evaluate(truth, path).measures.to_dict()["error_px"] < 0.01


def test_a_guess_at_keypoints_is_told_and_can_be_put_right(video, folder):
    posepick.skeleton(tools.save(video.with_name("s.json"), list(MOUSE.names)), project=folder)
    path = tools.alphapose(video.parent, WALK)
    assert "in the order of the project" in posepick.import_files(path, media=video, project=folder).notes[0]
    posepick.import_files(path, media=video, keypoints="nose, Right Ear, left_ear", project=folder)
    np.testing.assert_allclose(stored(folder)[0].xy[0], WALK[0][[0, 2, 1]], atol=1e-3)


def test_numbered_keypoints_take_names_given_later(video, folder):
    path = tools.alphapose(video.parent, WALK)
    first = posepick.import_files(path, media=video, project=folder)
    assert "they are numbered" in first.notes[0]
    assert posepick.import_files(path, media=video, keypoints=NAMES, project=folder).runs == first.runs
    with Project(folder) as project:
        assert (project.skeleton.names, project.skeleton.pairs) == (MOUSE.names, MOUSE.pairs)


def test_a_label_in_an_archive_stays_with_its_own_picture_not_a_namesake(tmp_path, folder):
    for number, name in enumerate(["a.png", "b.png"]):
        save_png(numbered_frame(number), tmp_path / "stills" / name)
    save_png(numbered_frame(1234), tmp_path / "other.png")
    data = coco_labels(tmp_path / "l.json", {name: flagged(WALK[0]) for name in ("a.png", "b.png")})
    with zipfile.ZipFile(tmp_path / "stills/task.zip", "w") as archive:
        archive.write(data, "annotations/person_keypoints_default.json")
        archive.write(tmp_path / "stills/a.png", "images/default/a.png")
        archive.write(tmp_path / "other.png", "images/default/b.png")
    assert posepick.import_files(tmp_path / "stills/task.zip", project=folder).added == 2
    with Project(folder) as project:
        shown = {
            number_of(read_image(f.image)): project.sources.get(f.source).name
            for f, _ in project.frames.labelled()
        }
    assert (sorted(shown), shown[0]) == ([0, 1234], "stills")


def test_two_likely_orders_are_not_chosen_between(video, folder):
    posepick.skeleton(tools.save(video.with_name("s.json"), list(reversed(COCO_17.names))), project=folder)
    path = tools.alphapose(video.parent, {0: np.arange(34).reshape(17, 2) + 2})
    with pytest.raises(PosepickError, match="--keypoints coco-17, or --keypoints right_ankle,left_ankle"):
        posepick.import_files(path, media=video, project=folder)
    posepick.import_files(path, media=video, keypoints="coco-17", project=folder)
    assert stored(folder)[0].xy[0, -1].tolist() == [2, 3]


def test_openposes_points_join_a_coco_project_by_name(video, folder):
    posepick.skeleton("coco-17", project=folder)
    posepick.import_files(tools.openpose(video.parent, {0: np.arange(50).reshape(25, 2) + 2}), project=folder)
    x = dict(zip(COCO_17.names, stored(folder)[0].xy[0, :, 0], strict=True))
    assert [(x[name] - 2) / 2 for name in ("nose", "right_wrist", "left_hip", "left_ear")] == [0, 4, 12, 18]


@pytest.mark.parametrize(
    ("keypoints", "error", "cause"),
    [
        ("a,b", PosepickError, "3 keypoints, and --keypoints gives 2"),
        ("a,a,b", UsageError, "Two keypoints"),
        ("coco17", UsageError, "coco-17"),
    ],
)
def test_names_that_do_not_fit_are_refused(tmp_path, keypoints, error, cause):
    with pytest.raises(error, match=cause):
        posepick.inspect(tools.alphapose(tmp_path, WALK), keypoints=keypoints)
