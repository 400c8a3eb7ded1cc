"""Random sequences of work, in the project and in its exports, against a plain model of who changed what.

SEQUENCES=1000 is the long run. Each picture shows its own number, so a label on another one is seen.
"""

import os
import random
import shutil
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pytest
from support.killing import killed_at
from support.outside_files import OUTSIDE, shown
from support.projects import dlc_table
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Poses, Project

SEQUENCES = int(os.environ.get("SEQUENCES", 16))
STEPS, FRAMES = 14, 12
BLANK, REMOVED = "blank", "removed"


@dataclass
class Row:
    """A frame in an export. Each is a pose, which is a point for each keypoint, or None, BLANK or REMOVED."""

    base: tuple | None
    theirs: tuple | str | None

    @property
    def edited(self):
        return self.theirs != self.base


@dataclass
class Export:
    format: str
    outside: object
    rows: dict = field(default_factory=dict)
    edited_at: int = -1


def pose_of(xy):
    return tuple((round(float(x), 1), round(float(y), 1)) for x, y in xy)


def is_row(points, pose):
    """No point is used twice in a sequence, so the points alone say which label a row has."""
    if pose in (None, REMOVED):
        return points is None
    return points is not None and set(pose_of(points.values())) == (set() if pose == BLANK else set(pose))


class Lab:
    def __init__(self, root, seed, recordings):
        self.root, self.folder, self.video = root, root / "project", root / "cam.mp4"
        self.rng, self.recordings, self.log = random.Random(seed), list(recordings), []
        self.names, self.spare = ["nose", "ear", "tail"], (f"point{n}" for n in count())
        grid = [(x, y) for x in range(4, 92, 2) for y in range(4, 60, 2)]
        self.points = iter(self.rng.sample(grid, len(grid)))
        self.called = [{name} for name in self.names]
        self.ours, self.changed_at, self.withdrawn, self.ever = {}, {}, {}, {}
        formats = [list(OUTSIDE)[seed % len(OUTSIDE)], self.rng.choice(list(OUTSIDE))]
        self.exports = [Export(f, OUTSIDE[f](root / f"out{i}")) for i, f in enumerate(formats)]
        self.record()

    def new_pose(self):
        return tuple(next(self.points) for _ in self.names)

    def moved(self, pose):
        k = self.rng.randrange(len(pose))
        return (*pose[:k], next(self.points), *pose[k + 1 :])

    def set_ours(self, picture, pose):
        if pose is None:
            self.withdrawn[picture] = self.ours[picture]
        else:
            self.withdrawn.pop(picture, None)
            self.ever.setdefault(picture, set()).add(pose)
        self.ours[picture], self.changed_at[picture] = pose, len(self.log)

    def frames(self, project):
        held = (frame for source in project.sources.all() for frame in project.frames.of(source))
        pairs = [(shown(frame.image), frame) for frame in held]
        assert len(dict(pairs)) == len(pairs), "a picture is held twice"
        return dict(pairs)

    def stored(self):
        """The project's labels by picture, having checked that none has left its history."""
        with Project(self.folder) as project:
            assert list(project.skeleton.names) == self.names
            labels = {}
            for picture, frame in self.frames(project).items():
                assert frame.frame == picture % 100
                history = [label.poses.xy for label in project.frames.history(frame)]
                poses = [pose_of(xy) for (xy,) in history]
                assert self.ever.get(picture, set()) <= set(poses)
                labels |= {picture: poses[-1] if frame.label else None} if poses else {}
            return labels

    def seen(self, outside):
        rows = outside.rows()
        assert len(dict(rows)) == len(rows), "a label is doubled"
        return dict(rows)

    def move_outside(self, outside, picture, pose):
        points, moved = self.seen(outside)[picture], self.moved(pose)
        outside.put(picture, {name: moved[pose.index(*pose_of([xy]))] for name, xy in points.items()})
        return moved

    def any_export(self):
        return self.exports[self.rng.random() < 0.25]

    # The steps.

    def record(self):
        """Another recording is saved under the same name, with a model's predictions."""
        if self.recordings:
            shutil.copyfile(self.recordings.pop(0), self.video)
            points = np.array([self.new_pose() for _ in range(FRAMES)])
            predictions = dlc_table(self.root / "net.csv", points, names=self.names)
            posepick.pick(self.video, poses=predictions, n=3, strategy="random", project=self.folder)
            self.label()

    def pick(self):
        posepick.pick(n=1, strategy="random", project=self.folder)

    def label(self, pose_for=None):
        with Project(self.folder) as project:
            frames = self.frames(project)
            pool = [p for p, frame in frames.items() if frame.state == ("labelled" if pose_for else "queued")]
            for picture in self.rng.sample(pool, min(len(pool), 1 if pose_for else 2)):
                pose, frame = pose_for(self.ours[picture]) if pose_for else self.new_pose(), frames[picture]
                poses = Poses.of(project.skeleton, [0], [pose])
                project.frames.save_label(frame, poses, complete=True, origin="page", base=frame.label)
                self.set_ours(picture, pose)

    def correct(self):
        self.label(self.moved)

    def _by_name(self, command, picture):
        with Project(self.folder) as project:
            source = project.sources.get(self.frames(project)[picture].source)
        command(source.name, picture % 100, project=self.folder)

    def withdraw(self):
        if labelled := [picture for picture, pose in self.ours.items() if pose]:
            self._by_name(posepick.unlabel, picture := self.rng.choice(labelled))
            self.set_ours(picture, None)

    def restore(self):
        if self.withdrawn:
            self._by_name(posepick.restore, picture := self.rng.choice(list(self.withdrawn)))
            self.set_ours(picture, self.withdrawn[picture])

    def rename(self):
        a, b = self.rng.sample(self.names, 2)
        new = self.rng.choice([{a: next(self.spare)}, {a: b, b: a}])
        posepick.skeleton(rename=new, project=self.folder)
        self.names = [new.get(name, name) for name in self.names]
        for called, name in zip(self.called, self.names, strict=True):
            called.add(name)

    def edit(self):
        export = self.any_export()
        if not (there := [picture for picture, row in export.rows.items() if isinstance(row.theirs, tuple)]):
            return
        row = export.rows[picture := self.rng.choice(there)]
        luck = self.rng.random()
        if luck < 0.15 and export.outside.can_blank:
            row.theirs = BLANK
            export.outside.put(picture, {})
        elif luck < 0.3 and len(there) > 2:
            row.theirs = REMOVED
            export.outside.remove(picture)
        else:
            row.theirs = self.move_outside(export.outside, picture, row.theirs)
        export.edited_at = len(self.log)
        self.log.append((export.format, picture, row.theirs))

    def _export(self, export):
        try:
            return posepick.export(export.format, export.outside.dest, what="labels", project=self.folder)
        except PosepickError as error:
            assert "no training labels" in str(error) and not any(self.ours.values())

    def export(self, export=None):
        export = export or self.any_export()
        self.log.append(export.format)
        if not self.seen(export.outside):  # With its last row an export goes, and the next is made afresh.
            export.rows = {}
        told = " ".join(result.problems) if (result := self._export(export)) else ""
        seen, failed = self.seen(export.outside), False
        assert set(seen) <= set(self.ours)
        for picture, pose in self.ours.items():
            row = export.rows.setdefault(picture, Row(None, None))
            agreed = row.theirs == pose or (row.theirs in (BLANK, REMOVED) and pose is None)
            if row.edited and not agreed:
                assert f"frame {picture % 100}" in told, "an edit is not named"
                failed = True
            elif pose and picture not in seen and self._name_is_taken(picture):
                assert "another picture" in told
                row.base = row.theirs = None
                failed = True
            else:
                row.base = row.theirs = pose
                self._check_names(seen.get(picture, {}), pose)
            assert is_row(seen.get(picture), row.theirs), (picture, seen.get(picture), row)
        assert bool(told) == failed, told
        assert not list(export.outside.dest.rglob(".*"))

    def _name_is_taken(self, picture):
        """By the same frame of the other recording, or by a picture of it that lies beside that frame."""
        return any(
            other // 100 != picture // 100 and abs(other % 100 - picture % 100) <= 2 for other in self.ours
        )

    def _check_names(self, points, pose):
        for name, xy in points.items():
            k = pose.index(*pose_of([xy]))
            assert name == self.names[k] if set(points) == set(self.names) else name in self.called[k]

    def _import(self, export):
        try:
            return posepick.import_files(export.outside.dest, project=self.folder).problems
        except PosepickError as error:
            assert not any(isinstance(row.theirs, tuple) for row in export.rows.values()), error
            return [str(error)]

    def import_(self, export=None):
        export = export or self.any_export()
        if not any(isinstance(row.theirs, tuple) for row in export.rows.values()):
            return
        self.log.append(export.format)
        told, stored, failed = " ".join(self._import(export)), self.stored(), False
        for picture, row in export.rows.items():
            ours = self.ours[picture]
            if row.edited and (row.theirs in (BLANK, REMOVED) and ours is None):
                row.base = row.theirs if row.theirs == BLANK else row.base
            elif row.edited and row.theirs == REMOVED:
                failed = True
            elif row.edited:
                theirs = None if row.theirs == BLANK else row.theirs
                both, clash = merge(row.base, theirs, ours)
                if clash and stored[picture] == ours:
                    assert f"frame {picture % 100}" in told, "a clash is not named"
                    failed = True
                    continue
                assert not clash or export.edited_at >= self.changed_at[picture], "a later change was undone"
                self.set_ours(picture, both)
                row.base = row.theirs
        assert bool(told) == failed, told

    def kill(self):
        """An export or an import dies at some step, and is run again."""
        export, step = self.any_export(), self.rng.randrange(12)
        self.log.append(step)
        if self.rng.random() < 0.3 and any(isinstance(row.theirs, tuple) for row in export.rows.values()):
            before = self.stored()
            killed_at(step // 2, lambda: self._import(export))
            assert before.keys() == self.stored().keys()
            return self.import_(export)
        killed_at(step, lambda: self._export(export))
        for between in self.rng.sample([self.correct, self.withdraw, self.rename, self.label], 1):
            between()
        return self.export(export)

    def label_outside(self):
        """The queue goes out, one pre-label is corrected there, and it comes back."""
        format = self.any_export().format
        again = format not in ("cvat", "label-studio", "sleap")
        outside = OUTSIDE[format](self.root / f"queue-{format}-{0 if again else len(self.log)}", "queue")
        self.log.append(format)
        with Project(self.folder) as project:
            queued = {
                p: project.runs.prelabel(f)[1] for p, f in self.frames(project).items() if f.state == "queued"
            }
        if not queued:
            return
        problems = posepick.export(format, outside.dest, what="queue", project=self.folder).problems
        seen = self.seen(outside)
        assert set(seen) <= set(queued) and all("another picture" in problem for problem in problems)
        assert problems or set(seen) == set(queued)
        if self.rng.random() < 0.3:
            self.rename()
        if seen:
            picture = self.rng.choice(sorted(seen))
            self.set_ours(picture, self.move_outside(outside, picture, pose_of(queued[picture].xy[0])))
            result = posepick.import_files(outside.dest, project=self.folder)
            assert (result.added, result.changed, result.problems, result.runs) == (1, 0, [], [])


def merge(base, theirs, ours):
    """Both sides' changes, with theirs where two clash, and whether any did."""
    if not all(isinstance(pose, tuple) for pose in (base, theirs, ours)):
        return theirs, ours != base
    points = list(zip(base, theirs, ours, strict=True))
    return tuple(o if t == b else t for b, t, o in points), any(b != t != o != b for b, t, o in points)


WEIGHTS = {
    **{"export": 5, "edit": 5, "import_": 4, "correct": 4, "kill": 3, "withdraw": 2, "rename": 2},
    **{"label": 2, "pick": 1, "restore": 1, "label_outside": 1, "record": 0.5},
}


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    return [numbered_video(folder / f"{first}.mp4", FRAMES, first=first) for first in (100, 700)]


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_no_label_is_lost_doubled_or_put_on_another_picture(tmp_path, recordings, seed):
    lab = Lab(tmp_path, seed, recordings)
    steps = lab.rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS)
    try:
        for step in ("export", *steps, "import_", "export"):
            lab.log.append(step)
            getattr(lab, step)()
            assert lab.stored() == lab.ours
    finally:
        print(*lab.log, sep="\n")
    shutil.rmtree(tmp_path)
