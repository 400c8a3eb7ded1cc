"""Synchronised cameras: which of their frames show the same moment."""

import numpy as np

from posepick.core.errors import UsageError
from posepick.loop.picking.ranges import duration
from posepick.project import Project, Source

_ALIKE = 0.01
"""The share by which two recordings' durations may differ and still count as the same."""


class Rig:
    """Sources that began to record together.

    With as many frames in as long a time, they are taken to share a trigger, and equal numbers match.
    Otherwise the nearest timestamps do.
    """

    def __init__(self, project: Project, sources: list[Source]) -> None:
        self.sources = sources
        times = {s.id: t for s in sources if (t := project.sources.media(s).times) is not None}
        lengths = [duration(each) for each in times.values()]
        self.ends_apart = bool(lengths) and min(lengths) < (1 - _ALIKE) * max(lengths)
        as_many = len({source.frames for source in sources}) == 1
        if len(times) < len(sources) and (self.ends_apart or not as_many):
            counts = ", ".join(f"{source.name} has {source.frames:,}" for source in sources)
            raise UsageError(
                f"--sync matches image folders by frame number, so all must be of one length: {counts}."
            )
        self._times = {} if as_many and not self.ends_apart else times

    def across(self, frames: np.ndarray, source: Source, other: Source) -> np.ndarray:
        """The frames of `other` that match those of `source`; -1 where it had stopped."""
        if not self._times:
            return frames
        when, times = self._times[source.id][frames], self._times[other.id]
        middles = (times + np.append(times[1:], duration(times))) / 2
        nearest = np.searchsorted(middles, when - 1e-6)
        return np.where(nearest < len(times), nearest, -1)

    def others(self, source: Source) -> list[Source]:
        return [other for other in self.sources if other.id != source.id]

    def companions(self, source: Source, frame: int) -> list[tuple[Source, int]]:
        """The same moment in each other camera that was still recording."""
        found = ((other, self.across(np.array([frame]), source, other)[0]) for other in self.others(source))
        return [(other, int(number)) for other, number in found if number >= 0]
