"""The predictions that a pick goes by: a run's stored ones, or the model's for a sample of the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from posepick import signals
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.picking.open_frames import OpenFrames
from posepick.loop.picking.scoring import Scorer, scores_of
from posepick.project import Source
from posepick.project.predictions import Predictions


class RunPredictions(Protocol):
    def scores(self, source: Source, signal: str) -> signals.Scores | None: ...

    def at(self, source: Source, frames: np.ndarray) -> Poses: ...


@dataclass(frozen=True)
class Stored:
    predictions: Predictions
    scorer: Scorer
    """Scores this source together with the others."""

    def scores(self, source: Source, signal: str) -> signals.Scores:
        self.scorer.prepare(signal)
        return scores_of(self.predictions, signal, video=source.is_video)

    def at(self, source: Source, frames: np.ndarray) -> Poses:
        return self.predictions.at(frames)


class Sampled:
    """All sources' samples are predicted in one call, since that of an external model starts a process."""

    def __init__(
        self,
        estimator: Estimator,
        sources: Sequence[OpenFrames],
        skeleton: Skeleton,
        damage: Damage,
        share: float,
        may_predict_all: bool,
    ) -> None:
        """With a `share` of 1 or more the sample is every frame, and is scored in time order."""
        self._estimator, self._sources, self._skeleton, self._damage = estimator, sources, skeleton, damage
        self._share, self._may_predict_all = share, may_predict_all
        self._samples, self._scores = cache(self._predict), cache(self._score)

    def scores(self, source: Source, signal: str) -> signals.Scores | None:
        return self._scores(source, signal)

    def _score(self, source: Source, signal: str) -> signals.Scores | None:
        whole = self._share >= 1
        if signal in signals.NEED_NEIGHBOURS and not whole:
            if not self._may_predict_all:
                return None
            whole = True
        frames, poses = self._samples(whole)[source.id]
        if whole and len(frames):
            return signals.score_source([poses].copy, frames, signal, video=source.is_video)
        return signals.score([poses].copy, frames, signal, ordered=False)

    def at(self, source: Source, frames: np.ndarray) -> Poses:
        _, poses = self._samples(self._share >= 1)[source.id]
        return poses.in_frames(frames)

    def _predict(self, whole: bool) -> dict[int, tuple[np.ndarray, Poses]]:
        wanted = [
            (each.source, np.flatnonzero(each.in_scope()) if whole else each.spread(self._share))
            for each in self._sources
        ]
        poses = Poses.empty(self._skeleton)
        if any(len(frames) for _, frames in wanted):
            poses = self._damage.through_model(self._estimator.predict, wanted).with_skeleton(self._skeleton)
        samples, first = {}, 0
        for source, frames in wanted:
            part = poses.between(first, first + len(frames))
            samples[source.id] = frames, part.with_frames(frames[part.frame - first])
            first += len(frames)
        return samples
