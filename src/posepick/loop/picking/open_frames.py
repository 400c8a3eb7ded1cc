"""Which of a source's frames one pick may take."""

import math

import numpy as np

from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.pictures import spread_order
from posepick.loop.picking.steering import Plan
from posepick.project import Frame, Project, Queued, Source


class OpenFrames:
    def __init__(
        self,
        project: Project,
        source: Source,
        settled: list[Queued],
        clearance: float,
        plan: Plan,
        damage: Damage,
    ) -> None:
        """`settled` are the frames, of any source, that this pick has decided on already."""
        self.source, self._clearance, self._plan = source, clearance, plan
        held = [frame for frame in project.frames.of(source) if frame.frame < source.frames]
        settled = [entry for entry in settled if entry.source.id == source.id]
        both: list[Frame | Queued] = [*held, *settled]
        self._excluded = list(project.sources.excluded(source) | damage.of(source))
        self._held = {each.frame for each in both} | project.copies.of(source) | set(self._excluded)
        self._audit = [each.frame for each in both if each.audit]
        self._taken = [frame.frame for frame in held if not frame.audit and frame.state != "skipped"]
        self._taken += [entry.frame for entry in settled if not entry.audit]
        self._narrowed: np.ndarray | None = None

    def in_scope(self) -> np.ndarray:
        """Whether each frame is within the plan's limits, held or not. The model may look at these."""
        mask = self._plan.mask(self.source)
        mask[self._excluded] = False
        return mask

    def free(self) -> np.ndarray:
        """Whether each frame is neither held nor too near an audit frame, whatever the limits."""
        free = np.ones(self.source.frames, bool)
        free[list(self._held)] = False
        reach = math.ceil(self._clearance) - 1
        for frame in self._audit:
            free[max(frame - reach, 0) : frame + reach + 1] = False
        return free

    def open(self) -> np.ndarray:
        limits = self._plan.mask(self.source) if self._narrowed is None else self._narrowed
        return np.flatnonzero(self.free() & limits)

    def taken(self) -> np.ndarray:
        return np.sort(np.array(self._taken, np.int64))

    def holds(self, frame: int) -> bool:
        return frame in self._held

    def take(self, frame: int) -> None:
        """Count a frame as queued from now on."""
        self._held.add(frame)
        self._taken.append(frame)

    def narrow(self, mask: np.ndarray) -> None:
        """Put `mask` in the place of the plan's limits, for the strategy's next answer."""
        self._narrowed = mask

    def spread(self, share: float) -> np.ndarray:
        """Evenly spread open frames that change little between picks, so that their features stay cached."""
        scope = np.flatnonzero(self.in_scope())
        count = math.ceil(share * len(scope))
        order = scope[spread_order(len(scope), 2 * count + len(self._held) if count else 0)]
        return np.sort(order[self.free()[order]][:count])
