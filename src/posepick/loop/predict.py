"""`predict`: from footage to poses, in the project or straight in a file."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from posepick import cluster, models
from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import COCO_17, HAND_21, Keypoints, given_skeleton
from posepick.formats.declarations import Writer
from posepick.formats.dispatch import writing
from posepick.formats.registry import predictions_writer
from posepick.formats.writing.locking import exporting_to
from posepick.loop.exporting.export import write_predictions
from posepick.loop.importing.import_files import Imported, Importer, require_any
from posepick.loop.modelling import lessons, teachers, training, untrained
from posepick.loop.modelling.estimator import teaching_of
from posepick.loop.modelling.model_choice import stored_config
from posepick.loop.modelling.outdated import outdated_note
from posepick.loop.modelling.predicting import Predicted, draw_poses, predict_sources
from posepick.loop.outcome import Outcome, PathLike, paths_of
from posepick.project import DEFAULT_PROJECT, Project, Run, Source

_PROBES = 24
"""More than for a pick: the user has said that there is someone to find."""


def predict(
    media: PathLike | Iterable[PathLike] = (),
    *,
    out: PathLike | None = None,
    format: str | None = None,
    keypoints: Keypoints | None = None,
    overwrite: bool = False,
    draw: PathLike | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Predicted:
    """Predict every frame of `media`, or of all sources. `draw` is a folder for videos with skeletons.

    With no trained model, a pretrained network for people or hands is used if it fits the skeleton.
    With `out`, the poses are written there, in the `format` of its suffix unless another is given, and the
    project stays as it is. None need exist: `keypoints` then names a skeleton, by default coco-17 or hand-21.
    The model runs on the workers of the Dask `scheduler` at that address, or on so many new `workers`.
    """
    paths = paths_of(media)
    require_any(paths)
    if out is None and (format or keypoints or overwrite):
        raise UsageError("--format, --keypoints and --overwrite apply only with --out.")
    with ExitStack() as stack:
        if out is not None:
            writer = predictions_writer(dest := Path(out), format)
            _require_room(writer, dest, overwrite)
        store = stack.enter_context(Project(project) if out is None else Project.rehearsal(project))
        if keypoints:
            _use_keypoints(store, keypoints)
        if out is None and not store.runs.model() and not teachers.network_of(store, stored_config(store)):
            raise _no_model(store, Outcome())
        executor = stack.enter_context(cluster.connect(scheduler, workers))
        added = Imported()
        importer = Importer(store, added)
        importer.add_media(paths)
        wanted = importer.given if paths else store.sources.footage()
        no_footage = f"{store.home} has no video or image folder. Name one: posepick predict VIDEO"
        if not wanted:
            raise added.fail(no_footage)
        run = _model(store, wanted, added)
        outcome = Predicted(run=run.name, notes=added.notes, problems=added.problems)
        if not (done := predict_sources(store, run, wanted, executor, outcome)):
            raise outcome.fail(no_footage)
        if out is not None:
            with writing(dest), exporting_to(writer.folder(dest)):
                outcome.files = write_predictions(store, run, done, writer, dest, overwrite, outcome)
        for source, stored in done if draw is not None else ():
            with outcome.attempt():
                outcome.videos.append(draw_poses(store, source, stored, Path(draw or ""), overwrite))
        outcome.notes += models.device_notes()
        if outdated := store.runs.outdated(run):
            outcome.notes.append(outdated_note(run.name, outdated))
        if out is None and (active := store.runs.active()) and not active.model:
            outcome.notes.append(
                f"{active.name} is still the active run. To switch: posepick runs --use model"
            )
    return outcome


def _require_room(writer: Writer, dest: Path, overwrite: bool) -> None:
    """Find out before the work, which may take hours, that it could not be written."""
    if any(writer.names) and (taken := writer.file("predictions", dest)).is_file() and not overwrite:
        raise PosepickError(f"{taken} exists, and is kept. Choose another name, or add --overwrite.")
    with writing(dest), exporting_to(writer.folder(dest)):
        pass


def _use_keypoints(project: Project, keypoints: Keypoints) -> None:
    skeleton = given_skeleton(keypoints)
    if project.skeleton and project.skeleton.names != skeleton.names:
        raise UsageError(
            f"{project.home} has other keypoints. Leave out --keypoints, or give -p a folder with no project."
        )
    project.set_skeleton(project.skeleton or skeleton)


def _model(project: Project, wanted: list[Source], outcome: Outcome) -> Run:
    """The project's model, or else a pretrained network. For long footage, it is distilled first."""
    for skeleton in [None] if project.skeleton else [COCO_17, HAND_21]:
        if skeleton and not project.runs.model():
            project.set_skeleton(skeleton)
        if news := untrained.start_network(project, wanted, _PROBES):
            outcome.note(news)
    if (run := project.runs.model()) is None:
        raise _no_model(project, outcome)
    if lessons.is_to_be_distilled(project, run, wanted):
        thorough = project.settings.thorough_run == run.id
        estimator = training.fit(project, effort="thorough" if thorough else "quick")
        run = estimator.run
        outcome.notes += estimator.notes
    if note := lessons.distilling_note(teaching := teaching_of(run)):
        outcome.note(note)
    elif teaching and not teaching.has_student and project.frames.count_training():
        outcome.note(f"These are the poses of {teaching.teacher} alone. To use your labels: posepick train")
    return run


def _no_model(project: Project, outcome: Outcome) -> PosepickError:
    remedy = (
        "Run `posepick train` first."
        if project.frames.count_training()
        else "Label some frames, and run `posepick train` first."
    )
    return PosepickError("\n".join([*outcome.notes, f"{project.home} has no model yet. {remedy}"]))
