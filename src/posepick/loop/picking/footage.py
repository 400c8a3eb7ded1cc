"""A project's sources as a strategy sees them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from posepick import media, signals
from posepick.cluster import Executor
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.loop.evaluation import audit
from posepick.loop.modelling import model_choice
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.picking.corrections import learnt_weights
from posepick.loop.picking.scoring import Scorer, scores_of
from posepick.loop.picking.steering import Plan
from posepick.loop.picking.teams import ProjectTrial, strategy_state
from posepick.project import Frame, Project, Queued, Source
from posepick.strategies import Pool

SAMPLED = 600
"""Frames that the project's model looks at for one pick, where it has not predicted the whole video."""
_GOLDEN = (5**0.5 - 1) / 2


class ProjectFootage:
    """One source. Its predictions are a stored run's or, failing that, the model's for a sample of frames."""

    def __init__(
        self,
        project: Project,
        source: Source,
        drawn: list[Queued],
        clearance: float,
        plan: Plan,
        damage: Damage,
    ) -> None:
        """`drawn` are the source's frames that this pick has settled on already."""
        self._project, self.source, self._clearance, self._focus = project, source, clearance, plan.focus
        held = [frame for frame in project.frames.of(source) if frame.frame < source.frames]
        both: list[Frame | Queued] = [*held, *drawn]
        self._held, self._audit = {each.frame for each in both}, [each.frame for each in both if each.audit]
        self._held |= project.copies.of(source) | damage.of(source)
        self._damage = damage
        self._taken = [frame.frame for frame in held if not frame.audit and frame.state != "skipped"]
        self._taken += [entry.frame for entry in drawn if not entry.audit]
        self.limit = None if plan.allowed is None else plan.mask(source)
        """Whether each frame is on offer, if not all are."""
        self.run = project.runs.for_source(source)
        self.stored = project.runs.predictions(self.run, source) if self.run else None
        if self.run and self.run.model and self.stored and self.stored.stop < source.frames:
            self.stored = None
        if self.stored and plan.focus:
            self.stored = self.stored.with_skeleton(plan.focus)
        self.sampler: Sampler | None = None
        """Set where the project's own model stands behind this source."""
        self.scorer: Scorer | None = None
        """Scores this source together with the others."""
        self.weights: Callable[[], np.ndarray | None] = lambda: None
        """Of the parts of the signal `auto`, if corrections have taught any."""
        self.consulted = False
        """Whether the strategy has asked anything about keypoints."""
        self._sample_scores: dict[str, signals.Scores] = {}

    def free(self) -> np.ndarray:
        """Whether each frame is neither held nor too near an audit frame, whatever the limit."""
        free = np.ones(self.source.frames, bool)
        free[list(self._held)] = False
        reach = math.ceil(self._clearance) - 1
        for frame in self._audit:
            free[max(frame - reach, 0) : frame + reach + 1] = False
        return free

    def holds(self, frame: int) -> bool:
        return frame in self._held

    def take(self, frame: int) -> None:
        """Count a frame as queued from now on."""
        self._held.add(frame)
        self._taken.append(frame)

    def open_frames(self) -> np.ndarray:
        return np.flatnonzero(self.free() if self.limit is None else self.free() & self.limit)

    def taken_frames(self) -> np.ndarray:
        return np.sort(np.array(self._taken, np.int64))

    def cheap_frames(self) -> np.ndarray:
        return self._project.sources.media(self.source).keyframes

    def labels(self) -> Poses | None:
        labelled = self._project.frames.labelled(source=self.source)
        return self._focused(Poses.concatenate([label.poses for _, label in labelled])) if labelled else None

    def _focused(self, poses: Poses) -> Poses:
        return poses.with_skeleton(self._focus) if self._focus else poses

    def spread(self, share: float) -> np.ndarray:
        """Evenly spread open frames that change little between picks, so that their features stay cached."""
        offered = np.arange(self.source.frames) if self.limit is None else np.flatnonzero(self.limit)
        count = math.ceil(share * len(offered))
        steps = np.arange(2 * count + len(self._held) if count else 0)
        order = offered[((0.5 + steps * _GOLDEN) % 1 * len(offered)).astype(np.int64)]
        order = order[np.sort(np.unique(order, return_index=True)[1])]
        return np.sort(order[self.free()[order]][:count])

    def scores(self, signal: str) -> signals.Scores | None:
        self.consulted = True
        if self.stored:
            if self.scorer:
                self.scorer.prepare(signal)
            scores = scores_of(self.stored, signal, video=self.source.is_video)
        elif self.sampler is None or signal in signals.NEED_NEIGHBOURS:
            return None
        else:
            if signal not in self._sample_scores:
                frames, poses = self.sampler.of(self)
                chunks = [self._focused(poses)].copy
                self._sample_scores[signal] = signals.score(chunks, frames, signal, ordered=False)
            scores = self._sample_scores[signal]
        weights = self.weights() if signal == "auto" else None
        return scores if weights is None else scores.weighed(weights)

    def predicted(self, frames: np.ndarray) -> Poses | None:
        self.consulted = True
        if self.stored:
            return self.stored.at(frames)
        return self._focused(self.sampler.of(self)[1].in_frames(frames)) if self.sampler else None

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        """The picture before it stands in for a damaged frame, which then draws no pick to itself."""
        sound = self._damage.read(self.source, frames.tolist(), max_side)
        number, rgb = next(sound, (-1, None))
        shown = np.zeros((1, 1, 3), np.uint8), 1.0
        for frame in frames.tolist():
            if frame == number and rgb is not None:
                name = self.source.file_of(frame)
                size = media.image_size(self.source.path / name) if name else self.source.size
                shown = rgb, max(rgb.shape[:2]) / max(size)
                number, rgb = next(sound, (-1, None))
            yield shown

    def features(self, frames: np.ndarray) -> np.ndarray:
        assert self.sampler
        return self._damage.through_model(self.sampler.estimator.features, [(self.source, frames)])

    def heatmaps(self, frames: np.ndarray) -> Heatmaps:
        assert self.sampler
        heat = self._damage.through_model(self.sampler.estimator.heatmaps, [(self.source, frames)])
        heat = replace(heat, poses=heat.poses.with_frames(frames[heat.poses.frame]))
        if self._focus is None:
            return heat
        kept = heat.poses.skeleton.locate(self._focus)
        kept = kept[kept >= 0]
        poses = heat.poses.with_skeleton(Skeleton(tuple(heat.poses.skeleton.names[k] for k in kept)))
        columns = {name: getattr(heat, name)[:, kept] for name in ("maps", "presence", "embeddings")}
        return replace(heat, poses=poses, **columns)


class Sampler:
    """The model's predictions for a sample of the footage that it has not predicted whole.

    All are made in one call, since that of an outside model starts a process.
    """

    def __init__(
        self,
        project: Project,
        estimator: Estimator,
        footage: Sequence[ProjectFootage],
        share: float,
        damage: Damage,
    ) -> None:
        self._damage = damage
        self._project, self.estimator, self._footage, self._share = project, estimator, footage, share

    def of(self, footage: ProjectFootage) -> tuple[np.ndarray, Poses]:
        return self._samples[footage.source.id]

    @cached_property
    def _samples(self) -> dict[int, tuple[np.ndarray, Poses]]:
        wanted = [(each.source, each.spread(self._share)) for each in self._footage if not each.stored]
        poses = Poses.empty(skeleton := self._project.need_skeleton())
        if any(len(frames) for _, frames in wanted):
            poses = self._damage.through_model(self.estimator.predict, wanted).with_skeleton(skeleton)
        samples, first = {}, 0
        for source, frames in wanted:
            part = poses.between(first, first + len(frames))
            samples[source.id] = frames, part.with_frames(frames[part.frame - first])
            first += len(frames)
        return samples


def pool_of(
    project: Project,
    sources: list[Source],
    n: int,
    drawn: list[Queued],
    estimator: Estimator | None,
    plan: Plan,
    executor: Executor,
    damage: Damage,
) -> tuple[Pool, list[ProjectFootage]]:
    """The pool for picking `n` frames, beside the audit frames and the user's own, which are `drawn`."""
    total = sum(source.frames for source in sources)
    held = sum(map(project.frames.count_in, sources)) + len(drawn)
    roomy = total - held - total / 5 >= n
    audited = len(project.frames.audit()) + sum(entry.audit for entry in drawn)
    clearance = audit.clearance(total, audited) if roomy else 0
    footage = [
        ProjectFootage(
            project, source, [d for d in drawn if d.source.id == source.id], clearance, plan, damage
        )
        for source in sources
    ]
    weights = cache(partial(learnt_weights, project))
    # What a dry run imports lies in a temporary folder, which workers cannot see.
    scored = [(f.stored, f.source.is_video) for f in footage if f.stored and plan.allows(f.source)]
    scorer = Scorer(executor, [entry for entry in scored if entry[0].folder.is_relative_to(project.home)])
    for each in footage:
        each.weights, each.scorer = weights, scorer
    ours, notes, has_features = [each for each in footage if each.run and each.run.model], [], False
    if estimator and ours:
        if obstacle := estimator.obstacle():
            notes.append(f"Picked without the model. {obstacle}")
        else:
            offered = sum(np.count_nonzero(plan.mask(source)) for source in sources)
            sampler = Sampler(project, estimator, ours, min(max(SAMPLED, 3 * n) / offered, 1), damage)
            for each in ours:
                each.sampler = sampler
            has_features = len(ours) == len(footage) and estimator.has_features
    pool = Pool(
        footage,
        plan.focus or project.skeleton,
        has_features=has_features,
        cameras=[source.camera for source in sources],
        keys=[f"source {source.id}" for source in sources],
        state=strategy_state(project, plan.focus),
        trial=ProjectTrial(project, sources) if model_choice.can_train(project) else None,
        notes=notes,
    )
    return pool, footage
