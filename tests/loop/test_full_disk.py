"""A full disk gives a clear error and loses no label, and the command works once there is room."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support.projects import beside, coco_labels, dlc_table, flagged, label_queue, labels_of, walk
from support.stand_in_model import use_stand_in
from support.videos import numbered_video
from typer.testing import CliRunner
from web.kills import client_for
from web.scenes import MOUSE, POSE, make_project, no_loop

import posepick
from posepick import Project
from posepick.cli import app
from posepick.project.database import Database

resource = pytest.importorskip("resource")
CLEAR = re.compile(r"Error: .*disk is (not )?full")


@contextmanager
def files_up_to(size):
    """The system refuses any write beyond this many bytes into a file."""
    was = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, was[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, was)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    root = tmp_path_factory.mktemp("lab")
    video, other = numbered_video(root / "cam.mp4", 100), numbered_video(root / "two.mp4", 100, first=100)
    for each in (video, other):
        dlc_table(beside(each), walk(100))
    coco_labels(root / "more.json", {i: flagged(walk([i])[0]) for i in range(1, 100, 3)}, video=video)
    with pytest.MonkeyPatch.context() as patch:
        use_stand_in(patch)
        posepick.pick(video, n=4, strategy="random", project=root / "project")
        label_queue(root / "project")
        posepick.train(project=root / "project")
        yield root


@pytest.fixture
def run(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(lab / "project", "pose-project")
    return lambda words: CliRunner().invoke(
        app, [w.format(lab=lab) for w in words.split()], catch_exceptions=False
    )


def histories():
    with Project() as project:
        assert project.db.value("PRAGMA integrity_check") == "ok"
        return {
            (frame.frame, label.id, label.poses.xy.tobytes())
            for frame, _ in project.frames.labelled()
            for label in project.frames.history(frame)
        }


@pytest.mark.parametrize(
    "command",
    [
        "pick {lab}/two.mp4 -n 3 --strategy jump",
        "pick {lab}/two.mp4 -n 3 --strategy random -p new",
        "import {lab}/more.json",
        "train",
        "predict --draw drawn",
        "export coco out",
        "export csv out --what predictions",
    ],
)
def test_a_command_fails_clearly_wherever_the_room_ends(run, command):
    before, failures = histories(), 0
    for size in (0, 2_000, 12_000, 40_000, 10**9):
        with files_up_to(size):
            result = run(command)
        assert histories() >= before
        if result.exit_code == 0:
            break
        assert result.exit_code == 1 and CLEAR.search(result.stderr), result.stderr
        failures += 1
    assert failures and result.exit_code == 0
    assert not list(Path().rglob(".*"))


def test_a_database_that_cannot_grow_takes_no_part_of_an_import(run, monkeypatch):
    before, opened = histories(), Database.__init__

    def limited(self, path):
        opened(self, path)
        self.run("PRAGMA max_page_count = 1")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "__init__", limited)
        result = run("import {lab}/more.json")
        assert result.exit_code == 1 and "posepick.sqlite. The disk is full" in result.stderr
        assert histories() == before
    assert run("import {lab}/more.json").exit_code == 0
    assert labels_of("pose-project").keys() >= set(range(1, 100, 3))


@pytest.mark.parametrize("tool, name", [("deeplabcut", "*.h5"), ("sleap", "*.slp")])
def test_a_labs_hdf5_file_is_never_replaced_by_part_of_one(run, tool, name):
    assert run(f"export {tool} out").exit_code == 0
    (path,) = Path("out").rglob(name)
    content = path.read_bytes()
    run("import {lab}/more.json")
    for size in np.linspace(12_000, len(content), 4).astype(int).tolist():
        with files_up_to(size):
            result = run(f"export {tool} out")
        assert result.exit_code == 1 and CLEAR.search(result.stderr), result.stderr
        assert path.read_bytes() == content
    assert run(f"export {tool} out").exit_code == 0
    assert posepick.inspect(path)["frames"] == len(labels_of("pose-project"))


def test_the_page_is_told_to_send_a_label_again_and_can_still_read(tmp_path):
    with (
        make_project(tmp_path / "project") as project,
        no_loop(project.home),
        posepick.label(project=project.home, browser=False, port=0) as page,
        client_for(page.url) as client,
    ):

        def save(frame):
            subject = {"points": POSE.tolist(), "visibility": [2, 2, 2]}
            key = client.get(f"/api/frames/{frame}").json()["key"]
            label = {"key": key, "base": None, "names": MOUSE.names, "subjects": [subject], "complete": True}
            return client.post(f"/api/frames/{frame}/label", json=label)

        assert save(1).status_code == 200
        with files_up_to(0):
            refused = save(2)
            assert len(labels_of(project.home)) == 1
        assert refused.status_code == 503 and CLEAR.search(f"Error: {refused.text}")
        assert save(2).status_code == 200
        assert len(labels_of(project.home)) == 2
