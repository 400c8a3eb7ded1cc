"""Teachers in the loop. Both the pretrained network and its student are stand-ins."""

import json
import shutil

import numpy as np
import pytest
from support.projects import MOUSE, beside, dlc_table, label_queue, walk
from support.stand_in_model import use_stand_in
from support.stand_in_network import ARMS, joints_at, label_at, use_stand_in_network
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Poses, Project, UsageError
from posepick.loop.modelling import lessons
from posepick.loop.modelling.exposure import Exposure
from posepick.models import name_of
from posepick.models.pretrained import PRETRAINED


@pytest.fixture(autouse=True)
def network(monkeypatch, tmp_path, folder):
    use_stand_in(monkeypatch)
    return use_stand_in_network(monkeypatch, tmp_path / "cache")


@pytest.fixture
def picked(video, folder):
    posepick.skeleton(ARMS, project=folder)
    return posepick.pick(video, n=15, audit=3, project=folder)


@pytest.fixture
def labelled(picked, folder):
    label_queue(folder, label_at)


def misses(folder, tmp_path, video):
    """Each keypoint's mean distance from the user's, in pixels, over the whole video."""
    posepick.predict(video, out=tmp_path / "poses.csv", overwrite=True, raw=True, project=folder)
    poses = posepick.load_poses(tmp_path / "poses.csv")
    truth = Poses.concatenate([label_at(frame) for frame in poses.frame])
    return np.linalg.norm(poses.xy - truth.xy, axis=-1).mean(axis=0)


def learnt(trained):
    return set(json.loads((trained.model / "student/model.json").read_text())["frames"])


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in (".npz", ".json")}


def test_the_first_pick_has_prelabels_that_are_no_labels_and_audit_frames_have_none(picked, folder, network):
    assert "blazepose" in picked.notes[0]
    assert {pick.run for pick in picked.picks if not pick.audit} == {"model-1"}
    assert len(network.searched) == len(set(network.searched)) < 50
    with Project(folder) as project:
        for frame in project.frames.in_state("queued"):
            prelabel = project.runs.prelabel(frame)
            assert prelabel is None if frame.audit else prelabel[1].placed.tolist() == [[True] * 4 + [False]]
    status = posepick.status(project=folder)
    assert (status.labelled, status.teacher) == (0, "blazepose")
    assert "pre-labels" in status.advice
    with pytest.raises(PosepickError, match="no labels to train on"):
        posepick.train(project=folder)


def test_labels_teach_the_users_own_joints(labelled, folder, tmp_path, video):
    assert np.allclose(misses(folder, tmp_path, video), [0, 0, 3, 3, np.nan], atol=0.01, equal_nan=True)
    assert posepick.train(project=folder).teacher == "blazepose"
    assert (misses(folder, tmp_path, video) < [0.5, 0.5, 0.5, 0.5, 2]).all()


def test_video_is_searched_only_now_and_then(video, tmp_path, network):
    result = posepick.predict(video, out=tmp_path / "poses.json", raw=True, project=tmp_path / "none")
    assert result.files == [tmp_path / "poses.json"] and not (tmp_path / "none").exists()
    assert 25 <= len(network.searched) < 60 and len(network.followed) > 140
    poses = posepick.load_poses(result.files[0])
    assert poses.skeleton.names == posepick.skeleton("coco-17", project=tmp_path / "other").names
    assert np.allclose(poses.xy[:, 0], [joints_at(frame)[0] for frame in range(200)], atol=0.01)


def test_a_network_that_finds_no_one_leaves_the_picks_as_they_were(video, folder, tmp_path, network):
    network.poses = lambda frame: []
    for place, teacher in ((folder, "auto"), (tmp_path / "plain", "none")):
        posepick.skeleton(ARMS, project=place)
        posepick.model(teacher=teacher, project=place)
    ours, plain = (posepick.pick(video, n=5, project=place) for place in (folder, tmp_path / "plain"))
    assert "found no people" in ours.notes[0]
    assert [pick.frame for pick in ours.picks] == [pick.frame for pick in plain.picks]
    assert not posepick.runs(project=folder)


def test_a_network_that_finds_others_than_are_labelled_drops_out(picked, folder):
    label_queue(folder, lambda frame: label_at(frame).shifted(40, 0))
    trained = posepick.train(project=folder)
    assert trained.teacher is None and "finds 0 of 8" in trained.notes[0]
    assert name_of(trained.model) == "builtin"


def test_a_network_that_is_worse_than_the_student_on_held_out_labels_drops_out(tmp_path, folder, network):
    video = numbered_video(tmp_path / "long.mp4", 450)  # So that each pick is a moment of its own.
    network.poses = lambda frame: [joints_at(0) + np.random.default_rng(frame).normal(0, 3, (33, 2))]
    posepick.skeleton(ARMS, project=folder)
    posepick.pick(video, n=15, audit=3, project=folder)
    label_queue(folder, lambda frame: label_at(0).with_frames(frame))
    assert "alone is better" in posepick.train(project=folder).notes[0]


def test_bystanders_whom_the_user_leaves_out_are_left_out(video, folder, tmp_path, network):
    network.poses = lambda frame: [joints_at(frame), joints_at(frame) + 500]
    posepick.skeleton(ARMS, project=folder)
    posepick.pick(video, n=10, project=folder)
    label_queue(folder, label_at)
    posepick.train(project=folder)
    posepick.predict(video, out=tmp_path / "poses.csv", project=folder)
    assert posepick.load_poses(tmp_path / "poses.csv").frame.tolist() == list(range(200))


def test_without_its_weights_labelling_goes_on_and_the_remedy_is_told(video, folder, monkeypatch):
    monkeypatch.delitem(vars(PRETRAINED["blazepose"]), "finder")
    posepick.skeleton(ARMS, project=folder)
    picked = posepick.pick(video, n=5, project=folder)
    assert len(picked.picks) == 5 and not picked.problems and "fetch-models" in picked.notes[0]
    label_queue(folder, label_at)
    trained = posepick.train(project=folder)
    assert trained.teacher is None and "fetch-models" in trained.notes[0]


def test_the_untrained_model_follows_the_keypoints_and_the_users_choice(picked, folder):
    posepick.skeleton(add=["nose"], project=folder)
    posepick.pick(n=1, project=folder)
    with Project(folder) as project:
        assert project.runs.prelabel(project.frames.get(1))[1].placed[0, -1]
    with pytest.raises(UsageError, match="Choose from: auto, none, blazepose"):
        posepick.model(teacher="blaze", project=folder)
    with pytest.raises(UsageError, match="none of the project's keypoints"):
        posepick.model(teacher="hand-landmarker", project=folder)
    assert posepick.model(teacher="none", project=folder).teacher is None
    assert posepick.pick(n=1, project=folder).picks[0].run is None


def test_long_footage_is_left_to_a_student_that_never_saw_an_audit_frame(
    labelled, folder, network, monkeypatch
):
    first = posepick.train(project=folder)
    monkeypatch.setattr(lessons, "LONG_FOOTAGE", 100)
    monkeypatch.setattr(lessons, "DISTILLED", 40)
    assert "not learn" in posepick.train(project=folder).notes[0]
    posepick.model(distil=True, project=folder)
    predicted = posepick.predict(project=folder)
    assert predicted.run != first.run and "predicts alone" in predicted.notes[0] and not network.followed
    assert posepick.predict(project=folder).run == predicted.run
    assert posepick.status(project=folder).labelled == 15
    taught = learnt(posepick.train(project=folder))
    posepick.pick(n=20, audit=20, project=folder)
    with Project(folder) as project:
        audit = {frame.id: frame.frame for frame in project.frames.audit()}
        exposed = {audit[frame] for frame in Exposure(project).of(project.runs.model())}
        assert len(taught) == 12 + 35 and not taught & {
            frame.frame for frame, _ in project.frames.labelled(audit=True)
        }
    assert exposed == taught & set(audit.values()) != set()
    posepick.model(distil=False, project=folder)
    posepick.predict(project=folder)
    assert network.followed


def test_a_student_predicts_alone_where_it_has_shown_that_it_can(
    video, folder, tmp_path, network, monkeypatch
):
    network.poses = lambda frame: [joints_at(0)]
    monkeypatch.setattr(lessons, "LONG_FOOTAGE", 100)
    monkeypatch.setattr(lessons, "DISTILLED", 40)
    posepick.skeleton(ARMS, project=folder)
    first = posepick.predict(video, project=folder)
    assert "predicts alone" in first.notes[-1] and not network.followed
    short, long = (numbered_video(tmp_path / f"{n}.mp4", n, first=10 * n) for n in (30, 120))
    assert posepick.predict(short, project=folder).run == first.run
    assert max(network.followed) == 329
    assert posepick.predict(long, project=folder).run != first.run
    assert max(network.followed) == 329


def test_the_networks_predictions_outlast_an_import_and_changes_of_mind(picked, video, folder, tmp_path):
    posepick.predict(project=folder)
    other = numbered_video(tmp_path / "other.mp4", 300, first=500)
    posepick.pick(other, poses=dlc_table(beside(other), walk(300), names=ARMS.names[:3]), n=1, project=folder)
    posepick.skeleton(remove=["buckle"], project=folder)
    posepick.pick(n=1, project=folder)
    posepick.model(teacher="none", project=folder)
    assert posepick.predict(video, project=folder).frames == 0


def test_a_renamed_keypoint_is_placed_by_its_new_name_and_a_lost_model_is_made_again(picked, folder):
    posepick.skeleton(rename={"LWrist": "LElbow"}, project=folder)
    for _ in range(2):
        posepick.pick(n=1, project=folder)
        with Project(folder) as project:
            run, poses = project.runs.prelabel(frame := project.frames.get(1))
        assert np.allclose(poses.xy[0, 2], joints_at(frame.frame)[13], atol=0.01)
        shutil.rmtree(run.model)


def test_a_pick_goes_on_when_the_weights_have_gone(picked, folder, monkeypatch):
    monkeypatch.setattr(PRETRAINED["blazepose"], "_has_weights", False)
    monkeypatch.delitem(vars(PRETRAINED["blazepose"]), "finder")
    again = posepick.pick(n=5, project=folder)
    assert len(again.picks) == 5 and "fetch-models" in again.notes[0]


def test_a_lone_keypoint_keeps_its_teacher(video, folder, network):
    posepick.skeleton("lwri,", project=folder)
    posepick.pick(video, n=12, project=folder)
    skeleton = posepick.skeleton(project=folder)
    label_queue(folder, lambda frame: Poses.of(skeleton, [frame], label_at(frame).xy[:, 2:3]))
    assert posepick.train(project=folder).teacher == "blazepose"


def test_predicting_into_a_file_leaves_the_project_as_it_was(labelled, folder, tmp_path, video, monkeypatch):
    posepick.train(project=folder)

    def stop(task, done, total):
        if task.startswith("Predicting cam") and done > 70:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), posepick.listening(stop):
        posepick.predict(project=folder)
    before, runs = files_in(folder), posepick.runs(project=folder)
    other = numbered_video(tmp_path / "other.mp4", 20, first=300)
    assert posepick.predict(video, out=tmp_path / "a.csv", project=folder).frames == 200 - 64
    monkeypatch.setattr(lessons, "LONG_FOOTAGE", 100)
    posepick.predict(other, out=tmp_path / "b.slp", project=folder)
    assert [len(posepick.load_poses(tmp_path / name)) for name in ("a.csv", "b.slp")] == [200, 20]
    assert {path: files_in(folder)[path] for path in before} == before
    assert not [path for path in files_in(folder).keys() - before.keys() if "cache" not in path.parts]
    assert posepick.runs(project=folder) == runs and posepick.status(project=folder).sources == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "taken.csv"}, "exists, and is kept"),
        ({"out": "poses.txt"}, "tells no format"),
        ({"out": "poses.zip", "format": "cvat"}, "holds no predictions"),
        ({"out": "taken.csv/poses.csv"}, "Cannot write"),
        ({"format": "csv"}, "only with --out"),
        ({"out": "poses.csv", "keypoints": "paw,tail"}, "no model yet"),
    ],
)
def test_a_wrong_destination_is_refused_before_any_work(
    video, tmp_path, monkeypatch, network, options, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken.csv").write_text("someone's work")
    with pytest.raises(PosepickError, match=message):
        posepick.predict(video, **options)
    assert not network.searched and (tmp_path / "taken.csv").read_text() == "someone's work"


def test_an_imported_run_teaches_for_its_own_video_and_for_new_ones(video, folder, tmp_path):
    """The run has every point 2 pixels too far right."""
    posepick.pick(video, poses=dlc_table(beside(video), walk(200) + np.array([2, 0])), n=15, project=folder)
    label_queue(folder)
    trained = posepick.train(project=folder)
    assert trained.teacher.startswith("DLC") and trained.labels == 12
    again = numbered_video(tmp_path / "again.mp4", 50, first=100)
    for footage, truth in ((video, walk(200)), (again, walk(150)[100:])):
        posepick.predict(footage, out=tmp_path / "poses.csv", overwrite=True, project=folder)
        assert np.abs(posepick.load_poses(tmp_path / "poses.csv").xy - truth).mean() < 0.3
    posepick.export("csv", tmp_path / "labels.csv", what="labels", project=folder)
    assert len(posepick.load_poses(tmp_path / "labels.csv")) == 12
    posepick.skeleton(MOUSE, project=tmp_path / "next")
    assert posepick.train(start=folder, project=tmp_path / "next").teacher is None


@pytest.mark.parametrize("fault", [np.nan, [[16, 0], [0, 0], [0, 0]]])
def test_a_run_is_not_dropped_because_only_its_failures_are_labelled(video, folder, tmp_path, fault):
    points = walk(200)
    points[100:112] += np.array(fault)
    steering = posepick.Steering(frames=["100-111"])
    posepick.pick(video, poses=dlc_table(beside(video), points), steering=steering, project=folder)
    label_queue(folder)
    assert len(learnt(posepick.train(project=folder))) > 150


def test_a_bad_run_is_shown_up_by_labels_that_came_before_it(video, folder):
    posepick.skeleton(MOUSE, project=folder)
    posepick.pick(video, n=10, project=folder)
    label_queue(folder)
    posepick.import_files(dlc_table(beside(video), walk(200) - np.array([15, 0])), project=folder)
    assert posepick.train(project=folder).teacher is None


def test_a_student_is_not_graded_on_what_its_teacher_may_have_learnt(video, folder, tmp_path):
    posepick.skeleton(MOUSE, project=folder)
    posepick.pick(video, n=10, audit=2, project=folder)
    label_queue(folder)
    posepick.export("deeplabcut", tmp_path / "theirs", what="labels", with_audit=True, project=folder)
    posepick.import_files(dlc_table(beside(video), walk(200)), project=folder)
    posepick.train(project=folder)
    posepick.runs(use="model", project=folder)
    assert posepick.status(project=folder).runs[0].exposed == {"teacher": 2}
