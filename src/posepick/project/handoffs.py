"""The frames that went out to other tools, each with the pre-label that it had."""

import time
from collections.abc import Iterable

from posepick.core.poses import Poses
from posepick.project.records import Frame, Run
from posepick.project.storage import Storage

MAY_TRAIN = 2
"""Of a tool that trains nothing itself, but whose own export of all its labels could be trained on."""


class Handoffs(Storage):
    def add(self, sent: Iterable[tuple[Frame, Poses]], *, trains: int) -> None:
        """Record pre-labels that go to another tool. `trains` is 0, MAY_TRAIN, or 1 if it surely does."""
        with self._db.transaction():
            facts = {"created": time.time(), "trains": trains, "naming": self._keypoints.naming()}
            for frame, poses in sent:
                self._db.insert("handoffs", frame=frame.id, subjects=self._keypoints.encode(poses), **facts)

    def note_training_export(self) -> None:
        """Record that labels went out to be trained on, with the audit frames kept apart."""
        with self._db.transaction():
            self._settings.training_exports += [time.time()]

    def count(self) -> int:
        return int(self._db.value("SELECT count(DISTINCT frame) FROM handoffs"))

    def last_naming(self, frame: Frame) -> int | None:
        """The naming of the keypoints under which the frame last went to another tool."""
        naming: int | None = self._db.value("SELECT max(naming) FROM handoffs WHERE frame = ?", frame.id)
        return naming

    def of(self, frame: Frame) -> list[Poses]:
        rows = self._db.rows("SELECT DISTINCT subjects FROM handoffs WHERE frame = ?", frame.id)
        return [self._keypoints.decode(frame.frame, row[0]) for row in rows]

    def exposed(self, run: Run) -> set[int]:
        """The frames that the run may have been trained on, having gone out before its files came in.

        What went to a tool that only labels is safe if a training export of ours came in between.
        """
        rows = self._db.rows(
            "SELECT frames.id, trains, handoffs.created, predictions.created "
            "FROM handoffs JOIN frames ON frames.id = handoffs.frame JOIN predictions USING (source) "
            "WHERE predictions.run = ? AND trains AND handoffs.created < predictions.created",
            run.id,
        )
        exports = self._settings.training_exports
        return {
            frame
            for frame, trains, out, back in rows
            if trains != MAY_TRAIN or not any(out <= made <= back for made in exports)
        }
