"""The pictures that a model learnt from: as a file in its folder remembers them, or as its project tells."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile

import numpy as np
from PIL import Image

from posepick.core.files import replacing
from posepick.core.progress import steps
from posepick.models import MANIFEST
from posepick.project import Frame, Project, Run, Source

FILE = "learnt-from.npz"
SIDE = 64
"""A thumbnail is a picture in grey, shrunk to this many pixels each way."""
_DIGEST = 16


@dataclass(frozen=True)
class PictureRecord:
    """One picture: where it came from, and enough of it to know it in another file."""

    source: str
    """The fingerprint of its video or image folder."""
    length: int
    """The frames of that video; 0 for a folder."""
    number: int
    """Its frame in a video, or the number that its file's name ends in, or -1."""
    size: tuple[int, int]
    digest: str
    """Of its pixels. Empty if the picture could not be read."""
    thumbnail: bytes = field(repr=False)


@dataclass(frozen=True)
class Provenance:
    pictures: tuple[PictureRecord, ...] = ()
    unknown: frozenset[str] = frozenset()
    """Digests of the models that it comes from, and of which nobody knows what they learnt from."""

    @classmethod
    def of_frames(cls, project: Project, frames: Sequence[Frame]) -> "Provenance":
        source_of = cache(project.sources.get)
        noting = steps(frames, "Noting pictures", len(frames))
        return cls(tuple(_record_of_frame(project, source_of(frame.source), frame) for frame in noting))

    @classmethod
    def of_run(cls, project: Project, run: Run) -> "Provenance":
        """With none in its folder, it is all that had been labelled by then, and all the project's starts."""
        assert run.model
        if provenance := cls.load(run.model):
            return provenance
        own = cls.of_frames(project, project.frames.labelled_until(run.stamp or 0))
        return own.with_starts(project.paths.starts())

    @classmethod
    def of_folder(cls, folder: Path) -> "Provenance":
        """Of any saved model. One that has none may still lie in the project that trained it."""
        if provenance := cls.load(folder):
            return provenance
        folder = folder.resolve()
        if Project.exists(home := folder.parent.parent):
            with Project(home) as project:
                if run := next((run for run in project.runs.all() if run.model == folder), None):
                    return cls.of_run(project, run)
        return cls.blank(folder)

    @classmethod
    def blank(cls, folder: Path) -> "Provenance":
        """That of a model which may have learnt from anything."""
        digest = hashlib.sha256()
        for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.name != FILE):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return cls(unknown=frozenset([digest.hexdigest()[:16]]))

    def with_starts(self, folders: Iterable[Path]) -> "Provenance":
        parts = [self, *(self.load(folder) or self.blank(folder) for folder in folders)]
        pictures = dict.fromkeys(seen for part in parts for seen in part.pictures)
        return Provenance(tuple(pictures), frozenset().union(*(part.unknown for part in parts)))

    def save(self, folder: Path) -> None:
        """Put it beside a saved model."""
        facts = {
            "model": _manifest_digest(folder),
            "unknown": sorted(self.unknown),
            "pictures": [[s.source, s.length, s.number, s.size, s.digest] for s in self.pictures],
        }
        with replacing(folder / FILE) as scratch:
            text = np.frombuffer(json.dumps(facts).encode(), np.uint8)
            np.savez(scratch, facts=text, glimpses=thumbnails_of(self.pictures))

    @classmethod
    def load(cls, folder: Path) -> "Provenance | None":
        """None if the folder has none, or a damaged one, or that of a model which was saved over since."""
        try:
            with (folder / FILE).open("rb") as file, np.load(file) as arrays:
                facts, thumbnails = json.loads(arrays["facts"].tobytes()), arrays["glimpses"]
            if facts["model"] != _manifest_digest(folder) or thumbnails.shape[1:] != (SIDE * SIDE,):
                return None
            rows = zip(facts["pictures"], thumbnails, strict=True)
            pictures = tuple(
                PictureRecord(source, length, number, (width, height), digest, thumbnail.tobytes())
                for (source, length, number, (width, height), digest), thumbnail in rows
            )
            return cls(pictures, frozenset(facts["unknown"]))
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
            return None


def thumbnails_of(pictures: Iterable[PictureRecord]) -> np.ndarray:
    """(n, SIDE * SIDE) uint8."""
    return np.frombuffer(b"".join(seen.thumbnail for seen in pictures), np.uint8).reshape(-1, SIDE * SIDE)


def record_of_pixels(source: Source, frame: int, pixels: np.ndarray) -> PictureRecord:
    """Of a frame that the project keeps no image of."""
    image = Image.fromarray(pixels)
    return _record(source, frame, source.file_of(frame), image.size, _noted(image))


def _record_of_frame(project: Project, source: Source, frame: Frame) -> PictureRecord:
    try:
        noted = _digest_and_thumbnail(project, frame)
    except (OSError, SyntaxError, ValueError):  # A picture that is gone or damaged is known by its place.
        noted = b""
    return _record(source, frame.frame, frame.file, frame.size, noted)


def _record(
    source: Source, frame: int, file: str | None, size: tuple[int, int], noted: bytes
) -> PictureRecord:
    if source.is_video:
        length, number = source.frames, frame
    else:
        digits = re.search(r"[0-9]{1,9}$", PurePosixPath(file or "").stem)
        length, number = 0, int(digits[0]) if digits else -1
    digest, thumbnail = noted[:_DIGEST].hex(), noted[_DIGEST:] or bytes(SIDE * SIDE)
    return PictureRecord(source.fingerprint, length, number, size, digest, thumbnail)


def _noted(image: Image.Image) -> bytes:
    """The digest of its pixels, and then its thumbnail."""
    grey = np.asarray(image.convert("F").resize((SIDE, SIDE), Image.Resampling.BOX))
    grey = grey * 255 / max(grey.max(), 255)  # Depths go past 255.
    return hashlib.sha256(image.tobytes()).digest()[:_DIGEST] + grey.round().astype(np.uint8).tobytes()


def _digest_and_thumbnail(project: Project, frame: Frame) -> bytes:
    """They are kept in the cache."""
    stat = frame.image.stat()
    kept = project.paths.provenance_cache / f"{frame.id}-{stat.st_size}-{stat.st_mtime_ns}"
    with suppress(OSError):
        if len(noted := kept.read_bytes()) == _DIGEST + SIDE * SIDE:
            return noted
    with Image.open(frame.image) as image:
        noted = _noted(image)
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(noted)  # One that is cut short is made again.
    return noted


def _manifest_digest(folder: Path) -> str:
    manifest = folder / MANIFEST
    return hashlib.sha256(manifest.read_bytes()).hexdigest() if manifest.is_file() else ""
