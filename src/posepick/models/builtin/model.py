"""The built-in model: a detector and a keypoint head, both small, on a pretrained backbone."""

from collections.abc import Sequence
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
from posepick.models.base import Effort, Example, Model, PathLike, Picture
from posepick.models.builtin import checkpoint
from posepick.models.builtin.checkpoint import Checkpoint, FineTunedBackbone
from posepick.models.builtin.data.subjects import gather
from posepick.models.builtin.features.appearance import appearance
from posepick.models.builtin.features.cache import FeatureCache, size_limit
from posepick.models.builtin.features.extractor import Extractor
from posepick.models.builtin.hyperparameters import DEFAULTS, Hyperparameters
from posepick.models.builtin.inference import Predictor
from posepick.models.builtin.networks import backbone as backbones
from posepick.models.builtin.training.fit_detector import fit_detector
from posepick.models.builtin.training.fit_head import fine_tune, fit_head


class BuiltinModel:
    """See `Model` for what the methods do, and docs/model.md for how."""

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
        labels = gather(examples, self.skeleton)
        hyper, earlier, inherited = self.hyperparameters, None, None
        if start is not None:
            if not isinstance(start, BuiltinModel) or Path(start.backbone).name != Path(self.backbone).name:
                raise PosepickError(
                    f"The model to start from is not a built-in one on the backbone {self.backbone}. "
                    "Choose its backbone, or start from its labels instead."
                )
            earlier = start._trained()
            inherited = earlier.head, start.skeleton.locate(self.skeleton)
        pictures = [example.picture for example in examples]
        _check(pictures, earlier.head.dims == 3 if earlier else pictures[0].camera is not None)
        head_rng, detector_rng = np.random.default_rng(seed).spawn(2)
        tuned = earlier.tuned if earlier else None
        features = self._crop_features(tuned)
        head = fit_head(labels, features, hyper, head_rng, inherited)
        detector = earlier.detector if earlier else None
        detector = fit_detector(labels, self._frozen, hyper, detector_rng, detector)
        if effort == "thorough":
            tuned = FineTunedBackbone.of(fine_tune(labels, head, features.backbone(), hyper, head_rng))
        self._checkpoint = Checkpoint(head, detector, tuned)

    def predict(self, pictures: Sequence[Picture], cache: bool = True) -> Poses:
        predictor = self._predictor(pictures)
        if not cache:
            return predictor.stream(pictures)
        return Poses.concatenate([chunk.poses for chunk in predictor.chunks(pictures)])

    def heatmaps(self, pictures: Sequence[Picture]) -> Heatmaps:
        return Heatmaps.concatenate(list(self._predictor(pictures).chunks(pictures)))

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

    def _crop_features(self, tuned: FineTunedBackbone | None) -> Extractor:
        if tuned is None:
            return self._frozen
        return replace(self._frozen, identity=tuned.digest, backbone=lambda: tuned.backbone)

    def _predictor(self, pictures: Sequence[Picture]) -> Predictor:
        trained, hyper = self._trained(), self.hyperparameters
        _check(pictures, trained.head.dims == 3)
        if trained.detector is None and any(picture.boxes is None for picture in pictures):
            raise PosepickError(
                "The model was trained on crops, so it cannot find subjects. "
                "Give boxes, or train it on whole frames."
            )
        crops = self._crop_features(trained.tuned)
        zooms = hyper.fine_tuned_zooms if trained.tuned else (1,)
        return Predictor(self.skeleton, trained.head, crops, trained.detector, self._frozen, zooms, hyper)


def _check(pictures: Sequence[Picture], depth: bool) -> None:
    for picture in pictures:
        if (picture.camera is not None) != depth:
            ours, other = ("depth", "colour") if depth else ("colour", "depth")
            raise PosepickError(
                f"A model of {ours} images was given a {other} image. Train a model for each kind."
            )
        if picture.boxes is not None and not np.isfinite(picture.boxes).all():
            raise PosepickError("A subject's box is not four numbers. Give each its x, y, width and height.")
