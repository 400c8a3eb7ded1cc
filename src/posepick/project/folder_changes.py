"""Following a folder's pictures as files come, go, are renamed, or are replaced under the same name."""

import re
import shutil
import uuid
from collections import Counter
from contextlib import suppress
from functools import cached_property
from itertools import count
from pathlib import Path, PurePosixPath

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.media.files import Checksum, checksum, image_names
from posepick.media.likeness import same_picture
from posepick.project.database import Database
from posepick.project.frames import Frames
from posepick.project.paths import Paths
from posepick.project.records import Frame, Source
from posepick.project.runs import Runs
from posepick.project.storage import Storage

_FORMER = re.compile(r"~former[0-9]+(?=\.[^.]+$)")
"""Marks the name of a picture whose file now holds another."""


def replaced_pictures(frames: Frames, source: Source) -> dict[str, list[Frame]]:
    """The frames whose pictures are no longer in the folder, by the names that they had there."""
    found: dict[str, list[Frame]] = {}
    for frame in frames.of(source):
        if frame.frame >= source.frames:
            found.setdefault(_FORMER.sub("", frame.file or ""), []).append(frame)
    return found


def _is_sound(path: Path) -> bool:
    try:
        media.read_image(path, max_side=1)
    except PosepickError:
        return False
    return True


class FolderChanges(Storage):
    """What differs between a source as the project knows it and the folder at `path`."""

    def __init__(self, db: Database, paths: Paths, source: Source, path: Path) -> None:
        super().__init__(db, paths)
        self._source, self._path, self._frames = source, path, Frames(db, paths).of(source)
        self._held = [frame for frame in self._frames if frame.frame < source.frames]
        """Less those whose pictures had left the folder already."""
        stored = self._settings.checksums[source.id]
        self._before = {name: Checksum(*entry) for name, entry in stored.items()}
        self._now = {name: checksum(path / name, self._before.get(name)) for name in image_names(path)}
        for name, was in self._before.items():
            if name in self._now and self._now[name].content != was.content and not _is_sound(path / name):
                self._now[name] = was  # A damaged file is no other picture.

    @cached_property
    def _moves(self) -> dict[str, str]:
        """The present name of each of the source's pictures that is still there."""
        before, now = self._before, self._now
        if not before:
            newer = self._newer_than_predictions()
            return {name: name for name in self._source.files if name in now and name not in newer}
        moves = {name: name for name in before if name in now and before[name].content == now[name].content}
        arrived = {entry.content: name for name, entry in now.items() if name not in moves}
        left = {name: entry.content for name, entry in before.items() if name not in moves}
        alike = Counter(left.values())
        renamed = {name: arrived[was] for name, was in left.items() if was in arrived and alike[was] == 1}
        return moves | renamed

    def _newer_than_predictions(self) -> set[str]:
        """With no checksums to go by: the files that were written since, unless all are, as in a copy."""
        source = self._source
        made = self._db.value("SELECT min(created) FROM predictions WHERE source = ?", source.id)
        if made is None or media.fingerprint(self._path) == source.fingerprint:
            return set()
        names = [name for name in source.files if (self._path / name).exists()]
        newer = {name for name in names if (self._path / name).stat().st_mtime > made}
        return newer if len(newer) < len(names) else set()

    @cached_property
    def _homes(self) -> dict[int, str]:
        """By their ids, the files that show the project's frames."""
        sure = self._moves if self._before else {}
        homes = {f.id: sure[f.file] for f in self._held if f.file in sure}
        taken = set(homes.values())
        for frame in (frame for frame in self._frames if frame.id not in homes):
            name = _FORMER.sub("", frame.file or "")
            if name in self._now and name not in taken and self._shows(frame, name):
                homes[frame.id] = name
                taken.add(name)
        return homes

    def _shows(self, frame: Frame, name: str) -> bool:
        path, in_place = self._path / name, frame.frame < self._source.frames
        try:
            kept = media.read_image(frame.image)
        except PosepickError:
            return in_place and name in self._moves
        try:
            scales = dict.fromkeys([None, self._source.white])
            return any(same_picture(kept, media.read_image(path, white=white)) for white in scales)
        except PosepickError:
            return in_place

    @cached_property
    def replaced(self) -> list[str]:
        """The names under which another picture now lies."""
        same = {frame.file: frame.id in self._homes for frame in self._held}
        names = (name for name in self._source.files if name in self._now)
        return [name for name in names if not same.get(name, name in self._moves)]

    @property
    def any(self) -> bool:
        if tuple(self._now) != self._source.file_names:
            return True
        return bool(self.replaced) or any(self._moves.get(name) != name for name in self._now)

    @property
    def are_slight(self) -> bool:
        """Whether nearly all pictures are still there, unlike in a folder that is swapped or half copied."""
        lost = {name for name in self._source.files if name not in self._moves} | set(self.replaced)
        return len(lost) <= max(1, self._source.frames // 10)

    def record(self) -> None:
        if self._now != self._before:
            self._settings.checksums[self._source.id] = self._now

    def follow(self) -> None:
        """Move frames and predictions to their pictures' new numbers. Call it in a transaction.

        A frame whose picture is gone moves past the end with its labels, and its predictions go.
        """
        if self.any:
            numbers = {name: i for i, name in enumerate(self._now)}
            places = self._places(numbers)
            self._move_frames(numbers)
            if len(places) != len(numbers) or (places != np.arange(len(places))).any():
                Runs(self._db, self._paths).renumber(self._source, places)
        self.record()

    def _places(self, numbers: dict[str, int]) -> np.ndarray:
        """The new number of each old frame, or -1."""
        source, replaced = self._source, set(self.replaced)
        held = {f.file: self._homes[f.id] for f in self._frames if f.id in self._homes}
        kept = (name for name in source.files if name not in replaced)
        moves = {name: held.get(name) or self._moves.get(name) for name in kept}
        places = np.array([numbers.get(moves.get(name) or "", -1) for name in source.files], np.int64)
        if (np.diff(places[places >= 0]) <= 0).any():  # Stored predictions cannot change their order.
            places[[moves.get(name) != name for name in source.files]] = -1
        return places

    def _move_frames(self, numbers: dict[str, int]) -> None:
        beyond, homes = count(len(numbers)), self._homes
        self._db.run("UPDATE frames SET frame = -1 - frame WHERE source = ?", self._source.id)
        for frame in self._frames:
            name = homes.get(frame.id) or frame.file or ""
            if frame.id not in homes and name in numbers:
                name = f"{PurePosixPath(name).stem}~former{frame.id}{PurePosixPath(name).suffix}"
            number = numbers[name] if frame.id in homes else next(beyond)
            self._db.update("frames", frame.id, frame=number, file=name)
            if name != frame.file:
                self._set_apart(frame)

    def _set_apart(self, frame: Frame) -> None:
        """The project's copy is named after its file, so the file's next picture would overwrite it."""
        image = f"images/{frame.image.parent.name}/{uuid.uuid4().hex}.png"
        with suppress(FileNotFoundError), replacing(self._paths.file(image)) as scratch:
            shutil.copyfile(frame.image, scratch)
        self._db.update("frames", frame.id, image=image)
