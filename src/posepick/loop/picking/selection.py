"""The one selection behind `pick`, the page and `bench`: audit frames, a pool, and a strategy's answer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from posepick import cluster
from posepick.core.errors import PosepickError
from posepick.core.progress import report
from posepick.loop.evaluation import audit as audits
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.modelling.pictures import footage_length
from posepick.loop.outcome import Outcome, counted
from posepick.loop.picking.footage import ProjectFootage
from posepick.loop.picking.open_frames import OpenFrames
from posepick.loop.picking.pool import Extras, pool_of
from posepick.loop.picking.quotas import Quotas
from posepick.loop.picking.steering import Plan
from posepick.project import Project, Queued, Source
from posepick.strategies import Choice, Pool, select


@dataclass
class Selection:
    project: Project
    outcome: Outcome
    estimator: Estimator | None
    plan: Plan = field(default_factory=Plan)
    executor: cluster.Executor = cluster.HERE
    dry_run: bool = False
    extras: Extras = field(default_factory=Extras)

    @cached_property
    def _damage(self) -> Damage:
        return Damage(self.project, self.outcome)

    def choose(self, n: int, strategy: str, seed: int, audit: int) -> list[Queued]:
        """Decide on `n` frames, `audit` of them audit frames, and save their images without queueing them.

        A plan's own frames come first, and they and the matches in other cameras are not counted in `n`.
        """
        own = self._readable(self._own())
        if n == 0:
            return own
        sources = self._sources(everything=audit > 0)
        free = self.project.frames.count_free(sources) - sum(entry.source in sources for entry in own)
        if free < n:
            left = counted(free, "frame")
            self.outcome.note(
                f"Asked for {n}, and the footage has {left} not yet labelled, queued or skipped."
            )
            n, audit = free, audit * free // n
        drawn: list[Queued] = []
        while more := audits.draw(
            self.project, sources, audit - len(drawn), seed, own + drawn + self._damage.entries(sources)
        ):
            drawn += self._readable(more)
        # The frames already held are part of the seed, so that a second pick does not replay the first's.
        rng = np.random.default_rng([seed, footage_length(self.project, sources) - free])
        return own + self._by_strategy(sources, n - len(drawn), strategy, rng, own + drawn) + drawn

    def _by_strategy(
        self, sources: list[Source], n: int, strategy: str, rng: np.random.Generator, settled: list[Queued]
    ) -> list[Queued]:
        """The strategy's picks, each followed by its matches in other cameras."""
        plan, ask = self.plan, partial(select, strategy)
        picked: list[Queued] = []
        chosen: list[Queued] = []
        while (wanted := n - len(picked)) > 0:
            pool, footage = self._pool(sources, wanted, settled + chosen)
            if plan.each or plan.rigs:
                quotas = Quotas(ask, pool, [each.frames for each in footage], plan, rng)
                choices = quotas.choose(wanted, [entry.source for entry in picked])
            else:
                choices = ask(pool, wanted, rng)
            for note in pool.notes:
                self.outcome.note(note)
            if plan.focus and choices and not any(each.consulted for each in footage):
                self.outcome.note(
                    f"The strategy {strategy} looks at no keypoints, so --focus changed nothing."
                )
            kept = self._readable([self._entry(strategy, each, footage[each.footage]) for each in choices])
            groups = [list(self._matches(entry)) for entry in kept]
            self._readable([match for group in groups for match in group])
            for entry, group in zip(kept, groups, strict=True):
                chosen += [entry, *filter(self._is_sound, group)]
            picked += kept
            if len(kept) == len(choices):  # Otherwise it is asked again, for those that were damaged.
                break
        if len(picked) < n and (plan.allowed is not None or plan.rigs):
            self.outcome.note(
                f"Only {counted(len(picked), 'frame')} could be picked within the limits, of {n}."
            )
        return chosen

    def _pool(
        self, sources: list[Source], n: int, settled: list[Queued]
    ) -> tuple[Pool, list[ProjectFootage]]:
        project, length = self.project, footage_length(self.project, sources)
        roomy = project.frames.count_free(sources) - len(settled) - length / 5 >= n
        audited = len(project.frames.audit()) + sum(entry.audit for entry in settled)
        clearance = audits.clearance(length, audited) if roomy else 0
        frames = [OpenFrames(project, each, settled, clearance, self.plan, self._damage) for each in sources]
        return pool_of(
            project, frames, n, self.estimator, self.plan, self.executor, self._damage, self.extras
        )

    def _entry(self, strategy: str, choice: Choice, footage: ProjectFootage) -> Queued:
        whole = self.project.need_skeleton().locate(self.plan.focus) if self.plan.focus else None
        suspects = [(subject, k if whole is None else int(whole[k])) for subject, k in choice.suspects]
        if self.estimator and self.estimator.prelabels_otherwise and footage.run == self.estimator.run:
            suspects = []
        made = choice.stand_in or strategy, footage.run.id if footage.run else None
        return Queued(footage.source, choice.frame, choice.reason, choice.score, suspects, *made)

    def _is_sound(self, entry: Queued) -> bool:
        return entry.frame not in self._damage.of(entry.source)

    def _readable(self, entries: list[Queued]) -> list[Queued]:
        """The entries whose frames can be read. Their images are saved, unless this is a dry run."""
        done = 0
        for source in {entry.source.id: entry.source for entry in entries}.values():
            numbers = [entry.frame for entry in entries if entry.source.id == source.id]
            for frame, pixels in self._damage.read(source, numbers, raw=source.camera is not None):
                if not self.dry_run:
                    self.project.frames.keep_image(source, frame, pixels)
                report("Saving frames", done := done + 1, len(entries))
        return list(filter(self._is_sound, entries))

    def _sources(self, everything: bool) -> list[Source]:
        """The footage that is there. One that the plan leaves out is missed only for `everything`."""
        sources = []
        for source in self.project.sources.footage():
            with (
                self.outcome.attempt() if everything or self.plan.allows(source) else suppress(PosepickError)
            ):
                sources.append(self.project.sources.require(source))
        if not any(map(self.plan.allows, sources)):
            home = self.project.home
            raise self.outcome.fail(f"{home} has no video or image folder. Add one: posepick pick VIDEO")
        return sources

    def _own(self) -> list[Queued]:
        """The user's own frames and their matches, each once, less those that the project holds."""
        wanted: dict[tuple[int, int], Queued] = {}
        for source, frame in self.plan.own:
            entry = Queued(source, frame, "asked for", strategy="own", run=self._run_id(source))
            for each in (entry, *self._matches(entry)):
                wanted.setdefault((each.source.id, each.frame), each)
        new = [entry for entry in wanted.values() if not self.project.frames.find(entry.source, entry.frame)]
        if held := len(wanted) - len(new):
            frames = counted(held, "frame")
            self.outcome.note(f"Left out {frames} of --frames as already labelled, queued or skipped.")
        return new

    def _matches(self, entry: Queued) -> Iterator[Queued]:
        reason = f"the same moment as frame {entry.frame} of {entry.source.name}"
        for source, frame in self.plan.companions(entry.source, entry.frame):
            yield replace(
                entry, source=source, frame=frame, reason=reason, suspects=(), run=self._run_id(source)
            )

    def _run_id(self, source: Source) -> int | None:
        run = self.project.runs.for_source(source)
        return run.id if run else None
