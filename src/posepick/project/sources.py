"""The videos and image folders of a project, known by content so that they can move."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera

if TYPE_CHECKING:
    from posepick.media import Media
    from posepick.project.store import Project


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    """Unique in the project, and safe as a folder name."""
    path: Path
    fingerprint: str
    frames: int
    size: tuple[int, int]
    fps: float | None
    listing: str | None
    camera: Camera | None
    stratum: int
    is_footage: bool
    """False for a source that is kept for its labels only, and is never picked from."""

    @property
    def is_video(self) -> bool:
        return self.listing is None

    @cached_property
    def files(self) -> dict[str, int]:
        """An image folder's file names in order, each with its frame number."""
        return {name: i for i, name in enumerate(json.loads(self.listing or "[]"))}

    @cached_property
    def stems(self) -> dict[str, int]:
        """The same without their suffixes, which change when an image is exported as a PNG."""
        return {PurePosixPath(name).stem: frame for name, frame in self.files.items()}

    @cached_property
    def file_names(self) -> tuple[str, ...]:
        return tuple(self.files)

    def file_of(self, frame: int) -> str | None:
        return None if self.is_video else self.file_names[frame]


class Sources:
    def __init__(self, project: Project) -> None:
        self._project, self._db = project, project.db
        self._open: tuple[tuple[int, str], Media] | None = None

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _from(self, row: sqlite3.Row) -> Source:
        path = Path(row["path"])
        if not path.exists() and (nearby := self._project.home / row["nearby"]).exists():
            path = nearby.resolve()
        return Source(
            row["id"],
            row["name"],
            path,
            row["fingerprint"],
            row["frames"],
            (row["width"], row["height"]),
            row["fps"],
            row["files"],
            Camera(**json.loads(row["camera"])) if row["camera"] else None,
            row["stratum"],
            bool(row["footage"]),
        )

    def all(self) -> list[Source]:
        return [self._from(row) for row in self._db.rows("SELECT * FROM sources ORDER BY id")]

    def footage(self) -> list[Source]:
        """The sources to pick from."""
        return [source for source in self.all() if source.is_footage]

    def retire(self, source: Source) -> None:
        """Pick from it no more. Its labels stay, and adding it again brings it back."""
        self._db.update("sources", source.id, footage=False)

    def get(self, source: int) -> Source:
        return self._from(self._db.rows("SELECT * FROM sources WHERE id = ?", source)[0])

    def find(self, path: Path) -> Source | None:
        """The source with this content, wherever it was last seen."""
        from posepick.media import fingerprint

        rows = self._db.rows("SELECT * FROM sources WHERE fingerprint = ?", fingerprint(path))
        if rows:
            return self._from(rows[0])
        if path.is_dir():  # A folder stays the same source when images come and go.
            folders = map(self._from, self._db.rows("SELECT * FROM sources WHERE files IS NOT NULL"))
            return next((source for source in folders if source.path == path.resolve()), None)
        return None

    def add(self, path: Path, *, footage: bool = True, name: str | None = None) -> Source:
        """Add a video or image folder. A known one is relinked if it moved, and brought up to date.

        A new one is called `name`, or else after its file.
        """
        media = self._read(path.resolve())
        with self._db.transaction():
            known = self.find(media.path)
            if known is None:
                return self._project.copies.record(self._insert(media, footage, name))
            if footage and not known.is_footage:
                self._db.update("sources", known.id, footage=True)
            here = known.path == media.path
            if here and known.fingerprint == media.fingerprint:
                return self.get(known.id)
            if not here and known.path.exists() and (there := self.find(known.path)) and there.id == known.id:
                return there
            return self.relink(known, media.path)

    def _insert(self, media: Media, footage: bool, name: str | None) -> Source:
        name = name or (media.path.name if media.names is not None else media.path.stem)
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name).strip(". ") or "source"
        # The file that was at this path has been replaced.
        self._db.run("UPDATE sources SET footage = 0 WHERE path = ?", media.path.as_posix())
        if footage:  # Exports go by name, and other tools know the footage by this one.
            for row in self._db.rows("SELECT id FROM sources WHERE name = ? AND NOT footage", name):
                self._db.update("sources", row["id"], name=self._free_name(name))
        drawn = self._db.value("SELECT count(*) FROM frames WHERE audit")
        facts = self._facts(media) | {"name": self._free_name(name), "stratum": drawn, "footage": footage}
        return self.get(self._db.insert("sources", **facts))

    def relink(self, source: Source, path: Path) -> Source:
        """Say that `source` is now at `path`."""
        media = self._read(path.resolve())
        with self._db.transaction():
            if media.names is not None and tuple(media.names) != source.file_names:
                self._renumber(source, media.names)
            self._db.update("sources", source.id, **self._facts(media))
            return self._project.copies.record(self.get(source.id))

    def set_camera(self, source: Source, camera: Camera) -> Source:
        """Say that a folder holds depth images from this camera."""
        self._db.update("sources", source.id, camera=json.dumps(asdict(camera)))
        return self.get(source.id)

    def require(self, source: Source) -> None:
        """Refuse a source that is gone or has changed, without opening it."""
        from posepick.media import fingerprint

        if not source.path.exists():
            raise PosepickError(
                f"{source.path} is gone. If it moved, run `posepick relink NEW_FOLDER`; to go on without "
                "it, `posepick relink --forget`."
            )
        if fingerprint(source.path) != source.fingerprint:
            raise PosepickError(
                f"{source.path} has changed since it was added. Name it again in `posepick pick`, or "
                "find the original with `posepick relink FOLDER`."
            )

    def media(self, source: Source) -> Media:
        """The source's pixels. Only the latest one asked for is kept open."""
        key = source.id, source.fingerprint
        if self._open is None or self._open[0] != key:
            self.require(source)
            media = self._read(source.path)
            self.close()
            self._open = key, media
        return self._open[1]

    @property
    def indexes(self) -> Path:
        """The folder of the videos' indexes."""
        return self._project.file("cache/index")

    def _read(self, path: Path) -> Media:
        from posepick.media import open_media

        return open_media(path, self.indexes)

    def _facts(self, media: Media) -> dict[str, object]:
        home = self._project.home
        nearby = os.path.relpath(media.path, home) if media.path.drive == home.drive else media.path
        return {
            "path": media.path.as_posix(),
            "nearby": Path(nearby).as_posix(),
            "fingerprint": media.fingerprint,
            "frames": len(media),
            "width": media.size[0],
            "height": media.size[1],
            "fps": media.fps,
            "files": None if media.names is None else json.dumps(list(media.names)),
        } | ({"camera": json.dumps(asdict(media.camera))} if media.camera else {})

    def _free_name(self, name: str) -> str:
        used = {row["name"].casefold() for row in self._db.rows("SELECT name FROM sources")}
        names = (name if i == 1 else f"{name}~{i}" for i in count(1))
        return next(name for name in names if name.casefold() not in used)

    def _renumber(self, source: Source, names: list[str]) -> None:
        """Follow a folder's files to their new places. Frames whose file is gone move past the end."""
        places = {name: i for i, name in enumerate(names)}
        beyond = count(len(names))
        self._db.run("UPDATE frames SET frame = -1 - frame WHERE source = ?", source.id)
        for row in self._db.rows("SELECT id, file FROM frames WHERE source = ?", source.id):
            place = places[row["file"]] if row["file"] in places else next(beyond)
            self._db.update("frames", row["id"], frame=place)
        self._project.runs.renumber(source, np.array([places.get(name, -1) for name in source.files]))
