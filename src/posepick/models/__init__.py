"""Pose models that learn from a few labels. PyTorch is imported only once a model is made."""

import json
from importlib.util import find_spec
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.core.registry import Registry
from posepick.core.skeleton import Skeleton
from posepick.models.base import MANIFEST, Effort, Example, Heatmaps, Model, ModelKind, Picture

__all__ = [
    "DEFAULT_BACKBONE",
    "MODELS",
    "Effort",
    "Example",
    "Heatmaps",
    "Model",
    "Picture",
    "available",
    "create",
    "load",
    "require",
]

DEFAULT_BACKBONE = "resnet18.a1_in1k"
MODELS: Registry[ModelKind] = Registry(
    "model", "posepick.models", {"builtin": "posepick.models.builtin:BuiltinModel"}
)


def available() -> bool:
    """Whether the packages that the built-in model needs are installed."""
    return all(find_spec(package) for package in ("torch", "timm", "safetensors"))


def require() -> None:
    """Fail, with the remedy, unless the built-in model can be used."""
    if not available():
        raise PosepickError(
            "The built-in model needs PyTorch and timm. Run: pip install torch timm safetensors"
        )


def create(
    skeleton: Skeleton,
    name: str = "builtin",
    backbone: str = DEFAULT_BACKBONE,
    cache_dir: Path | None = None,
) -> Model:
    """An untrained model. `backbone` is a timm model's name, or a folder that holds one."""
    return _kind(name)(skeleton, backbone=backbone, cache_dir=cache_dir)


def load(folder: Path, cache_dir: Path | None = None) -> Model:
    """The model that `Model.save` wrote to `folder`."""
    try:
        name = str(json.loads((folder / MANIFEST).read_bytes())["name"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise PosepickError(
            f"{folder} holds no readable model: {error}\nGive the folder with {MANIFEST}, or train again."
        ) from error
    return _kind(name).load(folder, cache_dir)


def _kind(name: str) -> ModelKind:
    if name == "builtin":
        require()
    return MODELS.get(name)
