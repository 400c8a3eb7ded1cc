"""Queued, skipped and labelled frames, with their images and the history of their labels."""

from __future__ import annotations

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.project.costs import Cost
from posepick.project.sources import Source

if TYPE_CHECKING:
    from posepick.project.store import Project

State = Literal["queued", "labelled", "skipped"]
MAY_TRAIN = 2
"""Of a tool that trains nothing itself, but whose own export of all its labels could be trained on."""


class ConflictError(PosepickError):
    """The frame's label changed after the caller last saw it."""


@dataclass(frozen=True)
class Frame:
    """A frame that the project holds an image of. `id` never changes, and rises along the queue."""

    id: int
    source: int
    frame: int
    file: str | None
    image: Path
    size: tuple[int, int]
    state: State
    audit: bool
    score: float | None
    reason: str | None
    suspects: list[tuple[int, int]]
    """(subject, keypoint) in the prediction of `run`."""
    run: int | None
    label: int | None
    """The id of its current label."""


@dataclass(frozen=True)
class Label:
    id: int
    created: float
    origin: str
    complete: bool
    poses: Poses
    withdrawal: bool = False
    """It is no label, but the record that the one before it was withdrawn."""


class Origin(NamedTuple):
    """Where and when a label was made."""

    frame: int
    audit: bool
    name: str
    created: float
    handed_off: bool
    """Whether the frame had gone out to another tool by then."""
    source: int


@dataclass(frozen=True)
class Queued:
    """Why a frame is to be labelled."""

    source: Source
    frame: int
    reason: str
    score: float = 0.0
    suspects: Sequence[tuple[int, int]] = ()
    strategy: str | None = None
    run: int | None = None
    audit: bool = False


class Frames:
    def __init__(self, project: Project) -> None:
        self._project, self._db = project, project.db

    def _from(self, row: sqlite3.Row) -> Frame:
        return Frame(
            row["id"],
            row["source"],
            row["frame"],
            row["file"],
            self._project.file(row["image"]),
            (row["width"], row["height"]),
            row["state"],
            bool(row["audit"]),
            row["score"],
            row["reason"],
            [(subject, point) for subject, point in json.loads(row["suspects"])],
            row["run"],
            row["label"],
        )

    def _where(self, condition: str, *values: object) -> list[Frame]:
        return [self._from(row) for row in self._db.rows(f"SELECT * FROM frames WHERE {condition}", *values)]

    def get(self, frame: int) -> Frame | None:
        return next(iter(self._where("id = ?", frame)), None)

    def find(self, source: Source, frame: int) -> Frame | None:
        return next(iter(self._where("source = ? AND frame = ?", source.id, frame)), None)

    def in_state(self, state: State, *, after: int = 0, limit: int = -1) -> list[Frame]:
        """Frames in queue order, from the first whose id is above `after`."""
        return self._where("state = ? AND id > ? ORDER BY id LIMIT ?", state, after, limit)

    def done(self, *, skip: int = 0, limit: int = -1) -> list[Frame]:
        """Labelled frames, the most recently labelled first, and then the skipped ones."""
        order = "ORDER BY label DESC, id DESC LIMIT ? OFFSET ?"
        return self._where(f"state IN ('labelled', 'skipped') {order}", limit, skip)

    def numbered(self, frame: int) -> list[Frame]:
        """The frames with this number, in any source."""
        return self._where("source IN (SELECT id FROM sources) AND frame = ? ORDER BY id", frame)

    def numbers(self) -> list[int]:
        """Each frame number that is held of any source."""
        return [row[0] for row in self._db.rows("SELECT DISTINCT frame FROM frames")]

    def with_image(self, image: str) -> Frame | None:
        """The frame whose picture has this path from the project's folder."""
        return next(iter(self._where("image = ?", image)), None)

    def newest_frame(self) -> int:
        """The id of the last frame that was added."""
        return int(self._db.value("SELECT max(id) FROM frames") or 0)

    def last_labelled(self, limit: int) -> list[Frame]:
        """The frames to train on, the most recently labelled first."""
        return self._where("state = 'labelled' AND NOT audit ORDER BY label DESC LIMIT ?", limit)

    def labelled_until(self, stamp: int) -> list[Frame]:
        """The frames that had been labelled to train on at a `training_stamp`."""
        return self._where("NOT audit AND id IN (SELECT frame FROM labels WHERE id <= ?)", stamp)

    def count_audit(self, state: State) -> int:
        query = "SELECT count(*) FROM frames INDEXED BY audit_frames WHERE audit AND state = ?"
        return int(self._db.value(query, state))

    def count_training_by_source(self) -> Counter[int]:
        rows = self._db.rows("SELECT source FROM frames WHERE state = 'labelled' AND NOT audit")
        return Counter(row[0] for row in rows)

    def unrepeated_labels(self) -> set[int]:
        """The ids of the labels to train on, less those that only repeat the frame's label before."""
        before = "SELECT subjects FROM labels WHERE frame = frames.id AND id < label ORDER BY id DESC LIMIT 1"
        rows = self._db.rows(
            "SELECT label FROM frames JOIN labels AS now ON now.id = label "
            f"WHERE state = 'labelled' AND NOT audit AND now.subjects IS NOT ({before})"
        )
        return {row[0] for row in rows}

    def origins(self) -> list[Origin]:
        """Of every label that the project has had."""
        rows = self._db.rows(
            "SELECT frames.id, audit, origin, created, EXISTS (SELECT 1 FROM handoffs WHERE "
            "handoffs.frame = frames.id AND handoffs.created <= labels.created), source "
            "FROM labels JOIN frames ON frames.id = labels.frame WHERE NOT withdrawal"
        )
        return [Origin(*row) for row in rows]

    def newest_label(self) -> int:
        """The id of the last label or withdrawal."""
        return int(self._db.value("SELECT max(id) FROM labels") or 0)

    def of(self, source: Source) -> list[Frame]:
        return self._where("source = ? ORDER BY frame", source.id)

    def audit(self) -> list[Frame]:
        return self._where("audit ORDER BY id")

    def count(self, state: State | None = None) -> int:
        if state is None:
            return int(self._db.value("SELECT count(*) FROM frames"))
        return int(self._db.value("SELECT count(*) FROM frames WHERE state = ?", state))

    def count_training(self, *, since: int = 0) -> int:
        """How many frames to train on were labelled, or lost a label, after the `training_stamp` given."""
        labelled = "SELECT count(*) FROM frames WHERE state = 'labelled' AND NOT audit AND label > ?"
        withdrawn = (
            "SELECT count(DISTINCT frames.id) FROM labels JOIN frames ON frames.id = labels.frame "
            "WHERE labels.id > ?1 AND withdrawal AND label IS NULL AND NOT audit "
            "AND EXISTS (SELECT 1 FROM labels AS learnt WHERE learnt.frame = frames.id AND learnt.id <= ?1)"
        )
        return int(self._db.value(labelled, since) + (self._db.value(withdrawn, since) if since else 0))

    def revision(self) -> str:
        """Changes whenever anyone writes to the project. Comparable only within one `Project` object."""
        return f"{self._db.value('PRAGMA data_version')}.{self._db.value('SELECT total_changes()')}"

    def count_picked(self) -> int:
        return int(self._db.value("SELECT count(reason) FROM frames"))

    def spent(self, source: Source) -> set[int]:
        """The numbers that cannot be picked: the frames held or excluded, and copies of another source's."""
        rows = self._db.rows(
            "SELECT frame FROM frames WHERE source = ? AND frame < ?", source.id, source.frames
        )
        return (
            {row[0] for row in rows}
            | self._project.copies.of(source)
            | self._project.sources.excluded(source)
        )

    def count_in(self, source: Source) -> int:
        return len(self.spent(source))

    def keep_image(self, source: Source, frame: int, pixels: np.ndarray) -> None:
        """Save the project's own copy of a frame. Do this before queueing or labelling it."""
        from posepick.media import save_png

        if self.find(source, frame) is None:
            save_png(pixels, self._project.folder / self._image_name(source, frame), source.white)

    @staticmethod
    def _image_name(source: Source, frame: int) -> str:
        return f"images/{source.id}-{source.name}/{source.file_of(frame) or f'{frame:06d}'}.png"

    def _add(self, source: Source, frame: int, **columns: object) -> Frame:
        from posepick.media import image_size

        image = self._image_name(source, frame)
        width, height = image_size(self._project.file(image))
        row = self._db.insert(
            "frames",
            source=source.id,
            frame=frame,
            file=source.file_of(frame),
            image=image,
            width=width,
            height=height,
            state="queued",
            **columns,
        )
        return self._where("id = ?", row)[0]

    def ensure(self, source: Source, frame: int) -> Frame:
        """The frame's record, made if it has none. Call it in the transaction that labels the frame."""
        return self.find(source, frame) or self._add(source, frame)

    def move(self, frame: Frame, source: Source, number: int) -> None:
        """Say that a frame's picture is this frame of another source."""
        self._db.update("frames", frame.id, source=source.id, frame=number, file=source.file_of(number))

    def queue(self, wanted: Iterable[Queued]) -> list[Frame]:
        """Add frames to the end of the queue, leaving out any that the project already holds."""
        with self._db.transaction():
            return [
                self._add(
                    entry.source,
                    entry.frame,
                    audit=entry.audit,
                    strategy=entry.strategy,
                    score=entry.score,
                    reason=entry.reason,
                    suspects=json.dumps([[int(i), int(k)] for i, k in entry.suspects]),
                    run=entry.run,
                )
                for entry in wanted
                if self.find(entry.source, entry.frame) is None
            ]

    def skip(self, frame: Frame, skipped: bool = True) -> None:
        """Take a frame off the queue for good, or put it back. A labelled frame stays labelled."""
        state = "skipped" if skipped else "queued"
        self._db.run("UPDATE frames SET state = ? WHERE id = ? AND label IS NULL", state, frame.id)

    def save_label(
        self,
        frame: Frame,
        poses: Poses,
        *,
        complete: bool,
        origin: str,
        base: int | None,
        cost: Cost | None = None,
    ) -> int:
        """Add a label and return its id once it is on disk. `base` is the label that it was made from.

        No subject in a complete frame says that the frame is empty.
        """
        if not poses.placed.any() and (len(poses) or not complete):
            raise PosepickError("The label has no point. Place one, or mark the frame as empty.")
        with self._db.transaction():
            subjects = self.encode(poses, with_confidence=False, before=self._stored(base))
            label = self._append(frame, base, origin, complete, subjects)
            self._db.update("frames", frame.id, label=label, state="labelled")
            if cost:
                self._project.costs.add(label, poses, cost)
        return label

    def _append(
        self,
        frame: Frame,
        base: int | None,
        origin: str,
        complete: bool,
        subjects: str,
        withdrawal: bool = False,
    ) -> int:
        if self._db.value("SELECT label FROM frames WHERE id = ?", frame.id) != base:
            raise ConflictError(f"Frame {frame.frame} was labelled elsewhere in the meantime.")
        facts = {"created": time.time(), "origin": origin, "complete": complete, "withdrawal": withdrawal}
        return self._db.insert("labels", frame=frame.id, subjects=subjects, **facts)

    def withdraw(self, frame: Frame, *, base: int | None, origin: str = "unlabel") -> int:
        """Take the label `base` away, and count the frame as skipped. Returns the id of the record."""
        if base is None:
            raise PosepickError(f"Frame {frame.frame} has no label to withdraw.")
        with self._db.transaction():
            record = self._append(frame, base, origin, False, "[]", withdrawal=True)
            self._db.update("frames", frame.id, label=None, state="skipped")
        return record

    def withdrawn(self, frame: Frame) -> Label | None:
        """The label that `restore` would bring back."""
        versions = self.versions(frame)
        return versions[-2] if versions and versions[-1].withdrawal else None

    def restore(self, frame: Frame) -> int:
        """Make the withdrawn label current again, as a new label, and return its id."""
        with self._db.transaction():
            if (old := self.withdrawn(frame)) is None:
                raise ConflictError(f"Frame {frame.frame} has no withdrawn label to restore.")
            subjects = self._db.value("SELECT subjects FROM labels WHERE id = ?", old.id)
            label = self._append(frame, None, old.origin, old.complete, subjects)
            self._db.update("frames", frame.id, label=label, state="labelled")
        return label

    def _stored(self, label: int | None) -> list[dict[str, Any]]:
        return list(json.loads(self._db.value("SELECT subjects FROM labels WHERE id = ?", label) or "[]"))

    def with_removed_points(self, frame: Frame) -> Poses:
        """The frame's label, with the keypoints that were removed after the skeleton's own."""
        return self._project.keypoints.from_records(frame.frame, self._stored(frame.label), removed=True)

    def encode(
        self, poses: Poses, *, with_confidence: bool = True, before: Sequence[dict[str, Any]] = ()
    ) -> str:
        records = self._project.keypoints.to_records(poses, before)
        dropped = () if with_confidence else ("confidence", "score")
        return json.dumps([{k: v for k, v in record.items() if k not in dropped} for record in records])

    def decode(self, frame: Frame, subjects: str) -> Poses:
        return self._project.keypoints.from_records(frame.frame, json.loads(subjects))

    def _label(self, row: sqlite3.Row, frame: Frame) -> Label:
        records = json.loads(row["subjects"])
        poses = self._project.keypoints.from_records(frame.frame, records)
        # A frame whose subjects have only removed keypoints is not empty.
        complete = bool(row["complete"]) and bool(len(poses) or not records)
        return Label(row["id"], row["created"], row["origin"], complete, poses, bool(row["withdrawal"]))

    def versions(self, frame: Frame) -> list[Label]:
        """The frame's labels and withdrawals, oldest first."""
        rows = self._db.rows("SELECT * FROM labels WHERE frame = ? ORDER BY id", frame.id)
        return [self._label(row, frame) for row in rows]

    def history(self, frame: Frame) -> list[Label]:
        """Every label that the frame has had, oldest first. The last is current, unless it was withdrawn."""
        return [label for label in self.versions(frame) if not label.withdrawal]

    def labelled(self, *, audit: bool = False, source: Source | None = None) -> list[tuple[Frame, Label]]:
        """The frames to train on, or the audit frames, each with its current label."""
        condition = "state = 'labelled' AND audit = ?" + (f" AND source = {source.id}" if source else "")
        found = []
        for frame in self._where(f"{condition} ORDER BY source, frame", audit):
            row = self._db.rows("SELECT * FROM labels WHERE id = ?", frame.label)[0]
            found.append((frame, self._label(row, frame)))
        return found

    def training_stamp(self) -> int:
        """Rises whenever a label to train on is added, changed or withdrawn."""
        newest = (
            "SELECT labels.id FROM labels CROSS JOIN frames ON frames.id = labels.frame "
            "WHERE NOT audit ORDER BY labels.id DESC LIMIT 1"
        )
        return int(self._db.value(newest) or 0)

    def hand_off(self, sent: Iterable[tuple[Frame, Poses]], *, trains: int) -> None:
        """Record pre-labels that go to another tool. `trains` is 0, MAY_TRAIN, or 1 if it surely does."""
        with self._db.transaction():
            facts = {"created": time.time(), "trains": trains, "naming": self._project.keypoints.naming()}
            for frame, poses in sent:
                self._db.insert("handoffs", frame=frame.id, subjects=self.encode(poses), **facts)

    def note_training_export(self) -> None:
        """Record that labels went out to be trained on, with the audit frames kept apart."""
        with self._db.transaction():
            self._project.settings.training_exports += [time.time()]

    def count_handed_off(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT frame) FROM handoffs"))

    def naming_sent(self, frame: Frame) -> int | None:
        """The naming of the keypoints under which the frame last went to another tool."""
        naming: int | None = self._db.value("SELECT max(naming) FROM handoffs WHERE frame = ?", frame.id)
        return naming

    def handed_off(self, frame: Frame) -> list[Poses]:
        rows = self._db.rows("SELECT DISTINCT subjects FROM handoffs WHERE frame = ?", frame.id)
        return [self.decode(frame, row[0]) for row in rows]
