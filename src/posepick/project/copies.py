"""Knowing a frame's picture again, wherever an export put it and whatever it is called there."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from posepick.project.frames import Frame
from posepick.project.sources import Source

if TYPE_CHECKING:
    from posepick.project.store import Project


class Copies:
    """A copy has the bytes of the project's own picture, so only files of the same length are read."""

    def __init__(self, project: Project) -> None:
        self._project, self._db = project, project.db
        self._by_length: dict[int, list[int]] = {}
        self._newest = 0

    def _catch_up(self) -> None:
        for row in self._db.rows("SELECT id, image FROM frames WHERE id > ? ORDER BY id", self._newest):
            self._newest = row["id"]
            with suppress(OSError):
                length = self._project.file(row["image"]).stat().st_size
                self._by_length.setdefault(length, []).append(row["id"])

    def originals(self, path: Path) -> list[Frame]:
        """The frames whose picture this file is: several only if they look exactly alike."""
        from posepick.media import fingerprint

        if path.suffix.lower() != ".png" or not path.is_file():
            return []
        self._catch_up()
        frames = map(self._project.frames.get, self._by_length.get(path.stat().st_size, ()))
        return [f for f in frames if f and f.image.is_file() and fingerprint(f.image) == fingerprint(path)]

    def record(self, source: Source) -> Source:
        """Note the copies in an image folder that is new or has changed."""
        names = [
            name
            for name in source.file_names
            if any(frame.source != source.id for frame in self.originals(source.path / name))
        ]
        if names != self._project.settings.copies[source.id]:
            self._project.settings.copies[source.id] = names
        return source

    def of(self, source: Source) -> set[int]:
        """The source's frames that the project holds as another source's, and so never picks."""
        names = [] if source.is_video else self._project.settings.copies[source.id]
        return {source.files[name] for name in names if name in source.files}
