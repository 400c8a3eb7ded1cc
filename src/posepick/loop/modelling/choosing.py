"""`model`: show or choose the model that a project trains, and its teacher."""

from dataclasses import dataclass, field
from pathlib import Path

from posepick import models
from posepick.loop.modelling.model_choice import config_of, remember, stored_config
from posepick.loop.modelling.teachers import teacher_of, with_teacher
from posepick.loop.modelling.untrained import forget_unwanted
from posepick.loop.outcome import Outcome, PathLike
from posepick.project import DEFAULT_PROJECT, Project


@dataclass(kw_only=True)
class Chosen(Outcome):
    name: str
    """`builtin`, an entry point's name, or the name of a settings file."""
    teacher: str | None = None
    """The pretrained network or imported run that the next training will try."""
    settings: Path | None = None
    """Where the settings file is, if the user has chosen it for this project."""
    train: list[str] = field(default_factory=list)
    predict: list[str] = field(default_factory=list)


def model(
    use: PathLike | None = None,
    *,
    teacher: str | None = None,
    distil: bool | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Chosen:
    """Show the model that the project trains, or `use` a settings file, an entry point's name or `builtin`.

    `teacher` and `distil` are as for `train`.
    Nothing is run. The last trained model stays in use until the next training.
    """
    if use is not None and not (kind := models.kind(use)).lacks_extra():
        kind.require()
    choosing = use is not None or teacher is not None or distil is not None
    with Project(project, create=choosing) as store:
        if choosing:
            remember(store, with_teacher(store, config_of(store, use), teacher, distil))
            forget_unwanted(store)
        chosen = teacher_of(store, stored_config(store))
        outcome = Chosen(name=stored_config(store).model, teacher=chosen.name if chosen else None)
        with outcome.attempt():
            if commands := models.kind(config_of(store).model).commands():
                outcome.settings = commands.path
                outcome.train, outcome.predict = commands.train, commands.predict
    return outcome
