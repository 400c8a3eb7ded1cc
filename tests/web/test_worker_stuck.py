"""Frames keep coming when the model hangs or fails, and the loop outlives a file that is in use."""

import json
import threading
import time
from pathlib import Path

import pytest
from support.stand_in_model import Remembering, use_stand_in
from web.scenes import POSE, give_label

import posepick
from posepick.core.errors import PosepickError
from posepick.loop.labelling import refill, worker
from posepick.project.paths import NEWS
from posepick.web.background import Background


@pytest.fixture(autouse=True)
def _three_labels(project, monkeypatch):
    use_stand_in(monkeypatch)
    monkeypatch.setattr(refill, "STUCK_SECONDS", 0.1)
    project.db.set("active_run", "model")
    for frame in (1, 2, 3):
        give_label(project, frame, POSE)


def skip_all(project):
    for frame in project.frames.in_state("queued"):
        project.frames.skip(frame)


def news(project):
    return json.loads(project.file(NEWS).read_text())


@pytest.mark.parametrize("hangs_in", ["fit", "predict"])
def test_frames_come_while_the_model_hangs(project, monkeypatch, hangs_in):
    if hangs_in == "predict":
        posepick.train(project=project.home)
        skip_all(project)
    hanging, released = threading.Event(), threading.Event()

    def hang(*_, **__):
        hanging.set()
        released.wait()
        raise PosepickError("The download timed out.")

    def run():
        with posepick.Project(project.home) as own:
            worker.Worker(own).step()

    monkeypatch.setattr(Remembering, hangs_in, hang)
    (thread := threading.Thread(target=run)).start()
    try:
        assert hanging.wait(60)
        for _ in range(2):
            skip_all(project)
            deadline = time.monotonic() + 60
            while not project.frames.count("queued") and time.monotonic() < deadline:
                time.sleep(0.02)
            assert project.frames.count("queued") == refill.BATCH
    finally:
        released.set()
        thread.join()
    assert any("timed out" in error for error in news(project)["errors"])


def test_frames_come_when_the_model_fails(project, monkeypatch):
    def fail(*_, **__):
        raise PosepickError("The backbone cannot be loaded.")

    posepick.train(project=project.home)
    monkeypatch.setattr(refill, "STUCK_SECONDS", 600)
    monkeypatch.setattr(Remembering, "predict", fail)
    loop = worker.Worker(project)
    for _ in range(2):
        skip_all(project)
        loop.step()
        assert project.frames.count("queued") == refill.BATCH
    assert "Picked without the model: The backbone cannot be loaded." in news(project)["errors"]


def test_a_withdrawal_retrains_however_few_labels_are_left(project):
    now = [0.0]
    loop = worker.Worker(project, lambda: now[0])
    loop.step()
    for frame, left in ((1, 2), (2, 1), (3, 1)):
        project.frames.withdraw(found := project.frames.get(frame), base=found.label)
        for _ in range(2):
            loop.step()
            now[0] += 100
        assert (project.runs.model().labels, news(project)["errors"]) == (left, [])
    assert "out of date" in news(project)["status"]["notes"][0]


def test_news_that_cannot_be_replaced_or_read_for_a_moment_ends_nothing(project, monkeypatch):
    def refusing(method):
        def refuse(path, *target):
            if Path(*target or [path]).name == "news.json":
                raise PermissionError(13, "The file is in use by another process")
            return method(path, *target)

        return refuse

    loop = worker.Worker(project)
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", refusing(Path.replace))
        loop.step()
    assert project.runs.model().labels == 3
    loop.step()
    background = Background(project.home)
    try:
        told = background.news()
        monkeypatch.setattr(Path, "read_bytes", refusing(Path.read_bytes))
        assert background.news() == told == {"loop": news(project)}
    finally:
        background.close()
