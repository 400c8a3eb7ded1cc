"""Which model a project trains, and whose commands it may run.

A project holds the bare name of a settings file, and never a path or a command. Where that file is, is kept
in the user's own cache, under the project's path. So a project from someone else has nothing that can run.
"""

import json
import os
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path

from posepick import models
from posepick.core.errors import PosepickError
from posepick.core.files import replacing, user_cache
from posepick.loop.outcome import PathLike
from posepick.project import Project


@dataclass(frozen=True)
class TrainingConfig:
    """How a project trains."""

    model: str = models.DEFAULT_MODEL
    """As `models.create` takes it."""
    backbone: str | None = None
    start: str | None = None
    """The folder, in the project, of the model to learn onward from."""
    teacher: str | None = None
    """A pretrained network, an imported run, or `none`. Without it, one is chosen."""
    distil: bool | None = None
    """Whether the built-in model learns to predict without its teacher. By default, for long footage."""


def kind_of(project: Project) -> models.ModelKind:
    """To ask what the project's model can do. To make one, go through `config_of`."""
    return models.kind(stored_config(project).model)


def can_train(project: Project) -> bool:
    """Whether a training is worth trying."""
    return not kind_of(project).lacks_extra()


def has_training_data(project: Project) -> bool:
    """Whether a training has anything to go by: a training label, or a start."""
    return bool(project.frames.count_training() or stored_config(project).start)


def config_of(project: Project, use: PathLike | None = None) -> TrainingConfig:
    """The project's own, or that for the model `use`. Another model drops the backbone and the start."""
    stored = stored_config(project)
    name = stored.model if use is None else os.fspath(use)
    if not (file := models.kind(name).file):
        return stored if name == stored.model else TrainingConfig(name)
    if use is not None:
        return TrainingConfig(str(file.parent.resolve() / file.name))
    if name not in (files := settings_files(project)):
        raise PosepickError(
            f"{project.home} trains by the commands of a file {name}, which you have not chosen here. "
            f"Read that file, and then run: posepick model PATH/{name}. Or run: posepick model builtin"
        )
    return TrainingConfig(files[name])


def remember(project: Project, config: TrainingConfig) -> None:
    if (kind := models.kind(config.model)).file:
        with replacing(_record(project)) as scratch:
            scratch.write_text(json.dumps(settings_files(project) | {kind.name: config.model}))
    stored = asdict(replace(config, model=kind.name))
    project.settings.training_config = {key: value for key, value in stored.items() if value is not None}


def settings_files(project: Project) -> dict[str, str]:
    """The paths, by name, of the files that this user has chosen for the project in its present place."""
    record = _record(project)
    return dict(json.loads(record.read_bytes())) if record.is_file() else {}


def stored_config(project: Project) -> TrainingConfig:
    return TrainingConfig(**project.settings.training_config)


def _record(project: Project) -> Path:
    return user_cache() / "chosen" / f"{sha256(os.fsencode(project.home)).hexdigest()[:32]}.json"
