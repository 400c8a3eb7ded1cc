"""Fitting the keypoint head: quickly on cached features, or thoroughly with the backbone."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
import torch
from torch import Tensor

from posepick.core import progress
from posepick.models.builtin.data.pixels import DecodedPicture
from posepick.models.builtin.data.subjects import TrainingSet
from posepick.models.builtin.features import extractor
from posepick.models.builtin.features.extractor import DEPTH_RANGE, Extractor
from posepick.models.builtin.networks import memory
from posepick.models.builtin.networks.backbone import STRIDES, Backbone
from posepick.models.builtin.networks.compute import compute
from posepick.models.builtin.networks.head import KeypointHead
from posepick.models.builtin.networks.neck import CELL
from posepick.models.builtin.training.trainer import Trainer
from posepick.models.windows import Window

_BATCH = 12
_MOST_VIEWS = 160
"""Of one subject."""


def fit_head(trainer: Trainer, features: Extractor, start: KeypointHead | None) -> KeypointHead:
    labels, hyper = trainer.labels, trainer.hyper
    counts = trainer.view_counts(labels.subjects, hyper.head_views, _MOST_VIEWS)
    counts = counts.clip(trainer.stage.least_views)
    views = [
        (subject, labels.crop(subject, view))
        for subject, count in zip(labels.subjects, counts, strict=True)
        for view in range(count)
    ]
    requests = ((labels.examples[subject.example].picture, window) for subject, window in views)
    entries = list(progress.steps(features.entries(requests, STRIDES), "Reading crops", len(views)))
    points, visibility = map(np.stack, zip(*(labels.target(*view) for view in views), strict=True))
    points = _relative(points, [entry[DEPTH_RANGE] for entry in entries])

    if start:
        head = start.reordered(np.arange(points.shape[1]))
        head.neck.noise.manual_seed(int(trainer.rng.integers(2**63)))
    else:
        sample = extractor.stages(entries[:: max(1, len(entries) // 24)], STRIDES)
        dims = 2 if labels.examples[0].picture.camera is None else 3
        cell = CELL // 2 if hyper.finer_cells else CELL
        head = KeypointHead([stage.shape[1] for stage in sample], points.shape[1], dims, cell)
        head.neck.noise.manual_seed(int(trainer.rng.integers(2**63)))
        head.prepare(sample)
    compute().place(head)
    head.taught |= _taught(labels).to(head.taught.device)
    order = trainer.batches(len(views), memory.fitting(_BATCH))

    def loss() -> Tensor:
        rows = next(order)
        stages = extractor.stages([entries[i] for i in rows], STRIDES)
        return head.loss(stages, points[rows], visibility[rows])

    trainer.optimise(head, loss, trainer.steps(hyper.head_steps), "Training")
    return head


def fine_tune(trainer: Trainer, head: KeypointHead, backbone: Backbone) -> tuple[KeypointHead, Backbone]:
    """Copies of the two, trained together on views that never repeat."""
    hyper, rng = trainer.hyper, trainer.rng
    backbone = compute().place(copy.deepcopy(backbone).float()).train().requires_grad_()
    head = head.reordered(np.arange(len(head.taught)))
    head.neck.noise.manual_seed(int(rng.integers(2**63)))
    head.taught |= _taught(trainer.labels).to(head.taught.device)
    labels = replace(trainer.labels, augmentation=hyper.fine_tune_augmentation)
    patches = _patches(labels)
    order = trainer.batches(len(labels.subjects), memory.fitting(_BATCH))

    def loss() -> Tensor:
        cutouts, targets = [], []
        for i in next(order):
            subject, (patch, source) = labels.subjects[i], patches[i]
            view = labels.crop(subject, int(rng.integers(2**31)))
            cutouts.append(source.cutout(view.within(patch)))
            targets.append(labels.target(subject, view))
        points, visibility = map(np.stack, zip(*targets, strict=True))
        with compute().autocast():
            stages = extractor.run(backbone, extractor.batch(cutouts), cutouts[0].depth)
        return head.loss(stages, _relative(points, [cutout.depth_range for cutout in cutouts]), visibility)

    steps = trainer.steps(hyper.fine_tune_steps)
    trainer.optimise(head, loss, steps, "Fine-tuning", backbone)
    return head, backbone


def _taught(labels: TrainingSet) -> Tensor:
    """Whether a label places each keypoint, or its twin."""
    placed = np.any([subject.visibility > 0 for subject in labels.subjects], axis=0)
    if labels.mirror is not None:
        placed = placed | (placed[labels.mirror] & (labels.mirror >= 0))
    return torch.from_numpy(placed)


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
