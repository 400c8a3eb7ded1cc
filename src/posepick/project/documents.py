"""What the project last read from, or wrote to, files outside it: the bases of three-way merges."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from posepick.core.files import path_from
from posepick.project.database import Database, ReadOnlyError
from posepick.project.storage import Storage


@dataclass(frozen=True)
class Base:
    """The version of a frame's label that a document last had."""

    label: int
    naming: int
    exported: bool
    edited: float | None
    """The document's time when an export first found someone's change in it."""


@dataclass(frozen=True)
class Document:
    """A file of labels outside the project. `bases` go by frame id, and are as when it was opened."""

    db: Database
    path: str
    nearby: str
    bases: dict[int, Base]
    sent_label: int
    """A killed export may have written any label up to this one, under any naming up to the next."""
    sent_naming: int

    def _id(self) -> int:
        self.db.run("INSERT OR IGNORE INTO documents (path, nearby) VALUES (?, ?)", self.path, self.nearby)
        return int(self.db.value("SELECT id FROM documents WHERE path = ?", self.path))

    def begin_export(self, label: int, naming: int) -> None:
        self.db.update("documents", self._id(), sent_label=label, sent_naming=naming)

    def end_export(self) -> None:
        """From now on, the bases alone say what it has."""
        self.begin_export(0, 0)

    def set_base(self, frame: int, label: int, naming: int, *, exported: bool = False) -> None:
        exported = exported or (frame in self.bases and self.bases[frame].exported)
        if self.bases.get(frame) != Base(label, naming, exported, None):
            values = self._id(), frame, label, naming, exported
            self.db.run("INSERT OR REPLACE INTO bases VALUES (?, ?, ?, ?, ?, NULL)", *values)

    def note_edit(self, frame: int, time: float) -> None:
        change = "UPDATE bases SET edited = coalesce(edited, ?) WHERE document = ? AND frame = ?"
        self.db.run(change, time, self._id(), frame)

    def set_naming(self, frame: int, naming: int) -> None:
        self.db.run("UPDATE bases SET naming = ? WHERE document = ? AND frame = ?", naming, self._id(), frame)

    def forget(self, frame: int) -> None:
        if frame in self.bases:
            self.db.run("DELETE FROM bases WHERE document = ? AND frame = ?", self._id(), frame)


class Documents(Storage):
    def open(self, path: Path) -> Document:
        """It is known again where it was, or where it has moved to together with the project."""
        path = path.resolve()
        nearby = path_from(self._paths.home, path)
        query = "SELECT * FROM documents WHERE path = ?1 OR nearby = ?2 ORDER BY path = ?1 DESC"
        if not (rows := self._db.rows(query, path.as_posix(), nearby)):
            return Document(self._db, path.as_posix(), nearby, {}, 0, 0)
        known = rows[0]
        bases = {
            row["frame"]: Base(row["label"], row["naming"], bool(row["exported"]), row["edited"])
            for row in self._db.rows("SELECT * FROM bases WHERE document = ?", known["id"])
        }
        return Document(self._db, known["path"], nearby, bases, known["sent_label"], known["sent_naming"])

    def forget_gone(self, folder: Path, exists: Callable[[Path], bool]) -> None:
        """A file that was deleted has no edits to keep, so the next one of its name starts afresh."""
        for row in self._db.rows("SELECT * FROM documents"):
            places = {Path(row["path"]), (self._paths.home / row["nearby"]).resolve()}
            if any(place.is_relative_to(folder.resolve()) and not exists(place) for place in places):
                self._db.run("DELETE FROM bases WHERE document = ?", row["id"])

    def exported_to(self, frame: int) -> set[str]:
        """The names of the files that an export has put the frame's label in."""
        query = "SELECT path FROM documents CROSS JOIN bases ON document = id WHERE frame = ? AND exported"
        return {Path(row["path"]).name for row in self._db.rows(query, frame)}

    def made(self, digest: str) -> bool:
        """Whether an export wrote a file with this digest."""
        return bool(self._db.value("SELECT 1 FROM exported_files WHERE digest = ?", digest))

    def note_made(self, digest: str) -> None:
        with suppress(ReadOnlyError):
            self._db.run("INSERT OR IGNORE INTO exported_files VALUES (?)", digest)
