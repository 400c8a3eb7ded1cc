"""`export`: hand the queue, the labels or the predictions to another tool."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.formats.declarations import Writer
from posepick.formats.dispatch import writing
from posepick.formats.model import Export, ExportedPredictions, Written
from posepick.formats.registry import writer_of
from posepick.formats.writing.locking import exporting_to
from posepick.loop.exporting.model_files import ONNX, write_model
from posepick.loop.exporting.sending import Sender
from posepick.loop.outcome import Outcome, PathLike
from posepick.loop.tracks.stored import options_of, tracks_of
from posepick.project import DEFAULT_PROJECT, Project, Run, Source
from posepick.project.predictions import Predictions

What = Literal["queue", "labels", "predictions"]


@dataclass(kw_only=True)
class Exported(Outcome):
    what: What | Literal["model"]
    frames: int = 0
    files: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    """A source's poses as they go out."""

    source: Source
    run: Run
    poses: Predictions
    treatment: str = ""


def export(
    format: str,
    dest: PathLike,
    *,
    what: What | None = None,
    with_audit: bool = False,
    run: str | None = None,
    raw: bool = False,
    overwrite: bool = False,
    project: PathLike = DEFAULT_PROJECT,
) -> Exported:
    """Write `what` in `format`: by default the queue, or the labels if nothing is queued.

    What is at `dest` as it was last exported or imported is brought up to date. What someone has changed
    since is kept, and named in `problems`, unless `overwrite`. Audit frames go out with no pre-label, and
    are left out of the labels unless `with_audit`. `run` names other predictions than the active ones.
    Predictions go out tracked and smoothed if `predict` made them so; `raw` leaves the smoothing out.
    The format `onnx` writes the project's model.
    """
    if what is not None and what not in get_args(What):
        raise UsageError(f"--what must be one of: {', '.join(get_args(What))}.")
    if format == ONNX:
        if what or run or raw or with_audit:
            raise UsageError("export onnx writes the project's model, and takes no option but --overwrite.")
        with Project(project) as store:
            return Exported(what="model", files=write_model(store, Path(dest), overwrite))
    writer, dest = writer_of(format), Path(dest)
    with Project(project) as store, writing(dest), exporting_to(writer.folder(dest)):
        usual: What = "queue" if store.frames.count("queued") else "labels"
        what = what or (usual if writer.takes_labels else "predictions")
        outcome = Exported(what=what)
        if store.skeleton is None and (theirs := writer.skeleton_at(dest)):
            store.set_skeleton(theirs)
            outcome.note(f"The project now has the keypoints of {dest}: {', '.join(theirs.names)}.")
        if what == "predictions":
            results = _results(store, run, raw, outcome)
            outcome.files = write_predictions(store, results, writer, dest, overwrite, outcome)
            return outcome
        sender = Sender(store, format, dest, _outgoing(store, what, overwrite), outcome)
        written = sender.queue() if what == "queue" else sender.labels(with_audit)
    outcome.frames, outcome.files = sender.sent, tell_of_writing(written, outcome)
    return outcome


def write_predictions(
    project: Project, results: list[Result], writer: Writer, dest: Path, overwrite: bool, outcome: Outcome
) -> list[Path]:
    """Gives the files written."""
    sequences = [_sequence(project, result) for result in results]
    outgoing = replace(_outgoing(project, "predictions", overwrite), sequences=sequences)
    return tell_of_writing(writer.write(outgoing, dest), outcome)


def tell_of_writing(written: Written, outcome: Outcome) -> list[Path]:
    """Gives the files written."""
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


def _sequence(project: Project, result: Result) -> ExportedPredictions:
    source, times = result.source, None
    names = None if source.is_video else source.file_names
    with suppress(PosepickError):  # Predictions can go out while their video is away.
        times = project.sources.media(source).times if source.is_video else None
    facts = source.path, source.name, source.frames, names, source.size, result.poses.chunks
    return ExportedPredictions(*facts, result.run.maker, times, source.fps, result.treatment, source.camera)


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


def _results(project: Project, name: str | None, raw: bool, outcome: Exported) -> list[Result]:
    results, wanted = [], project.runs.named(name) if name else None
    for source in project.sources.all():
        with outcome.attempt():
            found = current_predictions(project, source, wanted)
            if not found or not _is_in_place(project, source, outcome):
                continue
            result = Result(source, *found)
            frames = len(result.poses.frames())
            if options := options_of(project, source, result.run):
                options = replace(options, raw=raw or options.raw)
                summary, tracked = tracks_of(project, source, result.poses, options)
                summary.tell(options, outcome)
                result = replace(result, poses=tracked, treatment=summary.treatment)
            results.append(result)
            outcome.frames += frames
    if not results:
        raise outcome.fail(f"{project.home} has no predictions. Run `posepick predict`, or import some.")
    return results
