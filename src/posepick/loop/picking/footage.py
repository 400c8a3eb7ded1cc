"""One of a project's sources as a strategy sees it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from posepick import media, signals
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.picking.open_frames import OpenFrames
from posepick.loop.picking.run_predictions import RunPredictions
from posepick.project import Project, Run, Source
from posepick.strategies.pool import LackingError


@dataclass
class ProjectFootage:
    """See `strategies.pool.Footage` for what the methods give."""

    project: Project
    frames: OpenFrames
    run: Run | None
    predictions: RunPredictions | None
    estimator: Estimator | None
    weights: Callable[[], np.ndarray | None]
    """Of the parts of the signal `auto`, if corrections have taught any."""
    focus: Skeleton | None
    damage: Damage
    consulted: bool = field(default=False, init=False)
    """Whether the strategy has asked anything about keypoints."""

    @property
    def source(self) -> Source:
        return self.frames.source

    def open_frames(self) -> np.ndarray:
        return self.frames.open()

    def taken_frames(self) -> np.ndarray:
        return self.frames.taken()

    def cheap_frames(self) -> np.ndarray:
        keyframes = self.project.sources.media(self.source).keyframes
        return np.setdiff1d(keyframes, list(self.project.sources.excluded(self.source))).astype(np.int64)

    def labels(self) -> Poses | None:
        if not (labelled := self.project.frames.labelled(source=self.source)):
            return None
        poses = Poses.concatenate([label.poses for _, label in labelled])
        return poses.with_skeleton(self.focus) if self.focus else poses

    def scores(self, signal: str) -> signals.Scores | None:
        self.consulted = True
        scores = self.predictions.scores(self.source, signal) if self.predictions else None
        if scores is None or signal != "auto" or (weights := self.weights()) is None:
            return scores
        return scores.weighed(weights)

    def predicted(self, frames: np.ndarray) -> Poses | None:
        self.consulted = True
        return self.predictions.at(self.source, frames) if self.predictions else None

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        """The picture before it stands in for a damaged frame, which then draws no pick to itself."""
        sound = self.damage.read(self.source, frames.tolist(), max_side)
        number, rgb = next(sound, (-1, None))
        shown = np.zeros((1, 1, 3), np.uint8), 1.0
        for frame in frames.tolist():
            if frame == number and rgb is not None:
                name = self.source.file_of(frame)
                size = media.image_size(self.source.path / name) if name else self.source.size
                shown = rgb, max(rgb.shape[:2]) / max(size)
                number, rgb = next(sound, (-1, None))
            yield shown

    def _featured(self) -> Estimator:
        if self.estimator is None or not self.estimator.has_features:
            raise LackingError(
                "The strategy needs a model with features. Run `posepick train`, or use `auto`."
            )
        return self.estimator

    def features(self, frames: np.ndarray) -> np.ndarray:
        return self.damage.through_model(self._featured().features, [(self.source, frames)])

    def heatmaps(self, frames: np.ndarray) -> Heatmaps:
        heat = self.damage.through_model(self._featured().heatmaps, [(self.source, frames)])
        heat = replace(heat, poses=heat.poses.with_frames(frames[heat.poses.frame]))
        if self.focus is None:
            return heat
        kept = heat.poses.skeleton.locate(self.focus)
        kept = kept[kept >= 0]
        poses = heat.poses.with_skeleton(Skeleton(tuple(heat.poses.skeleton.names[k] for k in kept)))
        columns = {name: getattr(heat, name)[:, kept] for name in ("maps", "presence", "embeddings")}
        return replace(heat, poses=poses, **columns)
