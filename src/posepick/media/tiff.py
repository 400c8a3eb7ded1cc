"""Opening a TIFF, and telling whether it holds frames."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tifffile

from posepick.core.errors import PosepickError
from posepick.core.files import reading

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # What matters of its warnings is raised.


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (PosepickError, MemoryError):
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise PosepickError(f"{path} is a damaged TIFF ({error}). Copy it again.") from error


def open_tiff(path: Path) -> tifffile.TiffFile:
    """The one file, even where its OME metadata names others."""
    with reading(path):
        path.stat()
    with parsing(path):
        return tifffile.TiffFile(path, _multifile=False)


def has_frames(path: Path) -> bool:
    """Whether a TIFF holds several pictures of one size. A preview or a pyramid's level is no frame."""
    try:
        with open_tiff(path) as file, parsing(path):
            if (file.imagej_metadata or {}).get("images", 1) > 1:
                return True
            return any(page.shape == file.pages.first.shape for page in file.pages[1:3])
    except PosepickError:
        return False
