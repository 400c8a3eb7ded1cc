"""A project's sources as a strategy sees them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from posepick import media, models, signals
from posepick.core.poses import Poses
from posepick.loop import audit
from posepick.loop.estimator import Estimator, source_pictures
from posepick.loop.teams import ProjectShelf, ProjectTrial
from posepick.project import Project, Queued, Source
from posepick.strategies import Pool
from posepick.strategies.shortlist import within

SAMPLED = 200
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
        self._stored = project.runs.predictions(self.run, source) if self.run else None
        if self.run and self.run.model and self._stored and self._stored.stop < source.frames:
            self._stored = None
        self._estimator: Estimator | None = None
        self._sample_size = 0
        self._sample_scores: dict[str, signals.Scores] = {}

    def sample_with(self, estimator: Estimator, size: int) -> None:
        self._estimator, self._sample_size = estimator, size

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

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Poses]:
        """An evenly spread sample that changes little between picks, so that its features stay cached."""
        assert self._estimator
        steps = np.arange(2 * self._sample_size + len(self._held))
        order = ((0.5 + steps * _GOLDEN) % 1 * self.source.frames).astype(np.int64)
        order = order[np.sort(np.unique(order, return_index=True)[1])]
        frames = np.sort(order[np.isin(order, self.open_frames())][: self._sample_size])
        poses = self._estimator.predict(source_pictures(self._project, self.source, frames.tolist()))
        return frames, poses.with_frames(frames[poses.frame]).with_skeleton(self._project.need_skeleton())

    def scores(self, signal: str) -> signals.Scores | None:
        if self._stored:
            return self._stored.scores(signal, video=self.source.is_video)
        if self._estimator is None or signal == "continuity":
            return None
        if signal not in self._sample_scores:
            frames, poses = self._sample
            self._sample_scores[signal] = signals.score(lambda: [poses], frames, signal, ordered=False)
        return self._sample_scores[signal]

    def predicted(self, frames: np.ndarray) -> Poses | None:
        if self._stored:
            return self._stored.at(frames)
        return self._sample[1].in_frames(frames) if self._estimator else None

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        pictures = self._project.sources.media(self.source)
        for frame, rgb in pictures.read_many(frames, max_side):
            name = self.source.file_of(frame)
            size = media.image_size(self.source.path / name) if name else self.source.size
            yield rgb, max(rgb.shape[:2]) / max(size)

    def features(self, frames: np.ndarray) -> np.ndarray:
        assert self._estimator
        return self._estimator.model.features(source_pictures(self._project, self.source, frames.tolist()))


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
    ours = (
        [each for each in footage if each.run and each.run.model] if estimator and models.available() else []
    )
    for each in ours:
        assert estimator
        each.sample_with(estimator, -(-max(SAMPLED, 3 * n) * each.source.frames // total))
    pool = Pool(
        footage,
        project.skeleton,
        has_features=len(ours) == len(footage),
        cameras=[source.camera for source in sources],
        shelf=ProjectShelf(project),
        trial=ProjectTrial(project, sources) if models.available() else None,
    )
    return pool, footage
