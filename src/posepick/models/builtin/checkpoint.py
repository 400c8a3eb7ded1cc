"""What a fit leaves behind, and its two files: JSON, and weights as safetensors."""

import hashlib
import json
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import nn

from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.core.skeleton import Skeleton
from posepick.models.base import MANIFEST
from posepick.models.builtin.features.extractor import Extractor
from posepick.models.builtin.networks.backbone import Backbone, frozen
from posepick.models.builtin.networks.compute import compute
from posepick.models.builtin.networks.detector import Detector
from posepick.models.builtin.networks.head import KeypointHead

_VERSION = 1


class Checkpoint(nn.Module):
    """The trained networks. It has a backbone only if that was fine-tuned, and it serves the head alone."""

    def __init__(self, head: KeypointHead, detector: Detector | None, backbone: Backbone | None) -> None:
        super().__init__()
        self.head, self.detector, self.backbone = head, detector, backbone

    def head_features(self, pretrained: Extractor) -> Extractor:
        if (tuned := self.backbone) is None:
            return pretrained
        return replace(pretrained, identity=self._identity, backbone=lambda: tuned)

    @cached_property
    def _identity(self) -> str:
        assert self.backbone
        return _digest(_serialised(self.backbone))


def save(folder: Path, skeleton: Skeleton, backbone: str, trained: Checkpoint) -> None:
    """The weights are named by their content and the manifest is written last, so the two always agree."""
    head, detector = trained.head, trained.detector
    data = _serialised(trained)
    weights = folder / f"weights-{_digest(data)}.safetensors"
    manifest = {
        "name": "builtin",
        "version": _VERSION,
        "skeleton": skeleton.to_dict(),
        "backbone": backbone,
        "tuned": trained.backbone is not None,
        "head": {"channels": head.neck.channels, "dims": head.dims},
        "detector": detector and {"channels": detector.neck.channels, "size": detector.size},
        "weights": weights.name,
    }
    with replacing(weights) as scratch:
        scratch.write_bytes(data)
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1), "utf-8")
    for earlier in folder.glob("weights-*.safetensors"):
        if earlier != weights:
            earlier.unlink(missing_ok=True)


def load(folder: Path) -> tuple[Skeleton, str, Checkpoint]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["version"] != _VERSION:
            raise ValueError(f"its version is {manifest['version']}, and this posepick reads {_VERSION}")
        skeleton, name = Skeleton.from_names(**manifest["skeleton"]), manifest["backbone"]
        head = KeypointHead(keypoints=len(skeleton), **manifest["head"])
        detector = manifest["detector"] and Detector(**manifest["detector"])
        backbone = Backbone(name, pretrained=False) if manifest["tuned"] else None
        trained = Checkpoint(head, detector, backbone)
        stored = safetensors.torch.load((folder / Path(manifest["weights"]).name).read_bytes())
        trained.load_state_dict({key: stored[_stored_key(key)] for key in trained.state_dict()})
    except (OSError, ValueError, KeyError, TypeError, IndexError, RuntimeError, SafetensorError) as error:
        raise PosepickError(f"The model in {folder} cannot be read: {error}\nTrain it again.") from error
    compute().place(trained).eval()
    if backbone:
        frozen(backbone)
    return skeleton, name, trained


def _serialised(network: nn.Module) -> bytes:
    tensors = {_stored_key(key): values.cpu().contiguous() for key, values in network.state_dict().items()}
    return safetensors.torch.save(tensors)


def _stored_key(key: str) -> str:
    """The files' word for a neck is trunk."""
    return re.sub(r"^(head|detector)\.neck\.", r"\1.trunk.", key)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
