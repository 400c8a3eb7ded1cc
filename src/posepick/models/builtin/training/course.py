"""How long the networks train for each purpose, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from posepick.core.metrics import MISS, evaluate
from posepick.core.skeleton import Skeleton
from posepick.models.base import Example, Update
from posepick.models.builtin.checkpoint import Checkpoint
from posepick.models.builtin.data.subjects import TrainingSet, gather
from posepick.models.builtin.features.extractor import Extractor
from posepick.models.builtin.hyperparameters import Hyperparameters
from posepick.models.builtin.inference import Predictor
from posepick.models.builtin.networks.backbone import frozen
from posepick.models.builtin.training.fit_detector import fit_detector
from posepick.models.builtin.training.fit_head import fine_tune, fit_head
from posepick.models.builtin.training.judging import is_clear_gain, judges_among
from posepick.models.builtin.training.trainer import Stage, Trainer

_DRAFT = Stage(steps=0.3, views=0.35, least_views=2)
"""With one view of each, 450 labels give a worse draft than 360 do with two."""
_UPDATES: dict[Update, Stage] = {
    "quick": Stage(steps=0.7, rate=0.8),
    "draft": Stage(steps=0.17, views=0.35, rate=0.3),
    "instant": Stage(steps=0.025, views=0.04, rate=0.15),
}
_FIRST_LABELS = 10
"""Fewer than these are soon learnt by heart, and someone is waiting for them."""
_ONWARD_RATE = 0.3
"""So that a few new labels do not wipe out what a start knew."""
_NEW_SHARE = 1 / 3
"""Of the views in a short update, at least so many show the new labels."""
_REHEARSED = 24
"""An instant update goes over only the latest of the labels that were learnt before."""
_TRIED, _FINISHED = Stage(steps=0.6, rate=0.5), Stage(steps=0.4, rate=0.3)
"""Fine-tuning: first without the labels that judge it, and then with all."""
_FEWEST_JUDGING = 2


@dataclass(frozen=True)
class Course:
    """Each method gives new networks, and leaves those that it starts from as they were."""

    skeleton: Skeleton
    hyper: Hyperparameters
    features: Extractor
    seed: int

    def draft(self, examples: Sequence[Example], start: Checkpoint | None) -> Checkpoint:
        return self._fit(examples, _DRAFT, start)

    def quick(self, examples: Sequence[Example], start: Checkpoint | None) -> Checkpoint:
        return self._fit(examples, Stage(), start)

    def thorough(self, examples: Sequence[Example], start: Checkpoint | None) -> Checkpoint:
        """The quick fit, fine-tuned only if that clearly helps on labels which neither has learnt from."""
        quick = self.quick(examples, start)
        judges = judges_among(examples)
        kept, judging = list(compress(examples, ~judges)), list(compress(examples, judges))
        if len(judging) < _FEWEST_JUDGING or not any(each.poses.placed.any() for each in kept):
            return self._tuned(examples, _FINISHED, self._tuned(examples, _TRIED, quick))
        untuned = self.quick(kept, start)
        tuned = self._tuned(kept, _TRIED, untuned)
        if not is_clear_gain(self._errors(untuned, judging), self._errors(tuned, judging)):
            return quick
        tuned = self._tuned(examples, _FINISHED, tuned)
        return tuned.with_detector(quick.detector)

    def update(
        self, earlier: Checkpoint, learnt: Sequence[Example], new: Sequence[Example], update: Update
    ) -> Checkpoint:
        stage = _UPDATES[update]
        if update == "instant":
            learnt = learnt[-_REHEARSED:]
        else:
            stage = replace(stage, steps=stage.steps * _length([*learnt, *new]))
        if update != "quick":
            weight = _NEW_SHARE / (1 - _NEW_SHARE) * sum(each.weight for each in learnt) / len(new)
            new = [replace(each, weight=max(weight, 1)) for each in new]
        labels = self._labels([*learnt, *new], earlier)
        if earlier.detector:
            labels = replace(labels, size=earlier.detector.size)
        return self._trained(labels, stage, earlier)

    def trial(self, examples: Sequence[Example], kept: Sequence[bool]) -> Checkpoint:
        """A draft of the head alone, on the `kept` examples. A fit to all will use its views again."""
        labels = self._labels(list(compress(examples, kept)), None)
        stage = replace(_DRAFT, steps=_DRAFT.steps * _length(examples))
        head = fit_head(Trainer(labels, stage, np.random.default_rng(self.seed)), self.features, None)
        return Checkpoint(head, None, None, labels.framing, self.hyper.least_presence)

    def _labels(self, examples: Sequence[Example], earlier: Checkpoint | None) -> TrainingSet:
        labels = gather(examples, self.skeleton, self.hyper)
        return replace(labels, framing=earlier.framing) if earlier else labels

    def _fit(self, examples: Sequence[Example], stage: Stage, start: Checkpoint | None) -> Checkpoint:
        stage = replace(stage, steps=stage.steps * _length(examples), rate=_ONWARD_RATE if start else 1)
        labels = self._labels(examples, None)
        if start:  # Its subjects may have had another size.
            labels = replace(labels, framing=start.framing._replace(least=labels.framing.least))
        return self._trained(labels, stage, start)

    def _trained(self, labels: TrainingSet, stage: Stage, earlier: Checkpoint | None) -> Checkpoint:
        head_rng, detector_rng = np.random.default_rng([self.seed, earlier is not None]).spawn(2)
        head, detector, backbone = (
            (earlier.head, earlier.detector, earlier.backbone) if earlier else [None] * 3
        )
        features = earlier.head_features(self.features) if earlier else self.features
        head = fit_head(Trainer(labels, stage, head_rng), features, head)
        detector = fit_detector(Trainer(labels, stage, detector_rng), self.features, detector)
        return Checkpoint(head, detector, backbone, labels.framing, self.hyper.least_presence)

    def _tuned(self, examples: Sequence[Example], stage: Stage, earlier: Checkpoint) -> Checkpoint:
        stage = replace(stage, steps=stage.steps * _length(examples, least=0.4))
        rng = np.random.default_rng([self.seed, earlier.backbone is not None])
        trainer = Trainer(self._labels(examples, earlier), stage, rng)
        head, backbone = fine_tune(trainer, earlier.head, earlier.head_features(self.features).backbone())
        return Checkpoint(head, earlier.detector, frozen(backbone), earlier.framing, earlier.least_presence)

    def _errors(self, trained: Checkpoint, examples: Sequence[Example]) -> np.ndarray:
        """Of each example."""
        predictor = Predictor(self.skeleton, trained, self.features, self.hyper)
        predicted = predictor.poses([each.picture for each in examples])
        scores = (evaluate(each.poses.with_frames(i), predicted.at(i)) for i, each in enumerate(examples))
        return np.array([MISS if each.error is None else each.error for each in scores])


def _length(examples: Sequence[Example], least: float = 0.85) -> float:
    """Steps grow with the labelled frames, since with a fixed number the error stops falling."""
    first_labels = min(len(examples) / _FIRST_LABELS, 1) ** 0.4
    return float(first_labels * np.clip((len(examples) / 80) ** 0.5, least, 8))
