"""`export`: hand the queue, the labels or the predictions to another tool."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Bundle, Item, Sequenced, Written
from posepick.loop.outcome import Outcome, PathLike, counted
from posepick.project import DEFAULT_PROJECT, Frame, Project, Source
from posepick.project.frames import MAY_TRAIN

What = Literal["queue", "labels", "predictions"]
_TRAINS_ON_ALL = {"deeplabcut", "lightning-pose", "sleap"}
_HAS_TEST_SIDE = {"coco", "yolo"}
_ONLY_LABELS = {"cvat", "label-studio"}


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
        if store.skeleton is None and (theirs := _skeleton_at(format, Path(dest))):
            store.set_skeleton(theirs)
            outcome.note(f"The project now has the keypoints of {dest}: {', '.join(theirs.names)}.")
        bundle = Bundle(outcome.what, store.need_skeleton(), former_names=store.keypoints.former_names())
        if outcome.what == "predictions":
            bundle = replace(bundle, sequences=_predictions(store, run, outcome))
            written = formats.write(format, bundle, Path(dest))
        elif outcome.what == "queue":
            written = _send_queue(store, format, bundle, Path(dest), outcome)
        else:
            written = _send_labels(store, format, bundle, Path(dest), with_audit, outcome)
    outcome.files = written.files
    outcome.notes += written.notes
    return outcome


def _skeleton_at(format: str, dest: Path) -> Skeleton | None:
    """The keypoints of the user's own project, if `dest` is one."""
    if format == "deeplabcut":
        return workspace.skeleton if (workspace := formats.open_workspace(dest)) else None
    labels = {"sleap": dest, "lightning-pose": dest / "CollectedData.csv"}.get(format)
    return formats.read(labels).skeleton if labels and labels.is_file() else None


def _send_queue(project: Project, format: str, bundle: Bundle, dest: Path, outcome: Exported) -> Written:
    rows = _queue(project)
    items, outcome.frames = _items(project, rows), len(rows)
    trains = format in _TRAINS_ON_ALL or format == "yolo"
    # Recorded first: pre-labels that went out unrecorded would come back as labels.
    project.frames.hand_off(((frame, poses) for frame, poses, _ in rows), trains=trains or MAY_TRAIN)
    if not trains and (audit := sum(item.audit for item in items)):
        outcome.note(
            f"This holds {counted(audit, 'audit frame')}, so do not train on it or on the labelling tool's "
            "own export. Import the labels, and train from `posepick export FORMAT DEST --what labels`. "
            "A model that comes in before such an export is not graded on these frames."
        )
    return formats.write(format, replace(bundle, items=items), dest)


def _send_labels(
    project: Project, format: str, bundle: Bundle, dest: Path, with_audit: bool, outcome: Exported
) -> Written:
    rows, audit = (
        [(frame, label.poses, label.complete) for frame, label in project.frames.labelled(audit=kind)]
        for kind in (False, True)
    )
    if not rows and not (with_audit and audit):
        raise PosepickError(
            f"{project.home} has no training labels. Label some, or export --what queue or predictions."
        )
    nothing, apart = Poses.empty(bundle.skeleton), not with_audit or format in _HAS_TEST_SIDE
    if with_audit:
        trains = format in _TRAINS_ON_ALL or (0 if apart else MAY_TRAIN)
        project.frames.hand_off(((frame, nothing) for frame, *_ in audit), trains=trains)
        rows, audit = rows + audit, []
    withheld = _items(project, audit) if format in _TRAINS_ON_ALL else []
    outcome.frames = len(rows)
    written = formats.write(format, replace(bundle, items=_items(project, rows), withheld=withheld), dest)
    if apart and format not in _ONLY_LABELS:
        project.frames.note_training_export()
    there = {(item.source_name, item.frame) for item in written.already}
    exposed = [row[0] for row, i in zip(audit, withheld, strict=False) if (i.source_name, i.frame) in there]
    if exposed:
        project.frames.hand_off(((frame, nothing) for frame in exposed), trains=True)
        outcome.note(
            f"{dest} already has labels for {counted(len(exposed), 'audit frame')}, which will not grade "
            "the models trained on it. For a set without them, export to a new place."
        )
    if left_out := len(audit) - len(exposed):
        outcome.note(
            f"Left out {counted(left_out, 'audit frame')}, which must not be trained on. "
            "For a full copy, add --with-audit."
        )
    return written


def _items(project: Project, rows: list[tuple[Frame, Poses, bool]]) -> list[Item]:
    sources = {source.id: source for source in project.sources.all()}
    return [_item(sources[frame.source], frame, poses, complete) for frame, poses, complete in rows]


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
