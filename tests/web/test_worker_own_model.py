"""The background loop round the user's own model, with no PyTorch."""

import json

import pytest
from support.external_model import HANG, StandInTool
from web.scenes import POSE, give_label, queue

import posepick
from posepick import models
from posepick.loop.labelling import schedule, worker
from posepick.project.paths import NEWS


@pytest.fixture
def tool(project, tmp_path, monkeypatch):
    monkeypatch.setattr(models.builtin, "available", lambda: False)
    return StandInTool(tmp_path / "tool")


def label(project, count):
    for frame in [frame for frame in project.frames.in_state("queued") if not frame.audit][:count]:
        give_label(project, frame.id, POSE)


def step(project, loop):
    loop.step()
    return json.loads(project.file(NEWS).read_text())


def test_a_model_chosen_meanwhile_trains_and_prelabels_and_is_spared_the_review(project, tool):
    project.db.set("active_run", "model")
    queue(project, project.sources.all()[0], range(25, 50))
    label(project, schedule.FIRST_REVIEW)
    loop = worker.Worker(project)
    assert not step(project, loop)["can_train"]
    posepick.model(tool.settings, project=project.home)
    for _ in range(3):
        news = step(project, loop)
    assert (news["can_train"], news["errors"], tool.steps()) == (True, [], ["train", "predict"])
    waiting = next(frame for frame in project.frames.in_state("queued") if not frame.audit)
    assert project.runs.prelabel(waiting)[0] == project.runs.model()


def test_a_failure_is_shown_with_its_output(project, tool):
    posepick.model(tool.settings, project=project.home)
    tool.fault("train", "sys.exit('out of memory')")
    label(project, 3)
    assert step(project, worker.Worker(project))["errors"][0].endswith("out of memory")
    assert project.runs.model() is None


def test_an_earlier_model_that_fails_is_shown(project, tool, tmp_path):
    label(project, 3)
    for each in (tool, StandInTool(tmp_path / "b", "b.toml")):
        posepick.train(model=each.settings, project=project.home)
    tool.fault("predict", "sys.exit('no licence')")
    posepick.pick(n=1, audit=1, project=project.home)
    (error,) = step(project, worker.Worker(project))["errors"]
    assert "learning curve" in error and error.endswith("no licence")


def test_the_queue_refills_during_a_long_training_which_another_choice_ends(project, tool):
    posepick.model(tool.settings, project=project.home)
    tool.fault("train", HANG)
    label(project, 3)
    emptied = []

    def clock():
        """The user, who acts whenever the worker looks at the time."""
        if (tool.folder / "pids").exists():
            if not emptied:
                emptied.extend(project.frames.in_state("queued"))
                for frame in emptied:
                    project.frames.skip(frame)
            elif project.frames.count("queued"):
                posepick.model("builtin", project=project.home)
        return 0.0

    assert step(project, worker.Worker(project, clock))["errors"] == []
    assert (bool(emptied), project.frames.count("queued"), project.runs.model()) == (True, 10, None)
