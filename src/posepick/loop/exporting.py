"""`export`: hand the queue, the labels or the predictions to another tool."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.poses import Poses
from posepick.formats.model import Bundle, Item, Sequenced
from posepick.loop.outcome import Outcome, PathLike, counted
from posepick.project import DEFAULT_PROJECT, Frame, Project, Source

What = Literal["queue", "labels", "predictions"]
_TRAINS_ON_ALL = {"deeplabcut", "lightning-pose", "sleap"}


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
    project: PathLike = DEFAULT_PROJECT,
) -> Exported:
    """Write `what` in `format`: by default the queue, or the labels if nothing is queued.

    Labels already at `dest` are never replaced. Audit frames go out with no pre-label, and are left out of
    the labels unless `with_audit`. `run` names the predictions to write in place of the active ones.
    """
    if what is not None and what not in get_args(What):
        raise UsageError(f"--what must be one of: {', '.join(get_args(What))}.")
    formats.WRITERS.get(format)
    with Project(project) as store:
        outcome = Exported(what=what or ("queue" if store.frames.count("queued") else "labels"))
        skeleton = store.need_skeleton()
        sources = {source.id: source for source in store.sources.all()}
        bundle = Bundle(outcome.what, skeleton, former_names=store.db.setting("former_names", {}))
        if outcome.what == "predictions":
            bundle = replace(bundle, sequences=_predictions(store, run, outcome))
        else:
            rows = _queue(store) if outcome.what == "queue" else _labels(store, with_audit, outcome)
            items = [_item(sources[frame.source], frame, poses, complete) for frame, poses, complete in rows]
            bundle, outcome.frames = replace(bundle, items=items), len(items)
            # Recorded first: pre-labels that went out unrecorded would come back as labels.
            store.frames.hand_off(
                (
                    (frame, poses if outcome.what == "queue" else Poses.empty(skeleton))
                    for frame, poses, _ in rows
                    if outcome.what == "queue" or frame.audit
                ),
                trains=format in _TRAINS_ON_ALL or (format, outcome.what) == ("yolo", "queue"),
            )
            if format == "sleap" and Path(dest).is_file() and any(frame.audit for frame, *_ in rows):
                outcome.notes.append(
                    f"If {dest} has its own predictions for the audit frames, label those from scratch "
                    "all the same. To hide them, export to a new file."
                )
        written = formats.write(format, bundle, Path(dest))
    outcome.files = written.files
    outcome.notes += written.notes
    return outcome


def _item(source: Source, frame: Frame, poses: Poses, complete: bool) -> Item:
    if not frame.image.is_file():
        raise PosepickError(f"{frame.image} is gone. Restore it with `posepick relink {source.path.parent}`.")
    where = source.path, source.name, source.frames, frame.frame, frame.file
    return Item(*where, frame.size, frame.image, poses, complete, source.camera, frame.audit)


def _queue(project: Project) -> list[tuple[Frame, Poses, bool]]:
    if not (frames := project.frames.in_state("queued")):
        raise PosepickError(f"Nothing is queued in {project.home}. Run `posepick pick` first.")
    nothing = Poses.empty(project.need_skeleton())
    return [
        (frame, found[1] if (found := project.runs.prelabel(frame)) else nothing, False) for frame in frames
    ]


def _labels(project: Project, with_audit: bool, outcome: Outcome) -> list[tuple[Frame, Poses, bool]]:
    labelled, audit = project.frames.labelled(), project.frames.labelled(audit=True)
    if with_audit:
        labelled += audit
    elif audit:
        outcome.notes.append(
            f"Left out {counted(len(audit), 'audit frame')}, which must not be trained on. "
            "For a full copy, add --with-audit."
        )
    if not labelled:
        raise PosepickError(
            f"{project.home} has no training labels. Label some, or export --what queue or predictions."
        )
    return [(frame, label.poses, label.complete) for frame, label in labelled]


def _predictions(project: Project, name: str | None, outcome: Exported) -> list[Sequenced]:
    sequences = []
    for source in project.sources.all():
        if found := project.runs.stored(source, project.runs.named(name) if name else None):
            run, stored = found
            if run.model and stored.stop < source.frames:
                outcome.problems.append(
                    f"{source.path} is only partly predicted. Run `posepick predict` again."
                )
                continue
            names = None if source.is_video else source.file_names
            sequences.append(
                Sequenced(
                    source.path, source.name, source.frames, names, source.size, stored.chunks, run.maker
                )
            )
            outcome.frames += len(stored.frames())
    if not sequences:
        raise outcome.fail(f"{project.home} has no predictions. Run `posepick predict`, or import some.")
    return sequences
