import random
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
from support.projects import MOUSE, poses_at
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Poses, Project
from posepick.project import ConflictError

SAVER = """
import sys
from posepick import Poses, Project
project = Project(sys.argv[1])
while True:
    frame = project.frames.get(1)
    poses = Poses.of(project.skeleton, [0], [[[frame.label or 0, 1]] * 3])
    print(project.frames.save_label(frame, poses, complete=True, origin="test", base=frame.label), flush=True)
"""


@pytest.fixture
def folder(tmp_path):
    posepick.skeleton(MOUSE, project=tmp_path / "project")
    posepick.pick(numbered_video(tmp_path / "cam.mp4"), n=2, project=tmp_path / "project")
    return tmp_path / "project"


def test_a_kill_during_a_save_loses_no_confirmed_label(folder):
    delays = random.Random(0)
    for _ in range(4):
        with subprocess.Popen(
            [sys.executable, "-c", SAVER, folder], stdout=subprocess.PIPE, text=True
        ) as saver:
            confirmed = [saver.stdout.readline()]
            time.sleep(delays.uniform(0, 0.05))
            saver.kill()
            confirmed += saver.stdout.readlines()
        with Project(folder) as project:
            kept = {label.id for label in project.frames.history(project.frames.get(1))}
            assert kept >= {int(line) for line in confirmed if line.endswith("\n")} != set()
            assert project.db.value("PRAGMA integrity_check") == "ok"


def test_a_save_from_a_stale_view_is_refused(folder):
    with Project(folder) as one, Project(folder) as other:
        frame = one.frames.get(1)
        first = one.frames.save_label(frame, poses_at(0), complete=True, origin="one", base=None)
        with pytest.raises(ConflictError):
            other.frames.save_label(frame, poses_at(0, 5), complete=True, origin="other", base=None)
        other.frames.save_label(frame, poses_at(0, 5), complete=True, origin="other", base=first)
        assert [label.origin for label in one.frames.history(frame)] == ["one", "other"]


def test_a_label_keeps_all_that_it_says(folder):
    poses = Poses.of(
        MOUSE,
        [0],
        [[[1.25, 2.5, 700], [3, 4, np.nan], [0, 0, 0]]],
        visibility=[[2, 1, -1]],
        track=[0],
        track_names=["=1+1"],
        category=[0],
        category_names=["<b>"],
        box=[[1, 2, 3, 4]],
    )
    with Project(folder) as project:
        project.frames.save_label(project.frames.get(1), poses, complete=False, origin="test", base=None)
    with Project(folder) as project:
        ((_, label),) = project.frames.labelled()
    assert (label.poses.to_records(), label.complete) == (poses.to_records(), False)


def test_a_label_with_no_point_is_refused(folder):
    with Project(folder) as project, pytest.raises(PosepickError, match="no point"):
        absent = poses_at(0, visibility=0)
        project.frames.save_label(project.frames.get(1), absent, complete=True, origin="test", base=None)


def test_a_newer_or_damaged_project_is_refused_untouched(folder):
    path = folder / "posepick.sqlite"
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(PosepickError, match="Upgrade posepick"):
        Project(folder, create=True)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(PosepickError, match="backup"):
        Project(folder, create=True)
    assert path.read_bytes() == b"not a database" * 100
