"""Pose models that learn from a few labels. PyTorch is imported only once the built-in one is made.

A model's `name` is `builtin`, an entry point's name, or the path of a TOML file of commands.
"""

import inspect
import json
import os
from collections.abc import Mapping
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from posepick.core.errors import PosepickError, UsageError
from posepick.core.registry import Registry
from posepick.core.skeleton import Skeleton
from posepick.models.base import (
    MANIFEST,
    Effort,
    Example,
    Heatmaps,
    Model,
    ModelKind,
    PathLike,
    Picture,
    WithFeatures,
)
from posepick.models.device import device_notes
from posepick.models.external.model import NO_CROPS, CommandModel
from posepick.models.external.settings import Settings, is_settings

__all__ = [
    "BUILTIN",
    "DEFAULT_BACKBONE",
    "MODELS",
    "Effort",
    "Example",
    "Heatmaps",
    "Model",
    "Picture",
    "WithFeatures",
    "available",
    "create",
    "device_notes",
    "fingerprint",
    "has_features",
    "is_settings",
    "load",
    "name_of",
    "require",
]

BUILTIN = "builtin"
DEFAULT_BACKBONE = "resnet18.a1_in1k"
MODELS: Registry[ModelKind] = Registry(
    "model", "posepick.models", {BUILTIN: "posepick.models.builtin.model:BuiltinModel"}
)


def available() -> bool:
    """Whether the packages that the built-in model needs are installed."""
    return all(find_spec(package) for package in ("torch", "timm", "safetensors"))


def require(name: PathLike = BUILTIN, crops: bool = False) -> None:
    """Fail, with the remedy, unless the model can be used; with `crops`, on pictures that come with boxes."""
    if is_settings(name := os.fspath(name)):
        Settings.read(Path(name))
        if crops:
            raise UsageError(NO_CROPS)
    elif name != BUILTIN:
        _kind(name)
    elif not available():
        raise PosepickError(
            "The built-in model needs PyTorch and timm. Run: pip install torch timm safetensors"
        )


def has_features(name: PathLike) -> bool:
    """Whether such a model fits `WithFeatures`."""
    name = os.fspath(name)
    return name == BUILTIN or (not is_settings(name) and isinstance(_kind(name), WithFeatures))


def fingerprint(name: PathLike) -> str:
    """Changes with a settings file and the files that it names, or with the source file of a plug-in."""
    if is_settings(name := os.fspath(name)):
        return Settings.read(Path(name)).fingerprint()
    if name == BUILTIN:
        return name
    source = getattr(inspect.getmodule(_kind(name)), "__file__", None)
    return sha256(name.encode() + (Path(source).read_bytes() if source else b"")).hexdigest()


def create(
    skeleton: Skeleton,
    name: PathLike = BUILTIN,
    backbone: PathLike = DEFAULT_BACKBONE,
    cache_dir: PathLike | None = None,
) -> Model:
    """An untrained model. `backbone` is a timm model's name, or a folder that holds one."""
    if is_settings(name := os.fspath(name)):
        return CommandModel(skeleton, Settings.read(Path(name)))
    return _kind(name)(skeleton, backbone=os.fspath(backbone), cache_dir=_path(cache_dir))


def name_of(folder: PathLike) -> str:
    """Which kind of model is saved in `folder`. Of a settings file, it knows the bare name only."""
    try:
        return str(json.loads(Path(folder, MANIFEST).read_bytes())["name"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PosepickError(
            f"{folder} holds no readable model: {error}\nGive the folder with {MANIFEST}, or train again."
        ) from error


def load(
    folder: PathLike, cache_dir: PathLike | None = None, settings: Mapping[str, PathLike] | None = None
) -> Model:
    """The model that `Model.save` wrote to `folder`.

    A saved model holds no commands. One that needs some finds its file's path in `settings`, by its name.
    """
    name = name_of(folder)
    if not is_settings(name):
        return _kind(name).load(Path(folder), _path(cache_dir))
    if not settings or name not in settings:
        raise PosepickError(
            f"The model in {folder} needs the commands of a file {name}, which you have not chosen here. "
            f"Read that file, and then run: posepick model PATH/{name}"
        )
    return CommandModel.load(Path(folder), Settings.read(Path(settings[name])))


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)


def _kind(name: str) -> ModelKind:
    if name == BUILTIN:
        require()
    try:
        return MODELS.get(name)
    except UsageError as error:
        raise UsageError(f"{error} Or give a settings file, whose name ends in .toml.") from None
    except (ImportError, AttributeError) as error:
        raise PosepickError(f"The model {name} cannot be imported: {error}. Reinstall it.") from error
