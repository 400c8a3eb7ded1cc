"""`train`: fit the project's model to its labels."""

import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast, get_args

from posepick import models
from posepick.core.errors import PosepickError, UsageError
from posepick.core.skeleton import Skeleton
from posepick.loop.modelling import lessons, teachers
from posepick.loop.modelling.estimator import Estimator, awaiting, catch_up, save_model
from posepick.loop.modelling.model_choice import TrainingConfig, config_of, remember
from posepick.loop.modelling.pictures import kept_examples, kept_pictures
from posepick.loop.modelling.provenance import Provenance
from posepick.loop.modelling.starts import keep_start, load_start
from posepick.loop.outcome import Outcome, PathLike
from posepick.models import Effort, Example
from posepick.models.teaching.judgement import NoHelpError, Student
from posepick.models.teaching.lesson import Lesson
from posepick.models.teaching.taught import TAUGHT
from posepick.project import DEFAULT_PROJECT, Project

CURVE_STEP = 1.3
"""An earlier model is kept for the learning curve if it has this many times the labels of the one before."""


@dataclass(kw_only=True)
class Trained(Outcome):
    run: str
    labels: int
    seconds: float
    model: Path
    teacher: str | None
    """The pretrained network or imported run that helped, if any."""


def train(
    *,
    effort: Effort = "quick",
    seed: int = 0,
    model: PathLike | None = None,
    backbone: str | None = None,
    start: PathLike | None = None,
    teacher: str | None = None,
    distil: bool | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Trained:
    """Fit the model to every label but the audit frames'. The last model is in use until this is whole.

    `model` is a settings file with the commands of another tool, an entry point's name, or `builtin`.
    `start` is an earlier model, another project or a file of labels to learn from first. `teacher` is `auto`,
    `none`, a pretrained network or an imported run. With `distil`, the model learns to predict without its
    teacher, as it does by default for long footage. Later trainings keep to all but `effort` and `seed`.
    """
    if effort not in get_args(Effort) or seed < 0:
        raise UsageError("--effort must be quick or thorough, and --seed 0 or more.")
    began = time.perf_counter()
    with Project(project) as store:
        config = config_of(store, model)
        kind = models.kind(config.model)
        kind.abilities.check(backbone=bool(backbone), start=bool(start))
        if backbone:
            backbone = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
            config = replace(config, backbone=backbone, start=None)
        if start:
            afresh = partial(fitted, store, effort=effort, seed=seed, config=replace(config, start=None))
            config = replace(config, start=keep_start(store, Path(start), kind, afresh), teacher=None)
        config = teachers.with_teacher(store, config, teacher, distil)
        if not (store.frames.count_training() or config.start or lessons.can_teach_alone(store, config)):
            store.need_skeleton()
            raise _no_labels(store)
        estimator = fit(store, effort=effort, seed=seed, config=config)
        run = estimator.run
        assert run.model
        outcome = Trained(
            run=run.name,
            labels=run.labels or 0,
            seconds=time.perf_counter() - began,
            model=run.model,
            teacher=estimator.teaching.teacher if estimator.teaching else None,
        )
        outcome.notes += filter(None, [lessons.distilling_note(estimator.teaching)])
        outcome.notes += [*estimator.notes, *models.device_notes(), *estimator.failed_earlier.values()]
        if (active := store.runs.active()) and not active.model:
            outcome.notes.append(
                f"Picks and pre-labels still come from {active.name}. To switch: posepick runs --use model"
            )
    return outcome


def fitted(
    project: Project,
    skeleton: Skeleton,
    examples: list[Example],
    *,
    effort: Effort = "quick",
    seed: int = 0,
    config: TrainingConfig | None = None,
    cache_dir: Path | None = None,
) -> models.Model:
    """A model made the project's way, and not stored. `cache_dir` takes the place of its feature cache."""
    config = config or config_of(project)
    cache_dir = cache_dir or project.paths.feature_cache
    start = load_start(project, config.start, cache_dir) if config.start else None
    if start and not examples and start.skeleton.names == skeleton.names:
        return start
    if not examples:
        raise _no_labels(project)
    model = models.create(skeleton, config.model, config.backbone or models.DEFAULT_BACKBONE, cache_dir)
    model.fit(examples, seed=seed, effort=effort, start=start)
    return model


def _no_labels(project: Project) -> PosepickError:
    return PosepickError(
        f"{project.home} has no labels to train on; audit frames do not count. "
        "Label some with `posepick label`, or bring yours with `posepick import`."
    )


def fit(
    project: Project,
    *,
    effort: Effort = "quick",
    seed: int = 0,
    config: TrainingConfig | None = None,
    hurried: bool = False,
) -> Estimator:
    """Train and store a model, and bring pre-labels and audit predictions up to date.

    A `hurried` one distils a slow teacher only as far as its labels warrant.
    """
    with project.transaction():
        stamp, skeleton = project.frames.training_stamp(), project.need_skeleton()
        ids, labelled = project.keypoints.ids(), project.frames.labelled()
    used = config or config_of(project)
    kind = models.kind(used.model)
    examples = kept_examples(project, labelled, skeleton)
    frames, notes = [frame for frame, _ in labelled], list[str]()
    planned = lessons.plan_lesson(project, used, skeleton, frames, examples, hurried)
    taught = planned and _taught(project, planned.lesson, examples, effort, seed, used, notes)
    model = taught or fitted(project, skeleton, examples, effort=effort, seed=seed, config=used)
    provenance = Provenance.of_frames(project, frames)
    if planned and taught:
        kind, provenance = models.kind(TAUGHT), Provenance(provenance.pictures + planned.pictures)
    if used.start:
        provenance = provenance.with_starts([project.file(used.start)])
    if kind.abilities.needs_trial:
        # On the frames that it is about to be asked for, so that it can keep these answers.
        model.predict(kept_pictures(project, awaiting(project)) or [each.picture for each in examples[:1]])
    save = partial(save_model, model, kind, provenance)
    run = project.runs.add_model(skeleton, len(examples), stamp, save, ids)
    estimator = Estimator(project, run, model)
    estimator.notes = notes
    if effort == "thorough":
        project.settings.thorough_run = run.id
    if config:
        remember(project, config)
    _prune_models(project)
    catch_up(project, estimator)
    return estimator


def _taught(
    project: Project,
    lesson: Lesson,
    examples: list[Example],
    effort: Effort,
    seed: int,
    config: TrainingConfig,
    notes: list[str],
) -> models.Model | None:
    """None if the teacher fails, does not help, or has nothing to teach. `notes` then gets the reason."""
    backbone, name = config.backbone or models.DEFAULT_BACKBONE, lesson.teacher.name
    student = models.create(lesson.skeleton, config.model, backbone, project.paths.feature_cache)
    try:
        model = lesson.teach(cast(Student, student), examples, seed, effort)
    except NoHelpError as reason:
        notes.append(f"Trained without the teacher {name}, since {reason}.")
    except models.ModelError as error:
        if not examples:
            raise
        notes.append(f"Trained without the teacher {name}. {error}")
    else:
        return model if model.teaching.has_student or (lesson.teacher.is_slow and not examples) else None
    return None


def _prune_models(project: Project) -> None:
    """Delete earlier models that add nothing to the learning curve and have predicted no video."""
    sources, kept = project.sources.all(), 0
    # The last but one stays too: a pick or a prediction may still be using it.
    for run in [run for run in project.runs.all() if run.model][:-2]:
        if (run.labels or 0) >= CURVE_STEP * kept or any(project.runs.predictions(run, s) for s in sources):
            kept = max(run.labels or 0, 1)
        else:
            project.runs.remove_model(run)
