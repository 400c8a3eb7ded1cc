"""Finding videos and image folders on disk, and telling them apart by content."""

import hashlib
import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mj2", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
    | {".wmv", ".asf", ".flv", ".ogv", ".mxf", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".y4m"}
)
IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
PROJECT_MARK = "posepick.sqlite"

BLOCK = 1 << 16
BLOCKS = 64
WHOLE = 1 << 24
SAMPLED_IMAGES = 16
_SETTLED_NS = 2_000_000_000  # A file's time may be this coarse, so a newer file's hash is not kept.


def is_video(path: Path | str) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_image(path: Path | str) -> bool:
    return Path(path).suffix.lower() in IMAGE_SUFFIXES


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a user's error."""
    try:
        yield
    except FileNotFoundError as error:
        raise PosepickError(f"{path} does not exist. Check the path.") from error
    except OSError as error:
        raise PosepickError(f"{path} cannot be read: {error.strerror or error}.") from error


def image_names(folder: Path) -> list[str]:
    """The folder's visible images, in natural order."""
    with reading(folder), os.scandir(folder) as entries:
        names = [
            e.name for e in entries if not e.name.startswith(".") and is_image(e.name) and not e.is_dir()
        ]
    return sorted(names, key=lambda name: natural_key(_composed(name)))


def find_media(path: Path | str) -> list[Path]:
    """A file itself, or the videos and image folders in and under a folder, in natural order.

    Hidden files, hidden folders and posepick projects are left out.
    """
    path = Path(path)
    with reading(path):
        path.stat()
        if not path.is_dir():
            return [path]
    found, seen = [], set()
    for root, folders, names in os.walk(path, followlinks=True):
        folder = Path(root)
        if PROJECT_MARK in names or folder.resolve() in seen:
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted((name for name in folders if not name.startswith(".")), key=natural_key)
        visible = [name for name in names if not name.startswith(".")]
        if any(map(is_image, visible)):
            found.append(folder)
        found += [folder / name for name in visible if is_video(name)]
    return sorted(found, key=lambda item: [natural_key(part) for part in item.parts])


def fingerprint(path: Path | str) -> str:
    """An identity for a file's or an image folder's content that survives moving and copying.

    A file over 16 MB is sampled. A folder counts by its images' names and sizes and a sample of them.
    """
    path = Path(path)
    digest = hashlib.sha256()
    with reading(path):
        if path.is_dir():
            names = image_names(path)
            for name in names:
                digest.update(f"{_composed(name)!a}/{(path / name).stat().st_size}/".encode())
            for at in _spread(len(names) - 1, SAMPLED_IMAGES) if names else ():
                digest.update(fingerprint(path / names[at]).encode())
        else:
            stat = path.stat()
            changed = max(stat.st_mtime_ns, stat.st_ctime_ns)
            hashed = _hashed if time.time_ns() - changed > _SETTLED_NS else _hashed.__wrapped__
            return hashed(path.absolute(), stat.st_size, stat.st_ino, changed)
    return digest.hexdigest()[:32]


@lru_cache(maxsize=4096)
def _hashed(path: Path, size: int, _inode: int, _changed: int) -> str:
    digest = hashlib.sha256(f"{size}/".encode())
    with path.open("rb") as file:
        for at in range(0, size, BLOCK) if size <= WHOLE else _spread(size - BLOCK, BLOCKS):
            file.seek(at)
            digest.update(file.read(BLOCK))
    return digest.hexdigest()[:32]


def _spread(last: int, count: int) -> list[int]:
    return sorted({last * step // (count - 1) for step in range(count)})


def _composed(name: str) -> str:
    """One spelling for an accented name, which macOS and Linux store differently."""
    return unicodedata.normalize("NFC", name)
