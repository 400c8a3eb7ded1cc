"""The loop round the user's own model, with no PyTorch."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from support.external_model import HANG, StandInTool
from support.projects import MOUSE, label_queue, walk
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Project, UsageError, models


@pytest.fixture(autouse=True)
def picks(video, folder, monkeypatch):
    monkeypatch.setattr(models.builtin, "available", lambda: False)
    posepick.skeleton(MOUSE, project=folder)
    picks = posepick.pick(video, n=12, audit=6, project=folder).picks
    label_queue(folder)
    return picks


@pytest.fixture
def tool(tmp_path):
    return StandInTool(tmp_path / "my tool")


def contents(folder):
    with closing(sqlite3.connect(folder / "posepick.sqlite")) as db:
        return list(db.iterdump()), sorted(folder.rglob("*")), posepick.model(project=folder)


def prelabelled(folder):
    with Project(folder) as project:
        return [bool(project.runs.prelabel(f)) for f in project.frames.in_state("queued") if not f.audit]


def test_a_round_with_few_runs_and_no_audit_frame_in_training(picks, tool, video, folder):
    trained = posepick.train(model=tool.settings, project=folder)
    assert [(call["step"], call["images"]) for call in tool.calls()] == [("train", 6), ("predict", 6)]
    taught = sorted(pick.frame for pick in picks if not pick.audit)
    sent = json.loads(next(trained.model.rglob("labels.json")).read_text())["annotations"]
    assert np.allclose(
        np.reshape([a["keypoints"] for a in sent], (6, -1, 3))[..., :2], walk(taught), atol=1e-3
    )

    status = posepick.status(project=folder)
    assert (status.run, status.audit.graded, tool.steps()) == (trained.run, 6, [])
    others = [numbered_video(video.with_name(f"{n}.mp4"), n) for n in (30, 40)]
    assert {pick.run for pick in posepick.pick(others, n=4, audit=0, project=folder).picks} == {trained.run}
    assert (prelabelled(folder), len(tool.steps()) <= 2) == ([True] * 4, True)

    assert posepick.predict(video, project=folder).frames == 200
    assert tool.steps() == ["predict"]
    with Project(folder) as project:
        poses = project.runs.stored(project.sources.all()[0])[1].at(np.array(taught))
    assert np.allclose(poses.xy, walk(taught), atol=1e-3)
    label_queue(folder)
    assert posepick.train(project=folder).labels == 10
    tool.calls()
    assert posepick.review(project=folder).checked == 10
    assert all(call["images"] <= 7 for call in tool.calls() if call["step"] == "train")


@pytest.mark.parametrize(
    ("step", "fault"),
    [("train", "sys.exit(1)"), ("predict", "sys.exit(1)"), ("predict", "out.write_text('?'); sys.exit()")],
)
def test_a_failed_training_leaves_the_project_and_its_choice(tool, tmp_path, folder, step, fault):
    posepick.train(model=tool.settings, project=folder)
    before, broken = contents(folder), StandInTool(tmp_path / "broken")
    broken.fault(step, fault)
    with pytest.raises(PosepickError, match=f"The {step} command"):
        posepick.train(model=broken.settings, project=folder)
    assert contents(folder) == before


def test_an_interrupted_training_leaves_the_project(tool, folder):
    def interrupt(*_):
        if (tool.folder / "pids").exists():
            raise KeyboardInterrupt

    before = contents(folder)
    tool.fault("train", HANG)
    with posepick.listening(interrupt), pytest.raises(KeyboardInterrupt):
        posepick.train(model=tool.settings, project=folder)
    assert contents(folder) == before


def test_a_failed_prediction_or_pick_is_told_once_and_leaves_the_earlier_predictions(tool, video, folder):
    posepick.train(model=tool.settings, project=folder)
    posepick.predict([video, numbered_video(video.with_name("b.mp4"), 30)], project=folder)
    posepick.train(project=folder)
    before = contents(folder)
    tool.calls()
    tool.fault("predict", "sys.exit(given.as_posix())")
    for step in (posepick.predict, partial(posepick.pick, audit=0)):
        with pytest.raises(PosepickError, match="The predict command"):
            step(project=folder)
        assert tool.steps() == ["predict"]
        assert contents(folder)[0] == before[0]


def test_an_earlier_model_that_fails_holds_nothing_up_and_is_told_of(tool, tmp_path, folder):
    earlier = posepick.train(model=tool.settings, project=folder)
    newest = posepick.train(model=StandInTool(tmp_path / "b", "b.toml").settings, project=folder)
    tool.fault("predict", "sys.exit('no licence')")
    picked = posepick.pick(n=3, audit=1, project=folder)
    label_queue(folder)
    status = posepick.status(project=folder)
    assert (status.run, status.audit.graded) == (newest.run, 7)
    for result in (picked, posepick.train(project=folder)):
        (note,) = result.notes
        assert f"{earlier.run} is off the learning curve" in note and note.endswith("no licence")


def test_a_received_project_runs_nothing_until_its_settings_are_chosen(tmp_path, folder):
    posepick.train(model=StandInTool(folder).settings, project=folder)
    theirs, received = StandInTool(folder), StandInTool(shutil.copytree(folder, tmp_path / "received"))
    for each in (theirs, received):
        each.calls()
    assert posepick.status(project=received.folder).error is not None
    assert "not chosen" in posepick.model(project=received.folder).problems[0]
    assert "not chosen" in " ".join(posepick.pick(n=2, project=received.folder).notes)
    for step in (posepick.train, posepick.predict):
        with pytest.raises(PosepickError, match=r"posepick model PATH/tool\.toml"):
            step(project=received.folder)
    with Project(received.folder) as project:
        project.db.set("training", {"model": str(received.settings)})
    with pytest.raises(PosepickError, match="not chosen"):
        posepick.train(project=received.folder)
    assert theirs.steps() == received.steps() == []

    posepick.model(received.settings, project=received.folder)
    assert posepick.predict(project=received.folder).frames == 200
    assert (theirs.steps(), received.steps()) == ([], ["predict"])


def test_the_choice_is_shown_kept_and_undone(tool, folder, monkeypatch):
    monkeypatch.chdir(tool.folder)
    assert posepick.model("tool.toml", project=folder).settings == tool.settings
    monkeypatch.chdir(folder)
    for wrong in ("yolo", "missing.toml"):
        with pytest.raises(PosepickError, match="settings file"):
            posepick.model(wrong, project=folder)
    with pytest.raises(UsageError, match="--backbone"):
        posepick.train(backbone="resnet18", project=folder)
    posepick.train(project=folder)
    assert posepick.model("builtin", project=folder).settings is None
    assert posepick.predict(project=folder).frames == 200
    with pytest.raises(PosepickError, match="needs PyTorch"):
        posepick.train(project=folder)


def test_the_command_line_never_imports_pytorch(tool, folder):
    code = (
        "import sys; from posepick.cli import app\n"
        "train = ['train', '--model', sys.argv[1]]\n"
        "for words in (train, ['pick'], ['predict'], ['model'], ['model', '--json']):\n"
        "    assert not app([*words, '-p', sys.argv[2]], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", code, tool.settings, folder], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert f"model: {tool.settings}\ntrain: " in done.stdout
    assert '"name": "tool.toml"' in done.stdout
