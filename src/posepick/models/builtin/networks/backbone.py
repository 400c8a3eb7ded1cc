"""A pretrained timm network, seen as three stages with a cell every 4, 8 and 16 pixels."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from posepick.core.errors import PosepickError
from posepick.models.builtin.networks.compute import Compute, compute
from posepick.models.weights import chosen_folder

STRIDES = (4, 8, 16)
_MOST_CHANNELS = (64, 128, 256)
_PATCH_PIXELS = 10
"""A transformer's input is enlarged until a patch covers this many pixels of the window."""


class Backbone(nn.Module):
    """Takes (N, 3, H, W) in 0..1. A wide stage is narrowed by a fixed random projection, for the cache."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, pretrained: bool = True) -> None:
        super().__init__()
        self.network, self.patch = _create(name, pretrained)
        config: Any = self.network.pretrained_cfg
        self.register_buffer("mean", torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(config["std"]).view(3, 1, 1))
        info: Any = self.network.feature_info
        self.narrow = nn.ModuleList(map(_projection, info.channels(), _MOST_CHANNELS))
        self.eval()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        height, width = pixels.shape[2:]
        # Row by row, since broadcasting over three interleaved channels is many times slower.
        mean, std = (values.flatten().repeat(width) for values in (self.mean, self.std))
        rows = (pixels.permute(0, 2, 3, 1).flatten(2) - mean) / std
        pixels = rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)
        if self.patch:
            size = [self.patch * round(side / _PATCH_PIXELS) for side in (height, width)]
            pixels = functional.interpolate(pixels, size, mode="bilinear")
        stages = []
        for stage, narrow, stride in zip(self.network(pixels), self.narrow, STRIDES, strict=True):
            stage, grid = narrow(stage), (height // stride, width // stride)
            stages.append(
                stage if stage.shape[2:] == grid else functional.interpolate(stage, grid, mode="bilinear")
            )
        return stages


def identity(name: str) -> str:
    """What tells one backbone's features from another's, found without loading it."""
    weights = Path(name) / "model.safetensors"
    return f"{name}:{weights.stat().st_size}:{weights.stat().st_mtime_ns}" if weights.is_file() else name


def shared(name: str) -> Backbone:
    """One frozen copy for all the models of a process that run on one device."""
    return _shared(name, compute())


@lru_cache(maxsize=2)
def _shared(name: str, _: Compute) -> Backbone:
    return frozen(Backbone(name))


def frozen(backbone: Backbone) -> Backbone:
    return compute().place(backbone.eval().requires_grad_(False).to(compute().dtype))


def _create(name: str, pretrained: bool) -> tuple[nn.Module, int | None]:
    """The network cut down to three stages, and its patch size if it is a plain transformer."""
    import timm

    options: dict[str, Any] = {"features_only": True}
    try:
        architecture = name
        if folder := _folder_of(name):
            config = json.loads((folder / "config.json").read_bytes())
            architecture = config["architecture"]
            colours = {key: config["pretrained_cfg"][key] for key in ("mean", "std")}
            options["pretrained_cfg_overlay"] = {"file": str(folder / "model.safetensors"), **colours}
        stages = timm.create_model(architecture, **options).feature_info.info
        strides = [stage["reduction"] for stage in stages]
        patch = strides[0] if len(set(strides)) == 1 else None
        if patch:
            last = len(strides) - 1
            options |= {"out_indices": (last // 4, 2 * last // 3, last), "dynamic_img_size": True}
        else:
            indices = [max(i for i, found in enumerate(strides) if found == s) for s in STRIDES]
            options["out_indices"] = indices
        network = timm.create_model(architecture, pretrained=pretrained, **options)
    except Exception as error:  # timm and the hub client raise many kinds, with no common base
        raise PosepickError(
            f"The backbone {name} cannot be loaded: {error}\n"
            "Give the name of a timm model on Hugging Face, which is downloaded once, "
            "or a folder with its config.json and model.safetensors."
        ) from error
    return network, patch


def _folder_of(name: str) -> Path | None:
    """The folder that it names, or its copy among the user's weights."""
    chosen = chosen_folder()
    return next((place for place in (Path(name), chosen and chosen / name) if place and place.is_dir()), None)


def _projection(channels: int, most: int) -> nn.Module:
    if channels <= most:
        return nn.Identity()
    projection = nn.Conv2d(channels, most, 1, bias=False)
    nn.init.orthogonal_(projection.weight, generator=torch.Generator().manual_seed(0))
    return projection
