"""The built-in model: a detector and a keypoint head, both small, on a pretrained backbone."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.core.files import user_cache
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.models.base import Effort, Example, Model, PathLike, Picture, Update
from posepick.models.builtin import checkpoint
from posepick.models.builtin.checkpoint import Checkpoint
from posepick.models.builtin.features.appearance import appearance
from posepick.models.builtin.features.extractor import Extractor
from posepick.models.builtin.hyperparameters import DEFAULTS, Hyperparameters
from posepick.models.builtin.inference import Predictor
from posepick.models.builtin.networks import backbone as backbones
from posepick.models.builtin.networks.memory import shrinking_batches
from posepick.models.builtin.training.course import Course
from posepick.models.cache import FeatureCache, size_limit


class BuiltinModel:
    """See `Model` for what the methods do, and docs/reference/model.md for how."""

    def __init__(
        self,
        skeleton: Skeleton,
        *,
        backbone: str,
        cache_dir: Path | None,
        hyperparameters: Hyperparameters | None = None,
    ) -> None:
        self.skeleton, self.hyperparameters = skeleton, hyperparameters or DEFAULTS
        self.backbone = str(Path(backbone).resolve()) if Path(backbone).is_dir() else backbone
        cache = FeatureCache(cache_dir or user_cache() / "features", size_limit())
        self._frozen = Extractor(
            backbones.identity(self.backbone), partial(backbones.shared, self.backbone), cache
        )
        self._checkpoint: Checkpoint | None = None

    @shrinking_batches
    def fit(
        self,
        examples: Sequence[Example],
        *,
        seed: int = 0,
        effort: Effort = "quick",
        start: Model | None = None,
    ) -> None:
        if effort not in get_args(Effort):
            raise UsageError(f"There is no effort {effort!r}. Choose from: {', '.join(get_args(Effort))}.")
        earlier = None
        if start is not None:
            if not isinstance(start, BuiltinModel) or Path(start.backbone).name != Path(self.backbone).name:
                raise PosepickError(
                    f"The model to start from is not a built-in one on the backbone {self.backbone}. "
                    "Choose its backbone, or start from its labels instead."
                )
            earlier = start._trained().reordered(start.skeleton.locate(self.skeleton))
        pictures = [example.picture for example in examples]
        _check(pictures, earlier.head.dims == 3 if earlier else any(each.camera for each in pictures[:1]))
        course = self._course(seed)
        fit = {"draft": course.draft, "quick": course.quick, "thorough": course.thorough}[effort]
        self._checkpoint = fit(examples, earlier)

    @shrinking_batches
    def updated(
        self, learnt: Sequence[Example], new: Sequence[Example], update: Update, seed: int = 0
    ) -> "BuiltinModel":
        _check([example.picture for example in new], self._trained().head.dims == 3)
        return self._with(self._course(seed).update(self._trained(), learnt, new, update))

    @shrinking_batches
    def trial(self, examples: Sequence[Example], kept: Sequence[bool], seed: int) -> "BuiltinModel":
        """A new model with only a head, of the `kept` examples."""
        return self._with(self._course(seed).trial(examples, kept))

    def _course(self, seed: int) -> Course:
        return Course(self.skeleton, self.hyperparameters, self._frozen, seed)

    def _with(self, trained: Checkpoint) -> "BuiltinModel":
        model = copy(self)
        model._checkpoint = trained
        return model

    @shrinking_batches
    def predict(self, pictures: Sequence[Picture], cache: bool = True) -> Poses:
        if not cache:
            return self._predictor(pictures, replace(self._frozen, cache=None)).stream(pictures)
        return self._predictor(pictures, self._frozen).poses(pictures)

    @shrinking_batches
    def prelabel(self, pictures: Sequence[Picture], cache: bool = True) -> Poses:
        features = self._frozen if cache else replace(self._frozen, cache=None)
        return replace(self._predictor(pictures, features), for_prelabels=True).poses(pictures)

    @shrinking_batches
    def heatmaps(self, pictures: Sequence[Picture]) -> Heatmaps:
        return Heatmaps.concatenate(list(self._predictor(pictures, self._frozen).chunks(pictures)))

    @shrinking_batches
    def features(self, pictures: Sequence[Picture]) -> np.ndarray:
        return appearance(pictures, self._frozen)

    def save(self, folder: PathLike) -> None:
        checkpoint.save(Path(folder), self.skeleton, self.backbone, self._trained())

    @classmethod
    def load(cls, folder: Path, cache_dir: Path | None) -> "BuiltinModel":
        skeleton, backbone, trained = checkpoint.load(folder)
        model = cls(skeleton, backbone=backbone, cache_dir=cache_dir)
        model._checkpoint = trained
        return model

    def _trained(self) -> Checkpoint:
        if self._checkpoint is None:
            raise PosepickError("The model has not been trained. Fit it to some labels first.")
        return self._checkpoint

    def _predictor(self, pictures: Sequence[Picture], features: Extractor) -> Predictor:
        trained = self._trained()
        _check(pictures, trained.head.dims == 3)
        if trained.detector is None and any(picture.boxes is None for picture in pictures):
            raise PosepickError(
                "The model was trained on crops, so it cannot find subjects. "
                "Give boxes, or train it on whole frames."
            )
        return Predictor(self.skeleton, trained, features, self.hyperparameters)


def _check(pictures: Sequence[Picture], depth: bool) -> None:
    for picture in pictures:
        if (picture.camera is not None) != depth:
            ours, other = ("depth", "without") if depth else ("colour", "with")
            raise PosepickError(
                f"A model of {ours} images was given footage {other} a camera.json. Every folder of depth "
                "images needs that file, so add any that is missing. Else use a project for each kind."
            )
        if picture.boxes is not None and not np.isfinite(picture.boxes).all():
            raise PosepickError("A subject's box is not four numbers. Give each its x, y, width and height.")
