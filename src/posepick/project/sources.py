"""The videos and image folders of a project, known by content so that they can move."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import posepick.media
from posepick.core.errors import PosepickError
from posepick.core.files import folded, path_from, safe_name
from posepick.core.geometry import Camera
from posepick.media import Media, fingerprint
from posepick.media.folder import stated_camera
from posepick.project.copies import Copies
from posepick.project.database import Database
from posepick.project.encodings import Encodings
from posepick.project.folder_changes import FolderChanges
from posepick.project.frames import Frames
from posepick.project.paths import Paths
from posepick.project.records import Source, record_of
from posepick.project.storage import Storage


class Sources(Storage):
    def __init__(self, db: Database, paths: Paths, copies: Copies) -> None:
        super().__init__(db, paths)
        self._copies, self._encodings = copies, Encodings(paths, Frames(db, paths))
        self._open: tuple[tuple[int, str], Media] | None = None
        self.news: list[str] = []
        """What the user should hear of the sources that were found changed."""

    def close(self) -> None:
        if self._open:
            self._open[1].close()
        self._open = None

    def _from(self, row: sqlite3.Row) -> Source:
        path = Path(row["path"])
        if not path.exists() and (nearby := self._paths.home / row["nearby"]).exists():
            path = nearby.resolve()
        return record_of(
            Source,
            row,
            path=path,
            size=(row["width"], row["height"]),
            listing=row["files"],
            camera=Camera(**json.loads(row["camera"])) if row["camera"] else None,
            is_footage=bool(row["footage"]),
            white=self._settings.white[row["id"]],
        )

    def all(self) -> list[Source]:
        return [self._from(row) for row in self._db.rows("SELECT * FROM sources ORDER BY id")]

    def fingerprints(self) -> list[tuple[int, str]]:
        return [(row[0], row[1]) for row in self._db.rows("SELECT id, fingerprint FROM sources")]

    def footage(self) -> list[Source]:
        """The sources to pick from."""
        return [source for source in self.all() if source.is_footage]

    def retire(self, source: Source) -> None:
        """Pick from it no more. Its labels stay, and adding it again brings it back."""
        self._db.update("sources", source.id, footage=False)

    def exclude(self, source: Source, frames: Iterable[int]) -> None:
        """Let no pick or audit take these frames. `bench` says this of the frames outside a set's pool."""
        self._settings.excluded[source.id] = sorted(frames)

    def excluded(self, source: Source) -> set[int]:
        return set(self._settings.excluded[source.id])

    def get(self, source: int) -> Source:
        return self._from(self._db.rows("SELECT * FROM sources WHERE id = ?", source)[0])

    def has(self, source: int) -> bool:
        return bool(self._db.value("SELECT 1 FROM sources WHERE id = ?", source))

    def find(self, path: Path) -> Source | None:
        """The source with this content, wherever it was last seen and however it is encoded."""
        if (known := self._known(path)) or path.is_dir():
            return known
        with suppress(PosepickError), self.open(path) as video:
            return self._encoded_again(video)
        return None

    def _known(self, path: Path) -> Source | None:
        """As `find`, but without decoding."""
        content = fingerprint(path)
        encoded = self._settings.encoding_of[content]
        rows = self._db.rows("SELECT * FROM sources WHERE fingerprint = ? OR id = ?", content, encoded)
        if rows:
            return self._from(rows[0])
        if path.is_dir():  # A folder stays the same source when images come and go.
            folders = map(self._from, self._db.rows("SELECT * FROM sources WHERE files IS NOT NULL"))
            return next((source for source in folders if source.path == path.resolve()), None)
        return None

    def _encoded_again(self, video: Media) -> Source | None:
        """The source that this video is another encoding of. Both files are known as it from now on."""
        rows = self._db.rows(
            "SELECT * FROM sources WHERE files IS NULL AND frames = ? AND width = ? AND height = ? "
            "ORDER BY path = ? DESC, id",
            len(video),
            *video.size,
            video.path.resolve().as_posix(),
        )
        if source := self._encodings.original_of(video, map(self._from, rows)):
            with self._db.transaction():
                for content in (source.fingerprint, video.fingerprint):
                    self._settings.encoding_of[content] = source.id
        return source

    def _changes(self, source: Source, path: Path) -> FolderChanges:
        return FolderChanges(self._db, self._paths, source, path)

    def add(self, path: Path, *, footage: bool = True, name: str | None = None) -> Source:
        """Add a video or image folder. A known one is relinked if it moved, and brought up to date.

        A new one is called `name`, or else after its file.
        """
        with self.open(path.resolve()) as media:
            if media.names is None:
                if self._known(media.path) is None:
                    self._encoded_again(media)
                self._encodings.remember(media)
            with self._db.transaction():
                known = self._known(media.path)
                self._retire_replaced(media.path, known)
                if known and footage and not known.is_footage:
                    self._db.update("sources", known.id, footage=True)
                source = self.get(known.id) if known else self._insert(media, footage, name)
        if known is None:
            if not source.is_video:
                self._changes(source, source.path).record()
            return self._copies.record(source)
        if self._in_place(source):
            return (
                self._with_its_camera(source)
                if self._is_unchanged(source)
                else self.relink(source, source.path)
            )
        return self.relink(source, media.path)

    def _retire_replaced(self, path: Path, present: Source | None) -> None:
        """Pick no more from a source whose file now holds another recording."""
        query = "SELECT id FROM sources WHERE path = ? AND footage AND id IS NOT ?"
        for row in self._db.rows(query, path.as_posix(), present and present.id):
            self._db.update("sources", row["id"], footage=False)
            self.news.append(
                f"{path} is now another recording. The earlier one's labels stay with its own pictures."
            )

    def _insert(self, media: Media, footage: bool, name: str | None) -> Source:
        name = name or (media.path.name if media.names is not None else media.path.stem)
        name = safe_name(name) or "source"
        if footage:  # Exports go by name, and other tools know the footage by this one.
            for row in self._db.rows("SELECT id FROM sources WHERE name = ? AND NOT footage", name):
                self._db.update("sources", row["id"], name=self._free_name(name))
        drawn = self._db.value("SELECT count(*) FROM frames WHERE audit")
        facts = self._facts(media) | {"name": self._free_name(name), "stratum": drawn, "footage": footage}
        source = self._db.insert("sources", **facts, camera=media.camera and json.dumps(asdict(media.camera)))
        if media.white:
            self._settings.white[source] = media.white
        return self.get(source)

    def relink(self, source: Source, path: Path) -> Source:
        """Say that `source` is now at `path`."""
        with self.open(path.resolve()) as media:
            if source.is_video:
                self._encodings.remember(media)
            white = media.scale_from(source.white)
            with self._db.transaction():
                source = self.get(source.id)
                if not source.is_video:
                    changes = self._changes(source, media.path)
                    if changes.replaced:
                        self._tell_of_replaced(media.path, changes.replaced)
                    changes.follow()
                self._db.update("sources", source.id, **self._facts(media))
                if white:
                    self._settings.white[source.id] = white
                self.close()
                source = self._copies.record(self.get(source.id))
        return self._with_its_camera(source)

    def _tell_of_replaced(self, folder: Path, names: list[str]) -> None:
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        self.news.append(
            f"Another picture has replaced {folder / names[0]}{more}. Labels stay with the earlier "
            "picture, and its predictions are dropped."
        )

    def set_camera(self, source: Source, camera: Camera) -> Source:
        """Say that a folder holds depth images from this camera."""
        if source.camera is None:  # The project's copies are then grey pictures, with no millimetres.
            held = Frames(self._db, self._paths).of(source)
            images = {frame.frame: frame.image for frame in held if frame.frame < source.frames}
            for number, pixels in self.media(source).read_many(images, raw=True):
                posepick.media.save_png(pixels, images[number], source.white)
        self._db.update("sources", source.id, camera=json.dumps(asdict(camera)))
        return self.get(source.id)

    def _with_its_camera(self, source: Source) -> Source:
        """Follow a `camera.json` that was written or corrected after the folder was added."""
        if source.is_video or stated_camera(source.path) in (None, source.camera):
            return source
        self.close()
        if (camera := self.media(source).camera) is None:
            return source
        self.news.append(f"{source.path} holds depth images, from the camera that its camera.json now gives.")
        return self.set_camera(source, camera)

    def _in_place(self, source: Source) -> bool:
        """Whether the source is still at its path, in any encoding, or with other images if a folder."""
        there = self.find(source.path) if source.path.exists() else None
        return there is not None and there.id == source.id

    def current(self, source: Source) -> Source:
        """The source as its file or folder now is. Refuses one that is gone, or is mostly or wholly another.

        A folder's frames may have new numbers afterwards.
        """
        if self._is_unchanged(source):
            return self._with_its_camera(source)
        if self._in_place(source) and (source.is_video or self._changes(source, source.path).are_slight):
            return self.relink(source, source.path)
        raise self._changed(source)

    def require(self, source: Source) -> Source:
        """As `current`, for a caller that holds frame numbers: it also refuses a folder that has changed."""
        if source.is_video:
            return self.current(self.get(source.id))
        if not self._is_unchanged(source):
            raise self._changed(source)
        return source

    def _is_unchanged(self, source: Source) -> bool:
        if not source.path.exists():
            raise PosepickError(
                f"{source.path} is gone. If it moved, run `posepick relink NEW_FOLDER`; to go on without "
                "it, `posepick relink --forget`."
            )
        if fingerprint(source.path) != source.fingerprint:
            return False
        if not source.is_video:
            if (changes := self._changes(source, source.path)).any:
                return False
            with suppress(PosepickError):  # In a project that cannot be written, it costs only time.
                changes.record()
        return True

    @staticmethod
    def _changed(source: Source) -> PosepickError:
        return PosepickError(
            f"{source.path} has changed since it was added. Name it again in `posepick pick`, or "
            "find the original with `posepick relink FOLDER`."
        )

    def media(self, source: Source) -> Media:
        """The source's pixels. Only the latest one asked for is kept open."""
        key = source.id, source.fingerprint
        if self._open is None or self._open[0] != key:
            source = self.require(source)
            media = self.open(source.path, source.white)
            self.close()
            self._open = key, media
        return self._open[1]

    def open(self, path: Path, white: float | None = None) -> Media:
        """Any video or folder, with its index kept in the project."""
        return posepick.media.open_media(path, self._paths.video_indexes, white=white)

    def _facts(self, media: Media) -> dict[str, object]:
        return {
            "path": media.path.as_posix(),
            "nearby": path_from(self._paths.home, media.path),
            "fingerprint": media.fingerprint,
            "frames": len(media),
            "width": media.size[0],
            "height": media.size[1],
            "fps": media.fps,
            "files": None if media.names is None else json.dumps(list(media.names)),
        }

    def _free_name(self, name: str) -> str:
        used = {folded(row["name"]) for row in self._db.rows("SELECT name FROM sources")}
        names = (name if i == 1 else f"{name}~{i}" for i in count(1))
        return next(name for name in names if folded(name) not in used)
