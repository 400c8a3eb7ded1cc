"""Fitting the keypoint head: quickly on cached features, or thoroughly with the backbone."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from posepick.core import progress
from posepick.models.builtin.data.distort import bend, recolour
from posepick.models.builtin.data.pixels import Source
from posepick.models.builtin.data.subjects import Labels
from posepick.models.builtin.data.windows import Window
from posepick.models.builtin.features import extractor
from posepick.models.builtin.features.extractor import Extractor
from posepick.models.builtin.networks.backbone import STRIDES, Backbone
from posepick.models.builtin.networks.compute import compute
from posepick.models.builtin.networks.head import KeypointHead
from posepick.models.builtin.training.optimise import batches, optimise, steps_for

_BATCH = 12
_QUICK_STEPS = 300
_THOROUGH_STEPS = 1200
_BACKBONE_RATE = 3e-3
_THOROUGH_REACH = 1.7
_VIEWS = 960
_MOST_VIEWS = 6000


def fit_head(
    labels: Labels,
    features: Extractor,
    rng: np.random.Generator,
    start: tuple[KeypointHead, np.ndarray] | None,
) -> KeypointHead:
    """`start` is an earlier head, with the index there of each of our keypoints."""
    count = len(labels.subjects)
    each = int(np.clip(round(np.clip(4 * count, _VIEWS, _MOST_VIEWS) / count), 1, 32))
    views = [(subject, labels.crop(subject, view)) for subject in labels.subjects for view in range(each)]
    requests = ((labels.examples[subject.example].picture, window) for subject, window in views)
    entries = list(progress.steps(features.entries(requests, STRIDES, True), "Reading subjects", len(views)))
    points, visibility = map(np.stack, zip(*(labels.target(*view) for view in views), strict=True))
    points = _relative(points, [entry["relief"] for entry in entries])

    sample = extractor.stages(entries[:: max(1, len(entries) // 24)], STRIDES)
    depth = labels.examples[0].picture.camera is not None
    head = KeypointHead([stage.shape[1] for stage in sample], points.shape[1], 3 if depth else 2)
    head.trunk.noise.manual_seed(int(rng.integers(2**63)))
    if start:
        head.inherit(*start)
    else:
        head.trunk.prepare(sample)
    head.taught |= torch.from_numpy((visibility > 0).any(axis=0))
    compute().place(head)
    order = batches(len(views), _BATCH, rng)

    def loss() -> Tensor:
        rows = next(order)
        return head.loss(
            extractor.stages([entries[i] for i in rows], STRIDES), points[rows], visibility[rows]
        )

    optimise(head, loss, steps_for(labels, _QUICK_STEPS), "Training", pace=0.3 if start else 1)
    return head


def fine_tune(labels: Labels, head: KeypointHead, backbone: Backbone, rng: np.random.Generator) -> Backbone:
    """Train `head` on, together with a copy of `backbone`, on views that never repeat. Returns the copy."""
    backbone = compute().place(copy.deepcopy(backbone).float())
    labels = replace(labels, reach=_THOROUGH_REACH)
    patches = _patches(labels)
    order = batches(len(labels.subjects), _BATCH, rng)

    def loss() -> Tensor:
        cutouts, targets = [], []
        for i in next(order):
            subject, (patch, source) = labels.subjects[i], patches[i]
            view = labels.crop(subject, int(rng.integers(2**31)))
            cutouts.append(source.cutout(view.within(patch)))
            targets.append(labels.target(subject, view))
        points, visibility = map(np.stack, zip(*targets, strict=True))
        pixels, points = bend(extractor.batch(cutouts), points, rng)
        depth = cutouts[0].depth
        with compute().autocast():
            stages = extractor.run(backbone, pixels if depth else recolour(pixels, rng), depth)
        return head.loss(stages, _relative(points, [cutout.relief for cutout in cutouts]), visibility)

    tuned = list(backbone.train().requires_grad_().parameters())
    steps = steps_for(labels, _THOROUGH_STEPS)
    optimise(head, loss, steps, "Fine-tuning", 0.5, [{"params": tuned, "lr": _BACKBONE_RATE}])
    return backbone


def _patches(labels: Labels) -> list[tuple[Window, Source]]:
    """Each subject's surroundings, so that memory does not grow with the size of the frames."""
    patches = []
    source, last = None, -1
    for subject in progress.steps(labels.subjects, "Reading subjects", len(labels.subjects)):
        if source is None or subject.example != last:
            source, last = Source.of(labels.examples[subject.example].picture), subject.example
        patch = labels.surroundings(subject)
        patches.append((patch, source.part(patch)))
    return patches


def _relative(points: np.ndarray, reliefs: Sequence[np.ndarray]) -> np.ndarray:
    """Depth as the head gives it: behind the crop's near surface, in crop widths."""
    near, span = np.array(reliefs).T[..., None]
    return np.dstack([points[..., :2], (points[..., 2] - near) / span])
