"""A project as the first release stored it must open, whole, in every later one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from posepick import Project


def test_a_format_1_project_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "posepick.sqlite")) as database:
        database.executescript(Path(__file__).with_name("format-1.sql").read_text())
    with Project(tmp_path) as project:
        assert project.skeleton.names == ("snout", "left_ear", "right_ear", "tail")
        assert [source.path.name for source in project.sources.all()] == ["cam.mp4"]
        assert [project.frames.count(state) for state in ("queued", "labelled", "skipped")] == [2, 2, 1]
        ((frame, label),) = project.frames.labelled()
        assert [old.poses.xy[0, 0].tolist() for old in project.frames.history(frame)] == [[1, 2], [1.5, 2]]
        assert label.poses.visibility.tolist() == [[2, 1, 0, -1]]
        assert (label.poses.track_names, label.complete) == (("Ada",), False)
        ((_, empty),) = project.frames.labelled(audit=True)
        assert (len(empty.poses), empty.complete) == (0, True)
        assert len(project.frames.handed_off(frame)) == 1
        assert project.runs.active().name == "lab"
