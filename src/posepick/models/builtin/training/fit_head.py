"""Fitting the keypoint head: quickly on cached features, or thoroughly with the backbone."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from posepick.core import progress
from posepick.models.builtin.data.distort import bend, recolour
from posepick.models.builtin.data.pixels import DecodedPicture
from posepick.models.builtin.data.subjects import TrainingSet
from posepick.models.builtin.features import extractor
from posepick.models.builtin.features.extractor import DEPTH_RANGE, Extractor
from posepick.models.builtin.networks.backbone import STRIDES, Backbone
from posepick.models.builtin.networks.compute import compute
from posepick.models.builtin.networks.head import KeypointHead
from posepick.models.builtin.training.trainer import Trainer
from posepick.models.windows import Window

Inherited = tuple[KeypointHead, np.ndarray]
"""An earlier head, with the index there of each of our keypoints."""
_BATCH = 12
_MOST_VIEWS = 6000


def fit_head(trainer: Trainer, features: Extractor, start: Inherited | None) -> KeypointHead:
    labels, hyper = trainer.labels, trainer.hyper
    weights = np.array([labels.examples[subject.example].weight for subject in labels.subjects])
    total = np.clip(4 * len(weights), hyper.head_views, _MOST_VIEWS)
    counts = np.round(total * weights / weights.sum()).clip(1, 32).astype(int)
    views = [
        (subject, labels.crop(subject, view))
        for subject, count in zip(labels.subjects, counts, strict=True)
        for view in range(count)
    ]
    requests = ((labels.examples[subject.example].picture, window) for subject, window in views)
    entries = list(progress.steps(features.entries(requests, STRIDES), "Reading subjects", len(views)))
    points, visibility = map(np.stack, zip(*(labels.target(*view) for view in views), strict=True))
    points = _relative(points, [entry[DEPTH_RANGE] for entry in entries])

    sample = extractor.stages(entries[:: max(1, len(entries) // 24)], STRIDES)
    depth = labels.examples[0].picture.camera is not None
    head = KeypointHead([stage.shape[1] for stage in sample], points.shape[1], 3 if depth else 2)
    head.neck.noise.manual_seed(int(trainer.rng.integers(2**63)))
    if start:
        head.inherit(*start)
    else:
        head.neck.prepare(sample)
    head.taught |= torch.from_numpy((visibility > 0).any(axis=0))
    compute().place(head)
    order = trainer.batches(len(views), _BATCH)

    def loss() -> Tensor:
        rows = next(order)
        stages = extractor.stages([entries[i] for i in rows], STRIDES)
        return head.loss(stages, points[rows], visibility[rows])

    lr_scale = hyper.onward_lr_scale if start else 1
    trainer.optimise(head, loss, trainer.steps(hyper.head_steps), "Training", lr_scale)
    return head


def fine_tune(trainer: Trainer, head: KeypointHead, backbone: Backbone) -> Backbone:
    """Train `head` on, together with a copy of `backbone`, on views that never repeat. Returns the copy."""
    hyper, rng = trainer.hyper, trainer.rng
    backbone = compute().place(copy.deepcopy(backbone).float()).train().requires_grad_()
    labels = replace(trainer.labels, augmentation=hyper.fine_tune_augmentation)
    patches = _patches(labels)
    order = trainer.batches(len(labels.subjects), _BATCH)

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
        return head.loss(stages, _relative(points, [cutout.depth_range for cutout in cutouts]), visibility)

    steps = trainer.steps(hyper.fine_tune_steps)
    trainer.optimise(head, loss, steps, "Fine-tuning", hyper.fine_tune_lr_scale, backbone)
    return backbone


def _patches(labels: TrainingSet) -> list[tuple[Window, DecodedPicture]]:
    """Each subject's surroundings, so that memory does not grow with the size of the frames."""
    patches = []
    subjects = progress.steps(labels.subjects, "Reading subjects", len(labels.subjects))
    for example, together in groupby(subjects, lambda subject: subject.example):
        source = DecodedPicture.of(labels.examples[example].picture)
        patches += [(patch, source.part(patch)) for patch in map(labels.surroundings, together)]
    return patches


def _relative(points: np.ndarray, depth_ranges: Sequence[np.ndarray]) -> np.ndarray:
    """Depth as the head gives it: behind the crop's near surface, in crop widths."""
    near, span = np.array(depth_ranges).T[..., None]
    return np.dstack([points[..., :2], (points[..., 2] - near) / span])
