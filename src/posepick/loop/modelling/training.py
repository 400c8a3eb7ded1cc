"""`train`: fit the project's model to its labels."""

import shutil
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from posepick import models
from posepick.core.errors import PosepickError, UsageError
from posepick.core.skeleton import Skeleton
from posepick.loop.importing.import_files import Imported, Importer
from posepick.loop.modelling.estimator import (
    Estimator,
    awaiting,
    catch_up,
    kept_pictures,
    load_model,
)
from posepick.loop.modelling.exposure import among
from posepick.loop.modelling.learnt_pictures import (
    memory_of_folder,
    memory_of_frames,
    memory_of_start,
)
from posepick.loop.modelling.model_choice import Recipe, recipe_of, remember
from posepick.loop.outcome import Outcome, PathLike
from posepick.models import Effort, Example
from posepick.models.base import MANIFEST
from posepick.models.external.model import NO_START, CommandModel
from posepick.models.memory import Memory
from posepick.project import DEFAULT_PROJECT, Frame, Label, Project

CURVE_STEP = 1.3
"""An earlier model is kept for the learning curve if it has this many times the labels of the one before."""


@dataclass(kw_only=True)
class Trained(Outcome):
    run: str
    labels: int
    seconds: float
    model: Path


def train(
    *,
    effort: Effort = "quick",
    seed: int = 0,
    model: PathLike | None = None,
    backbone: str | None = None,
    start: PathLike | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Trained:
    """Fit the model to every label but the audit frames'. The last model is in use until this is whole.

    `model` is a settings file with the commands of another tool, an entry point's name, or `builtin`.
    `start` is an earlier model, another project or a file of labels to learn from first. Later trainings
    keep to the same `model`, `backbone` and `start`.
    """
    if effort not in get_args(Effort) or seed < 0:
        raise UsageError("--effort must be quick or thorough, and --seed 0 or more.")
    began = time.perf_counter()
    with Project(project) as store:
        recipe = recipe_of(store, model)
        name = recipe.get("model", models.BUILTIN)
        if models.is_settings(name) and (backbone or start):
            raise UsageError(NO_START)
        if backbone:
            backbone = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
            recipe = {"model": name, "backbone": backbone}
        if start:
            recipe["start"] = _keep_start(store, Path(start), recipe, effort, seed)
        estimator = fit(store, effort=effort, seed=seed, recipe=recipe)
        run = estimator.run
        assert run.model
        outcome = Trained(
            run=run.name, labels=run.labels or 0, seconds=time.perf_counter() - began, model=run.model
        )
        outcome.notes += [*models.device_notes(), *estimator.failed_earlier.values()]
        if (active := store.runs.active()) and not active.model:
            outcome.notes.append(
                f"Picks and pre-labels still come from {active.name}. To switch: posepick runs --use model"
            )
    return outcome


def examples_of(project: Project, skeleton: Skeleton) -> list[Example]:
    """Every training label, in order of source and frame."""
    return _examples(project, project.frames.labelled(), skeleton)


def _examples(project: Project, labelled: list[tuple[Frame, Label]], skeleton: Skeleton) -> list[Example]:
    pictures = kept_pictures(project, (frame for frame, _ in labelled))
    return [
        Example(picture, label.poses.with_skeleton(skeleton), label.complete)
        for picture, (_, label) in zip(pictures, labelled, strict=True)
    ]


def fitted(
    project: Project,
    skeleton: Skeleton,
    examples: list[Example],
    *,
    effort: Effort = "quick",
    seed: int = 0,
    recipe: Recipe | None = None,
) -> models.Model:
    """A model made the project's way, and not stored."""
    recipe = recipe_of(project) if recipe is None else recipe
    start = _load_start(project, recipe["start"]) if "start" in recipe else None
    if start and not examples and start.skeleton.names == skeleton.names:
        return start
    if not examples:
        raise PosepickError(
            f"{project.home} has no labels to train on; audit frames do not count. "
            "Label some with `posepick label`, or bring yours with `posepick import`."
        )
    name, backbone = recipe.get("model", models.BUILTIN), recipe.get("backbone", models.DEFAULT_BACKBONE)
    model = models.create(skeleton, name, backbone, project.paths.feature_cache())
    model.fit(examples, seed=seed, effort=effort, start=start)
    return model


def fit(
    project: Project, *, effort: Effort = "quick", seed: int = 0, recipe: Recipe | None = None
) -> Estimator:
    """Train and store a model, and bring pre-labels and audit predictions up to date."""
    with project.transaction():
        stamp, skeleton = project.frames.training_stamp(), project.need_skeleton()
        ids, labelled = project.keypoint_ids(), project.frames.labelled()
    way = recipe_of(project) if recipe is None else recipe
    examples = _examples(project, labelled, skeleton)
    model = fitted(project, skeleton, examples, effort=effort, seed=seed, recipe=way)
    memory = memory_of_frames(project, (frame for frame, _ in labelled))
    if "start" in way:
        memory = Memory.joined([memory, memory_of_start(project.file(way["start"]))])
    if isinstance(model, CommandModel):
        # A broken predict command must fail before anything is stored. The model keeps these answers.
        model.predict(kept_pictures(project, awaiting(project)) or [examples[0].picture])
    save = partial(_save, model, way.get("model", models.BUILTIN), memory)
    run = project.runs.add_model(skeleton, len(examples), stamp, save, ids)
    estimator = Estimator(project, run, model)
    if effort == "thorough":
        project.settings.thorough_run = estimator.run.id
    if recipe is not None:
        remember(project, recipe)
    _thin_out(project)
    catch_up(project, estimator)
    return estimator


def _save(model: models.Model, name: str, memory: Memory, folder: Path) -> None:
    """Keep nothing of a save that failed, or that a plug-in could not be found from again."""
    try:
        model.save(folder)
        plug_in = name != models.BUILTIN and not models.is_settings(name)
        if plug_in and not ((folder / MANIFEST).is_file() and models.name_of(folder) == name):
            raise PosepickError(f'The model {name} must save a {MANIFEST} that holds {{"name": "{name}"}}.')
        memory.save(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _thin_out(project: Project) -> None:
    """Delete earlier models that add nothing to the learning curve and have predicted no video."""
    sources, kept = project.sources.all(), 0
    # The last but one stays too: a pick or a prediction may still be using it.
    for run in [run for run in project.runs.all() if run.model][:-2]:
        if (run.labels or 0) >= CURVE_STEP * kept or any(project.runs.predictions(run, s) for s in sources):
            kept = max(run.labels or 0, 1)
        else:
            project.runs.remove_model(run)


def _load_start(project: Project, folder: str) -> models.Model:
    """Its keypoints follow the renamings that the project has made since it was taken."""
    start = load_model(project, project.file(folder))
    naming = project.settings.start_naming[folder]
    start.skeleton = project.keypoints.in_our_words(start.skeleton, naming)
    return start


def _keep_start(project: Project, path: Path, recipe: Recipe, effort: Effort, seed: int) -> str:
    """Put the model to start from into the project, so that it stays when `path` goes."""
    run = None
    if Project.exists(path):
        with Project(path) as other:
            run = other.runs.model()
        if run is None or run.model is None:
            raise PosepickError(f"{path} has no model. Train one there first.")
        path = run.model
    if (path / MANIFEST).is_file():
        if models.is_settings(name := models.name_of(path)):
            raise UsageError(f"The model in {path} runs by commands, so no other can learn onward from it.")
        model, memory = models.load(path, project.paths.feature_cache()), memory_of_folder(path)
        if run:  # Its keypoints may have been renamed since it was saved.
            model.skeleton = run.skeleton
    else:
        plain = {key: value for key, value in recipe.items() if key != "start"}
        name = plain.get("model", models.BUILTIN)
        model, memory = _fitted_to_file(project, path, plain, effort, seed)
    if project.skeleton is None:
        project.set_skeleton(model.skeleton)
    # A start that lacks its memory would count as one of unknown past, so it gets its name when it is whole.
    unfinished = project.paths.new_model()
    _save(model, name, memory, project.file(unfinished))
    folder = project.paths.make_start(unfinished)
    project.settings.start_naming[folder] = project.keypoints.naming()
    return folder


def _fitted_to_file(
    project: Project, path: Path, recipe: Recipe, effort: Effort, seed: int
) -> tuple[models.Model, Memory]:
    """A model of a file's labels, less those of the project's audit frames, which the file may hold."""
    with Project.rehearsal(project.file("cache/no-project")) as scratch:
        found = Imported()
        Importer(scratch, found).add_all([path / "labels.json" if (path / "labels.json").is_file() else path])
        if found.problems or not found.added:
            raise found.fail(f"{path} is neither a model, a project nor a file of labels.")
        skeleton, labelled = project.skeleton or scratch.need_skeleton(), scratch.frames.labelled()
        whole = memory_of_frames(scratch, (frame for frame, _ in labelled))
        audit = {place for place, _ in among(project, whole, project.frames.audit())}
        kept = [place for place in range(len(labelled)) if place not in audit]
        if not kept:
            raise PosepickError(
                f"{path} labels only the project's audit frames, which no model may learn from. "
                "Start from other labels."
            )
        examples = _examples(scratch, [labelled[place] for place in kept], skeleton)
        model = fitted(project, skeleton, examples, effort=effort, seed=seed, recipe=recipe)
    return model, Memory(tuple(whole.pictures[place] for place in kept))
