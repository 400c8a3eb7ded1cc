"""The page's figures are current or say that they are not, and labels get checked, in Chromium."""

from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect
from web.scenes import AUDIT, MOUSE, give_label, predicted, queue, tell

from posepick import models
from posepick.core.poses import Poses
from posepick.loop.evaluation import reviewing
from posepick.loop.evaluation.status import set_target, status
from posepick.loop.labelling.worker import Worker

AUDITED = range(4, 12)


def add_model(project, off):
    """A model that is `off` pixels wrong in each audit frame."""
    run = project.runs.add_model(MOUSE, 3, project.frames.training_stamp(), lambda folder: None)
    guesses = ((project.frames.get(i), Poses.of(MOUSE, [0], [predicted(2 * i) + off])) for i in AUDITED)
    project.runs.save_predictions(run, guesses)
    project.runs.use(run)
    return run


@pytest.fixture
def audited(project):
    project.db.run("UPDATE frames SET audit = 1 WHERE id BETWEEN 5 AND 11")
    for frame in AUDITED:
        give_label(project, frame, predicted(2 * frame))


@pytest.mark.parametrize("typed", ["0.125", "0,125"])
def test_a_target_is_typed(project, tab, typed):
    tab.press("g")
    tab.type("#target", "low\n")
    expect(tab["dialog [role=alert]"]).to_contain_text("Type a number")
    tab.type("#target", f"{typed}\n")
    expect(tab["dialog"]).to_be_hidden()
    assert status(project=project.home).target == 0.125
    tab.stays_on(1)


def test_the_run_is_chosen_with_keys(project, audited, tab):
    add_model(project, 1)
    tell(project)
    expect(tab["#loop"]).to_contain_text("Model trained")
    tab.press("g")
    tab["#target"].click()
    tab.press("Tab", "Tab", "ArrowUp", "Tab", "Enter")
    expect(tab["dialog"]).to_be_hidden()
    assert project.runs.active().name == "lab"


def test_during_a_training_the_figures_and_the_target_are_current(project, audited, tab):
    add_model(project, 3)
    old = tell(project, doing="Training")
    expect(tab["#verdict"]).to_contain_text(f"error {old['error']:.2g}")
    newer = add_model(project, 1)
    set_target(project, 0.2)
    now = status(project=project.home)
    assert now.error < old["error"] / 2
    expect(tab["#verdict"]).to_contain_text(f"error {now.error:.2g}")

    tab.press("g")
    expect(tab["#age"]).to_have_text(f"These figures are of {newer.name}. A newer model is being trained.")
    expect(tab["#target"]).to_have_value("0.2")
    tab["#target"].click()
    set_target(project, 0.3)
    tab.press("Enter")
    expect(tab["dialog"]).to_be_hidden()
    assert status(project=project.home).target == 0.3


def test_figures_that_cannot_be_renewed_are_marked_as_old(project, audited, tab):
    add_model(project, 3)
    tell(project, doing="Training")
    tab.page.route("**/api/status", lambda route: route.abort())
    add_model(project, 1)
    expect(tab["#verdict"]).to_contain_text("Out of date")


def test_a_label_that_was_swapped_after_the_last_check_is_checked_on_request(project, tab, monkeypatch):
    def fitted(project, skeleton, examples, **_):
        """The truth, for the labelled frames that it did not learn from."""
        learnt = {int(example.poses.frame[0]) for example in examples}
        held = [frame.frame for frame, _ in project.frames.labelled() if frame.frame not in learnt]
        poses = Poses.of(MOUSE, np.arange(len(held)), [predicted(number) for number in held])
        return SimpleNamespace(predict=lambda pictures: poses)

    monkeypatch.setattr(reviewing, "fitted", fitted)
    monkeypatch.setattr(models.builtin, "available", lambda: True)
    queue(project, project.sources.all()[0], range(25, 35))
    for frame in range(2, 13):
        if frame == 6:
            tab.press("Shift+L")
            expect(tab["#toast"]).to_contain_text("3 labels not checked yet. A check needs 10")
        give_label(project, frame, predicted(2 * frame)[[0, 2, 1] if frame == AUDIT else [0, 1, 2]])
    assert reviewing.review(project=project.home).findings == []
    tab.press("Shift+L")
    expect(tab["#toast"]).to_have_text("No label needs a second look. Audit frames are never checked.")

    tab.press("b")
    tab.shows(12)
    tab.press("m")
    tab.leave()
    tab.saved()
    tab.press("Shift+L")
    expect(tab["#toast"]).to_contain_text("1 label not checked yet. Checking now")
    project.db.set("thorough_run", project.runs.add_model(MOUSE, 10, 0, lambda folder: None).id)
    Worker(project).step()
    expect(tab["#toast"]).to_contain_text("1 label to look at again")
    tab.press("Shift+L")
    tab.shows(12)
    expect(tab["#reason"]).to_contain_text("left and right look swapped")
