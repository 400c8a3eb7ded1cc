"""Knowing a frame's picture again, wherever an export put it and whatever it is called there."""

from contextlib import suppress
from pathlib import Path

from posepick.media import fingerprint
from posepick.project.database import Database
from posepick.project.paths import Paths
from posepick.project.records import Frame, Source
from posepick.project.storage import Storage


class Copies(Storage):
    """A copy has the bytes of the project's own picture, so only files of the same length are read."""

    def __init__(self, db: Database, paths: Paths) -> None:
        super().__init__(db, paths)
        self._by_length: dict[int, list[int]] = {}
        self._newest = 0

    def _catch_up(self) -> None:
        for row in self._db.rows("SELECT id, image FROM frames WHERE id > ? ORDER BY id", self._newest):
            self._newest = row["id"]
            with suppress(OSError):
                length = self._paths.file(row["image"]).stat().st_size
                self._by_length.setdefault(length, []).append(row["id"])

    def originals(self, path: Path) -> list[Frame]:
        """The frames whose picture this file is: several only if they look exactly alike."""
        if path.suffix.lower() != ".png" or not path.is_file():
            return []
        self._catch_up()
        frames = map(self._frame, self._by_length.get(path.stat().st_size, ()))
        return [f for f in frames if f.image.is_file() and fingerprint(f.image) == fingerprint(path)]

    def _frame(self, frame: int) -> Frame:
        return Frame.from_row(self._db.rows("SELECT * FROM frames WHERE id = ?", frame)[0], self._paths)

    def record(self, source: Source) -> Source:
        """Note the copies in an image folder that is new or has changed."""
        names = [
            name
            for name in source.file_names
            if any(frame.source != source.id for frame in self.originals(source.path / name))
        ]
        if names != self._settings.copies[source.id]:
            self._settings.copies[source.id] = names
        return source

    def of(self, source: Source) -> set[int]:
        """The source's frames that the project holds as another source's, and so never picks."""
        names = [] if source.is_video else self._settings.copies[source.id]
        return {source.files[name] for name in names if name in source.files}
