"""A record of the pictures that a model and its start learnt from. It is a file in its folder."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from posepick.core.files import replacing
from posepick.models.base import MANIFEST

FILE = "learnt-from.npz"
SIDE = 64
"""A thumbnail is a picture in grey, shrunk to this many pixels each way."""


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
    def joined(cls, parts: Iterable["Provenance"]) -> "Provenance":
        parts = list(parts)
        pictures = dict.fromkeys(seen for part in parts for seen in part.pictures)
        return cls(tuple(pictures), frozenset().union(*(part.unknown for part in parts)))

    @classmethod
    def blank(cls, folder: Path) -> "Provenance":
        """That of a model which may have learnt from anything."""
        digest = hashlib.sha256()
        for path in sorted(path for path in folder.rglob("*") if path.is_file() and path.name != FILE):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return cls(unknown=frozenset([digest.hexdigest()[:16]]))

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


def _manifest_digest(folder: Path) -> str:
    manifest = folder / MANIFEST
    return hashlib.sha256(manifest.read_bytes()).hexdigest() if manifest.is_file() else ""
