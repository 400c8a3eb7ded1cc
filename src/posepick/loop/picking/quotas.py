"""Running any strategy under a plan's minimum from each video, and with its synchronised cameras.

A strategy knows of neither. It is asked again, on less footage and with the picks so far as taken, until
the plan is met.
"""

from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np

from posepick.loop.outcome import counted
from posepick.loop.picking.open_frames import OpenFrames
from posepick.loop.picking.steering import Plan, named
from posepick.project import Source
from posepick.strategies import Choice, Pool, Strategy

APART = 15
"""Frames between two cameras' picks in one answer, below which they count as one moment."""


class Quotas:
    def __init__(
        self,
        strategy: Strategy,
        pool: Pool,
        footage: list[OpenFrames],
        plan: Plan,
        rng: np.random.Generator,
    ) -> None:
        self._strategy, self._pool, self._footage, self._plan, self._rng = strategy, pool, footage, plan, rng
        self._by_id = {each.source.id: each for each in footage}
        self._units = [plan.unit(each.source) for each in footage]

    def choose(self, n: int, earlier: Iterable[Source] = ()) -> list[Choice]:
        """`n` choices or all that there are: the strategy's own first, then those that fill the minimum.

        `earlier` has the source of each pick that is already made, and counts towards the minimum.
        """
        chosen: list[Choice] = []
        while len(chosen) < n and (more := self._ask(n - len(chosen), None)):
            chosen += more
        if not (least := self._plan.each):
            return chosen
        first = len(chosen)
        units = {self._plan.unit(e.source) for e in self._footage if self._plan.allows(e.source)}
        made = Counter(map(self._plan.unit, earlier))
        lacking = (
            Counter(dict.fromkeys(units, least)) - made - Counter(self._units[c.footage] for c in chosen)
        )
        while lacking and (more := self._ask(lacking.total(), lacking)):
            chosen += more
        if lacking:
            short = named(sorted(lacking, key=lambda source: source.id))
            self._pool.notes.append(f"Fewer than {counted(least, 'frame')} could be picked in {short}.")
        counts = Counter(self._units[choice.footage].id for choice in chosen)
        counts.update({unit.id: count for unit, count in made.items()})
        for _ in range(len(chosen) - n):
            spare = [
                (choice.score, -count, -at)
                for at, choice in enumerate(chosen[:first])
                if (count := counts[self._units[choice.footage].id]) > least
            ]
            counts[self._units[chosen.pop(-min(spare)[2]).footage].id] -= 1
            first -= 1
        return chosen

    def _ask(self, n: int, lacking: Counter[Source] | None) -> list[Choice]:
        """One answer of the strategy, less what repeats a moment or passes a video's `lacking` count."""
        self._open(lacking)
        if not (total := int(self._pool.sizes().sum())):
            return []
        gap = max(min(APART, total / (4 * n)), 1)
        kept, matched = [], {each.source.id: np.empty(0, np.int64) for each in self._footage}
        for choice in self._strategy(self._pool, n, self._rng):
            footage, unit = self._footage[choice.footage], self._units[choice.footage]
            companions = self._plan.companions(footage.source, choice.frame)
            if (
                (lacking is not None and unit not in lacking)
                or (np.abs(matched[footage.source.id] - choice.frame) < gap).any()
                or any(self._by_id[source.id].holds(frame) for source, frame in companions)
            ):
                continue
            kept.append(choice)
            footage.take(choice.frame)
            for source, frame in companions:
                self._by_id[source.id].take(frame)
                matched[source.id] = np.append(matched[source.id], frame)
            if lacking is not None:
                lacking -= Counter([unit])
        return kept

    def _open(self, units: Collection[Source] | None) -> None:
        """Offer the frames within the limits, in `units` or all, whose moment is free in every camera."""
        if units is None and not self._plan.rigs:
            return
        for footage, unit in zip(self._footage, self._units, strict=True):
            source = footage.source
            mask = self._plan.mask(source)
            if units is not None and unit not in units:
                mask[:] = False
            elif rig := self._plan.rigs.get(source.id):
                for other in rig.others(source):
                    free = np.append(self._by_id[other.id].free(), False)
                    mask &= free[rig.across(np.arange(source.frames), source, other)]
            footage.narrow(mask)
