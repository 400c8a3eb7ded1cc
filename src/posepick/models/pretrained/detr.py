"""DETR (Carion et al. 2020), which finds people whatever their size and posture. It needs PyTorch."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from posepick.models.builtin.networks.compute import compute

PIXELS = 416 * 555
"""Each picture is resized to this area. Time grows with it."""
_PERSON = 1
_CLASSES = 92
"""COCO's ids, and a last one for no object."""
_WIDTH, _HEADS, _HIDDEN, _LAYERS, _QUERIES = 256, 8, 2048, 6, 100
_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BACKBONE = "backbone.conv_encoder.model."


class _Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(_WIDTH, _WIDTH) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        projected = self.q_proj(queries), self.k_proj(keys), self.v_proj(values)
        q, k, v = (each.unflatten(-1, (_HEADS, -1)).transpose(1, 2) for each in projected)
        return self.out_proj(functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))


class _Layer(nn.Module):
    def __init__(self, decoding: bool) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        if decoding:
            self.encoder_attn, self.encoder_attn_layer_norm = _Attention(), nn.LayerNorm(_WIDTH)
        self.fc1, self.fc2 = nn.Linear(_WIDTH, _HIDDEN), nn.Linear(_HIDDEN, _WIDTH)
        self.final_layer_norm = nn.LayerNorm(_WIDTH)

    def forward(self, x: Tensor, position: Tensor, encoded: tuple[Tensor, Tensor] | None = None) -> Tensor:
        """`encoded` is the picture's keys and values, for a layer of the decoder."""
        x = self.self_attn_layer_norm(x + self.self_attn(x + position, x + position, x))
        if encoded:
            x = self.encoder_attn_layer_norm(x + self.encoder_attn(x + position, *encoded))
        return self.final_layer_norm(x + self.fc2(self.fc1(x).relu()))


class Detr(nn.Module):
    """Its attributes have the names of the published weights."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model("resnet50", num_classes=0)
        self.input_projection = nn.Conv2d(2048, _WIDTH, 1)
        self.query_position_embeddings = nn.Embedding(_QUERIES, _WIDTH)
        self.encoder, self.decoder = (
            nn.ModuleList(_Layer(decoding) for _ in range(_LAYERS)) for decoding in (False, True)
        )
        self.layernorm = nn.LayerNorm(_WIDTH)
        self.class_labels_classifier = nn.Linear(_WIDTH, _CLASSES)
        self.bbox_predictor = nn.ModuleList(nn.Linear(_WIDTH, out) for out in (_WIDTH, _WIDTH, 4))

    @classmethod
    def load(cls, path: Path) -> "Detr":
        """Every weight must be there, with its shape."""
        with torch.device("meta"):
            network = cls()
        weights = {_our_name(name): values for name, values in safetensors.torch.load_file(path).items()}
        network.load_state_dict(weights, assign=True)
        _fold_norms(network.eval().backbone)
        return compute().place(network.to(compute().dtype))

    @torch.no_grad()
    def people(self, image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        """(n, 4) x, y, width and height of each box whose likeliest class is a person, and its chance."""
        scale = (PIXELS / (image.width * image.height)) ** 0.5
        size = [max(round(side * scale), 32) for side in image.size]
        pixels = (np.asarray(image.resize(size, Image.Resampling.BICUBIC)) / 255 - _MEAN) / _STD
        batch = torch.from_numpy(pixels[None]).to(compute().dtype).to(compute().device).permute(0, 3, 1, 2)
        chances, boxes = (each[0].float().cpu().numpy() for each in self(batch))
        person = chances[:, :-1].argmax(axis=1) == _PERSON
        centres, sides = boxes[person, :2] * image.size, boxes[person, 2:] * image.size
        return np.hstack([centres - sides / 2 - 0.5, sides]), chances[person, _PERSON]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """For each query the classes' chances, and a box's centre and sides as shares of the picture's."""
        backbone: timm.models.ResNet = self.backbone
        features = self.input_projection(backbone.forward_features(pixels))
        position = _positions(*features.shape[2:]).to(features)
        encoded = features.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            encoded = layer(encoded, position)
        queries = self.query_position_embeddings.weight[None]
        x = torch.zeros_like(queries)
        for layer in self.decoder:
            x = layer(x, queries, (encoded + position, encoded))
        x = self.layernorm(x)
        first, second, last = self.bbox_predictor
        return self.class_labels_classifier(x).softmax(-1), last(second(first(x).relu()).relu()).sigmoid()


def _our_name(published: str) -> str:
    name = published.removeprefix("model.").replace(_BACKBONE, "backbone.")
    return name.replace(".layers.", ".").replace("decoder.layernorm", "layernorm")


def _fold_norms(backbone: nn.Module) -> None:
    """Fold each batch norm into the convolution before it, which spares a pass over its output."""
    for block in list(backbone.modules()):
        children = list(block.named_children())
        for (name, convolution), (next_name, norm) in pairwise(children):
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(block, name, nn.utils.fuse_conv_bn_eval(convolution, norm))
                setattr(block, next_name, nn.Identity())


def _positions(height: int, width: int) -> Tensor:
    """(1, cells, _WIDTH) sines and cosines of each cell's row, and then of its column."""
    periods = 10000 ** (torch.arange(_WIDTH // 4) / (_WIDTH // 4))
    turns = [torch.arange(1, count + 1) / count * 2 * torch.pi for count in (height, width)]
    angles = torch.stack(torch.meshgrid(*turns, indexing="ij"), dim=-1)[..., None] / periods
    return torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(1, height * width, _WIDTH)
