"""`model`: which model a project trains, and whose commands it may run.

A project holds the bare name of a settings file, and never a path or a command. Where that file is, is kept
in the user's own cache, under the project's path. So a project from someone else has nothing that can run.
"""

import json
import os
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from posepick import models
from posepick.core.errors import PosepickError
from posepick.core.files import replacing, user_cache
from posepick.loop.outcome import Outcome, PathLike
from posepick.models.external.settings import Settings
from posepick.project import DEFAULT_PROJECT, Project

Recipe = dict[str, str]
"""How a project trains: any of `model`, as `models.create` takes it, `backbone` and `start`."""


@dataclass(kw_only=True)
class Chosen(Outcome):
    name: str
    """`builtin`, an entry point's name, or the name of a settings file."""
    settings: Path | None = None
    """Where that file is, if the user has chosen it for this project."""
    train: list[str] = field(default_factory=list)
    predict: list[str] = field(default_factory=list)


def model(use: PathLike | None = None, *, project: PathLike = DEFAULT_PROJECT) -> Chosen:
    """Show the model that the project trains, or `use` a settings file, an entry point's name or `builtin`.

    Nothing is run. The last trained model stays in use until the next training.
    """
    if use is not None and use != models.BUILTIN:
        models.require(os.fspath(use))
    with Project(project, create=use is not None) as store:
        if use is not None:
            remember(store, recipe_of(store, use))
        outcome = Chosen(name=name_of(store))
        with outcome.attempt():
            if models.is_settings(outcome.name):
                settings = Settings.read(Path(recipe_of(store)["model"]))
                outcome.settings = settings.path
                outcome.train, outcome.predict = settings.train, settings.predict
    return outcome


def name_of(project: Project) -> str:
    return project.settings.recipe.get("model", models.BUILTIN)


def can_train(project: Project) -> bool:
    """Whether a training is worth trying. Any other model than ours says for itself what it lacks."""
    return name_of(project) != models.BUILTIN or models.available()


def has_lessons(project: Project) -> bool:
    """Whether a training has anything to go by: a training label, or a start."""
    return bool(project.frames.count_training()) or "start" in project.settings.recipe


def recipe_of(project: Project, use: PathLike | None = None) -> Recipe:
    """The project's recipe, or that for the model `use`. Another model drops the backbone and the start."""
    recipe = project.settings.recipe
    name = name_of(project)
    if use is not None:
        use = os.fspath(use)
        if models.is_settings(use):
            return {"model": str(Path(use).parent.resolve() / Path(use).name)}
        return recipe if use == name else {"model": use}
    if not models.is_settings(name):
        return recipe
    if name not in (files := settings_files(project)):
        raise PosepickError(
            f"{project.home} trains by the commands of a file {name}, which you have not chosen here. "
            f"Read that file, and then run: posepick model PATH/{name}. Or run: posepick model builtin"
        )
    return {"model": files[name]}


def remember(project: Project, recipe: Recipe) -> None:
    if models.is_settings(path := recipe.get("model", "")):
        recipe = {"model": Path(path).name}
        with replacing(_record(project)) as scratch:
            scratch.write_text(json.dumps(settings_files(project) | {recipe["model"]: path}))
    project.settings.recipe = recipe


def settings_files(project: Project) -> dict[str, str]:
    """The paths, by name, of the files that this user has chosen for the project in its present place."""
    record = _record(project)
    return dict(json.loads(record.read_bytes())) if record.is_file() else {}


def _record(project: Project) -> Path:
    return user_cache() / "chosen" / f"{sha256(os.fsencode(project.home)).hexdigest()[:32]}.json"
