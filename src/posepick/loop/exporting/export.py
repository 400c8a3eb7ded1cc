"""`export`: hand the queue, the labels or the predictions to another tool."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.formats.declarations import Writer
from posepick.formats.dispatch import writing
from posepick.formats.model import Export, ExportedPredictions
from posepick.formats.registry import writer_of
from posepick.formats.writing.locking import exporting_to
from posepick.loop.exporting.sending import Sender
from posepick.loop.outcome import Outcome, PathLike
from posepick.project import DEFAULT_PROJECT, Project, Run, Source
from posepick.project.predictions import Predictions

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
    writer, dest = writer_of(format), Path(dest)
    with Project(project) as store, writing(dest), exporting_to(writer.folder(dest)):
        outcome = Exported(what=what or ("queue" if store.frames.count("queued") else "labels"))
        if store.skeleton is None and (theirs := writer.skeleton_at(dest)):
            store.set_skeleton(theirs)
            outcome.note(f"The project now has the keypoints of {dest}: {', '.join(theirs.names)}.")
        outgoing = _outgoing(store, outcome.what, overwrite)
        if outcome.what == "predictions":
            written = writer.write(replace(outgoing, sequences=_predictions(store, run, outcome)), dest)
        else:
            sender = Sender(store, format, dest, outgoing, outcome)
            written = sender.queue() if outcome.what == "queue" else sender.labels(with_audit)
            outcome.frames = sender.sent
    outcome.files = written.files
    outcome.notes += written.notes
    outcome.problems += written.problems
    return outcome


def write_predictions(
    project: Project,
    run: Run,
    predicted: list[tuple[Source, Predictions]],
    writer: Writer,
    dest: Path,
    overwrite: bool,
    outcome: Outcome,
) -> list[Path]:
    """Gives the files written."""
    sequences = [_sequence(source, run, stored) for source, stored in predicted]
    written = writer.write(replace(_outgoing(project, "predictions", overwrite), sequences=sequences), dest)
    outcome.notes += written.notes
    outcome.problems += written.problems
    return written.files


def _outgoing(project: Project, what: What, overwrite: bool) -> Export:
    return Export(
        what,
        project.need_skeleton(),
        namings=project.keypoints.namings(),
        overwrite=overwrite,
        ledger=project.documents,
        read_frames=partial(_read_frames, project),
    )


def _sequence(source: Source, run: Run, stored: Predictions) -> ExportedPredictions:
    names = None if source.is_video else source.file_names
    facts = source.path, source.name, source.frames, names, source.size
    return ExportedPredictions(*facts, stored.chunks, run.maker)


def _read_frames(project: Project, name: str, frames: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    source = next(source for source in project.sources.all() if source.name == name)
    yield from project.sources.media(source).read_many(frames)


def current_predictions(project: Project, source: Source, run: Run | None) -> tuple[Run, Predictions] | None:
    """What `run`, or else the run that `status` grades, predicts for the source. None if it was never asked.

    It is an error if the project's model has predicted only a part, or only an earlier training of it has.
    """
    run = run or project.runs.for_source(source)
    if run is None or (found := project.runs.stored(source, run)) is None:
        return None
    maker, stored = found
    if maker.id != run.id:
        if not source.is_footage:  # No new model predicts a source that the project has let go of.
            return None
        raise PosepickError(
            f"{source.path} was predicted by {maker.name}, and {run.name} has been trained since. "
            "Run `posepick predict` again."
        )
    if run.model and stored.stop < source.frames:
        raise PosepickError(f"{source.path} is only partly predicted. Run `posepick predict` again.")
    return found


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
    exported, wanted = [], project.runs.named(name) if name else None
    for source in project.sources.all():
        with outcome.attempt():
            found = current_predictions(project, source, wanted)
            if found and _is_in_place(project, source, outcome):
                run, stored = found
                exported.append(_sequence(source, run, stored))
                outcome.frames += len(stored.frames())
    if not exported:
        raise outcome.fail(f"{project.home} has no predictions. Run `posepick predict`, or import some.")
    return exported
