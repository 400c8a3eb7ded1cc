"""A project's sources as a strategy sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from posepick import media, signals
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.loop import audit, choice
from posepick.loop.corrections import learnt_weights
from posepick.loop.estimator import Estimator, source_pictures
from posepick.loop.teams import ProjectShelf, ProjectTrial
from posepick.project import Project, Queued, Source
from posepick.strategies import Pool
from posepick.strategies.shortlist import within

SAMPLED = 600
"""Frames that the project's model looks at for one pick, where it has not predicted the whole video."""
_GOLDEN = (5**0.5 - 1) / 2


class ProjectFootage:
    """One source. Its predictions are a stored run's or, failing that, the model's for a sample of frames."""

    def __init__(self, project: Project, source: Source, drawn: list[int], clearance: float) -> None:
        self._project, self.source, self._clearance = project, source, clearance
        held = [frame for frame in project.frames.of(source) if frame.frame < source.frames]
        self._held = np.array([frame.frame for frame in held] + drawn, np.int64)
        self._audit = np.sort(np.array([frame.frame for frame in held if frame.audit] + drawn, np.int64))
        self._taken = np.array([f.frame for f in held if not f.audit and f.state != "skipped"], np.int64)
        self.run = project.runs.for_source(source)
        self.stored = project.runs.predictions(self.run, source) if self.run else None
        if self.run and self.run.model and self.stored and self.stored.stop < source.frames:
            self.stored = None
        self.sampler: Sampler | None = None
        """Set where the project's own model stands behind this source."""
        self.weights: np.ndarray | None = None
        """Of the parts of the signal `auto`, if corrections have taught any."""
        self._sample_scores: dict[str, signals.Scores] = {}

    def open_frames(self) -> np.ndarray:
        frames = np.delete(np.arange(self.source.frames), self._held)
        return frames[~within(frames, self._audit, self._clearance)] if len(self._audit) else frames

    def taken_frames(self) -> np.ndarray:
        return self._taken

    def cheap_frames(self) -> np.ndarray:
        return self._project.sources.media(self.source).keyframes

    def labels(self) -> Poses | None:
        labelled = self._project.frames.labelled(source=self.source)
        return Poses.concatenate([label.poses for _, label in labelled]) if labelled else None

    def spread(self, count: int) -> np.ndarray:
        """Evenly spread open frames that change little between picks, so that their features stay cached."""
        steps = np.arange(2 * count + len(self._held))
        order = ((0.5 + steps * _GOLDEN) % 1 * self.source.frames).astype(np.int64)
        order = order[np.sort(np.unique(order, return_index=True)[1])]
        return np.sort(order[np.isin(order, self.open_frames())][:count])

    def scores(self, signal: str) -> signals.Scores | None:
        if self.stored:
            scores = self.stored.scores(signal, video=self.source.is_video)
        elif self.sampler is None or signal in signals.NEED_NEIGHBOURS:
            return None
        else:
            if signal not in self._sample_scores:
                frames, poses = self.sampler.of(self)
                self._sample_scores[signal] = signals.score(lambda: [poses], frames, signal, ordered=False)
            scores = self._sample_scores[signal]
        return scores.weighed(self.weights) if signal == "auto" and self.weights is not None else scores

    def predicted(self, frames: np.ndarray) -> Poses | None:
        if self.stored:
            return self.stored.at(frames)
        return self.sampler.of(self)[1].in_frames(frames) if self.sampler else None

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        pictures = self._project.sources.media(self.source)
        for frame, rgb in pictures.read_many(frames, max_side):
            name = self.source.file_of(frame)
            size = media.image_size(self.source.path / name) if name else self.source.size
            yield rgb, max(rgb.shape[:2]) / max(size)

    def features(self, frames: np.ndarray) -> np.ndarray:
        assert self.sampler
        return self.sampler.estimator.features(source_pictures(self._project, self.source, frames.tolist()))

    def heatmaps(self, frames: np.ndarray) -> Heatmaps:
        assert self.sampler
        heat = self.sampler.estimator.heatmaps(source_pictures(self._project, self.source, frames.tolist()))
        return replace(heat, poses=heat.poses.with_frames(frames[heat.poses.frame]))


class Sampler:
    """The model's predictions for a sample of the footage that it has not predicted whole.

    All are made in one call, since that of an outside model starts a process.
    """

    def __init__(
        self, project: Project, estimator: Estimator, footage: Sequence[ProjectFootage], share: float
    ) -> None:
        self._project, self.estimator, self._footage, self._share = project, estimator, footage, share

    def of(self, footage: ProjectFootage) -> tuple[np.ndarray, Poses]:
        return self._samples[footage.source.id]

    @cached_property
    def _samples(self) -> dict[int, tuple[np.ndarray, Poses]]:
        wanted = [
            (each.source, each.spread(int(np.ceil(self._share * each.source.frames))))
            for each in self._footage
            if not each.stored
        ]
        pictures = [
            p for source, frames in wanted for p in source_pictures(self._project, source, frames.tolist())
        ]
        poses = self.estimator.predict(pictures).with_skeleton(self._project.need_skeleton())
        samples, first = {}, 0
        for source, frames in wanted:
            part = poses.between(first, first + len(frames))
            samples[source.id] = frames, part.with_frames(frames[part.frame - first])
            first += len(frames)
        return samples


def pool_of(
    project: Project, sources: list[Source], n: int, drawn: list[Queued], estimator: Estimator | None
) -> tuple[Pool, list[ProjectFootage]]:
    """The pool for picking `n` frames, beside the audit frames just `drawn`."""
    total = sum(source.frames for source in sources)
    held = sum(map(project.frames.count_in, sources)) + len(drawn)
    roomy = total - held - total / 5 >= n
    clearance = audit.clearance(total, len(project.frames.audit()) + len(drawn)) if roomy else 0
    footage = [
        ProjectFootage(project, source, [d.frame for d in drawn if d.source == source], clearance)
        for source in sources
    ]
    weights = learnt_weights(project)
    for each in footage:
        each.weights = weights
    ours, notes, has_features = [each for each in footage if each.run and each.run.model], [], False
    if estimator and ours:
        if obstacle := estimator.obstacle():
            notes.append(f"Picked without the model. {obstacle}")
        else:
            sampler = Sampler(project, estimator, ours, min(max(SAMPLED, 3 * n) / total, 1))
            for each in ours:
                each.sampler = sampler
            has_features = len(ours) == len(footage) and estimator.has_features
    pool = Pool(
        footage,
        project.skeleton,
        has_features=has_features,
        cameras=[source.camera for source in sources],
        shelf=ProjectShelf(project),
        trial=ProjectTrial(project, sources) if choice.can_train(project) else None,
        notes=notes,
    )
    return pool, footage
