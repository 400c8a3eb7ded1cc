"""`export`: hand the queue, the labels or the predictions to another tool."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.skeleton import Skeleton
from posepick.formats.dispatch import writing
from posepick.formats.model import Export, ExportedPredictions
from posepick.formats.tools.deeplabcut.workspace import open_project
from posepick.formats.writing.destinations import destination
from posepick.formats.writing.locking import exporting_to
from posepick.loop.exporting.current_predictions import current_predictions
from posepick.loop.exporting.sending import Sender
from posepick.loop.outcome import Outcome, PathLike
from posepick.project import DEFAULT_PROJECT, Project, Source

What = Literal["queue", "labels", "predictions"]


@dataclass(kw_only=True)
class Exported(Outcome):
    what: What
    frames: int = 0
    files: list[Path] = field(default_factory=list)


def export(
    format: str,
    dest: PathLike,
    *,
    what: What | None = None,
    with_audit: bool = False,
    run: str | None = None,
    overwrite: bool = False,
    project: PathLike = DEFAULT_PROJECT,
) -> Exported:
    """Write `what` in `format`: by default the queue, or the labels if nothing is queued.

    What is at `dest` as it was last exported or imported is brought up to date. What someone has changed
    since is kept, and named in `problems`, unless `overwrite`. Audit frames go out with no pre-label, and
    are left out of the labels unless `with_audit`. `run` names other predictions than the active ones.
    """
    if what is not None and what not in get_args(What):
        raise UsageError(f"--what must be one of: {', '.join(get_args(What))}.")
    formats.WRITERS.get(format)
    dest = Path(dest)
    with Project(project) as store, writing(dest), exporting_to(destination(format).folder(dest)):
        outcome = Exported(what=what or ("queue" if store.frames.count("queued") else "labels"))
        if store.skeleton is None and (theirs := _skeleton_at(format, dest)):
            store.set_skeleton(theirs)
            outcome.note(f"The project now has the keypoints of {dest}: {', '.join(theirs.names)}.")
        bundle = Export(
            outcome.what,
            store.need_skeleton(),
            namings=store.keypoints.namings(),
            overwrite=overwrite,
            ledger=store.documents,
            read_frames=partial(_read_frames, store),
        )
        if outcome.what == "predictions":
            written = formats.write(
                format, replace(bundle, sequences=_predictions(store, run, outcome)), dest
            )
        else:
            sender = Sender(store, format, dest, bundle, outcome)
            written = sender.queue() if outcome.what == "queue" else sender.labels(with_audit)
            outcome.frames = sender.sent
    outcome.files = written.files
    outcome.notes += written.notes
    outcome.problems += written.problems
    return outcome


def _skeleton_at(format: str, dest: Path) -> Skeleton | None:
    """The keypoints of the user's own project, if `dest` is one."""
    if format == "deeplabcut":
        return workspace.skeleton if (workspace := open_project(dest)) else None
    labels = {"sleap": dest, "lightning-pose": dest / "CollectedData.csv"}.get(format)
    return formats.read(labels).skeleton if labels and labels.is_file() else None


def _read_frames(project: Project, name: str, frames: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    source = next(source for source in project.sources.all() if source.name == name)
    yield from project.sources.media(source).read_many(frames)


def _is_in_place(project: Project, source: Source, outcome: Exported) -> bool:
    """Predictions go out with no picture, so they must not name a path that other footage has taken."""
    try:
        if source.path.exists():
            project.sources.require(source)
    except PosepickError:
        if source.is_footage:
            raise
        outcome.note(f"Left out the predictions for {source.name}, since {source.path} is now other footage.")
        return False
    return True


def _predictions(project: Project, name: str | None, outcome: Exported) -> list[ExportedPredictions]:
    sequences, wanted = [], project.runs.named(name) if name else None
    for source in project.sources.all():
        with outcome.attempt():
            if found := current_predictions(project, source, wanted):
                if not _is_in_place(project, source, outcome):
                    continue
                run, stored = found
                names = None if source.is_video else source.file_names
                facts = source.path, source.name, source.frames, names, source.size
                sequences.append(ExportedPredictions(*facts, stored.chunks, run.maker))
                outcome.frames += len(stored.frames())
    if not sequences:
        raise outcome.fail(f"{project.home} has no predictions. Run `posepick predict`, or import some.")
    return sequences
