"""What a run has learnt from: as its folder remembers it, or else as its project's history tells."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from posepick.core.progress import steps
from posepick.models.provenance import SIDE, PictureRecord, Provenance
from posepick.project import Frame, Project, Run, Source

_DIGEST = 16


def records_of(project: Project, frames: Sequence[Frame]) -> list[PictureRecord]:
    source_of = cache(project.sources.get)
    return [
        _record(project, source_of(frame.source), frame)
        for frame in steps(frames, "Noting pictures", len(frames))
    ]


def _record(project: Project, source: Source, frame: Frame) -> PictureRecord:
    if source.is_video:
        length, number = source.frames, frame.frame
    else:
        digits = re.search(r"[0-9]{1,9}$", PurePosixPath(frame.file or "").stem)
        length, number = 0, int(digits[0]) if digits else -1
    try:
        noted = _digest_and_thumbnail(project, frame)
    except (OSError, SyntaxError, ValueError):  # A picture that is gone or damaged is known by its place.
        return PictureRecord(source.fingerprint, length, number, frame.size, "", bytes(SIDE * SIDE))
    digest, thumbnail = noted[:_DIGEST].hex(), noted[_DIGEST:]
    return PictureRecord(source.fingerprint, length, number, frame.size, digest, thumbnail)


def _digest_and_thumbnail(project: Project, frame: Frame) -> bytes:
    """The digest of a frame's pixels and then its thumbnail, which are kept in the cache."""
    stat = frame.image.stat()
    kept = project.paths.glimpse_cache() / f"{frame.id}-{stat.st_size}-{stat.st_mtime_ns}"
    with suppress(OSError):
        if len(noted := kept.read_bytes()) == _DIGEST + SIDE * SIDE:
            return noted
    with Image.open(frame.image) as image:
        digest = hashlib.sha256(image.tobytes()).digest()[:_DIGEST]
        grey = np.asarray(image.convert("F").resize((SIDE, SIDE), Image.Resampling.BOX))
    grey = grey * 255 / max(grey.max(), 255)  # Depths go past 255.
    noted = digest + grey.round().astype(np.uint8).tobytes()
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(noted)  # One that is cut short is made again.
    return noted


def provenance_of_frames(project: Project, frames: Iterable[Frame | None]) -> Provenance:
    return Provenance(tuple(records_of(project, [frame for frame in frames if frame])))


def provenance_of_start(folder: Path) -> Provenance:
    return Provenance.load(folder) or Provenance.blank(folder)


def provenance_of_model(project: Project, run: Run) -> Provenance:
    """With none in its folder, it is all that had been labelled by then, and all the project's starts."""
    assert run.model
    if provenance := Provenance.load(run.model):
        return provenance
    own = provenance_of_frames(project, project.frames.labelled_until(run.stamp or 0))
    return Provenance.joined([own, *map(provenance_of_start, project.paths.starts())])


def provenance_of_folder(folder: Path) -> Provenance:
    """Of any saved model. One that has none may still lie in the project that trained it."""
    if provenance := Provenance.load(folder):
        return provenance
    folder = folder.resolve()
    if Project.exists(home := folder.parent.parent):
        with Project(home) as project:
            if run := next((run for run in project.runs.all() if run.model == folder), None):
                return provenance_of_model(project, run)
    return Provenance.blank(folder)
