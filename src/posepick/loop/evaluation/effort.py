"""What the labels cost in clicks and time, beside what they would have cost from scratch."""

from dataclasses import dataclass
from itertools import pairwise

from posepick.project import Project
from posepick.project.costs import FrameCost

FEWEST_IN_GROUP, MOST_GROUPS = 5, 10


@dataclass(frozen=True)
class Spent:
    """Sums over some frames."""

    frames: int
    clicks: int
    seconds: float | None
    """None if nobody was timed."""
    scratch_clicks: int
    """A click for each placed point, and one to accept each frame."""


@dataclass(frozen=True)
class SpentInAll(Spent):
    trend: list[Spent]
    """Groups of frames in the order in which they were labelled. Empty until there are two groups."""


def effort_of(project: Project) -> SpentInAll | None:
    """None if no label has a cost."""
    if not (costs := project.costs.by_frame()):
        return None
    # An audit frame never has a pre-label, so it says nothing of how the model is helping.
    helped = [cost for cost in costs if cost.whole and not cost.audit]
    groups = min(len(helped) // FEWEST_IN_GROUP, MOST_GROUPS)
    ends = [len(helped) * i // groups for i in range(groups + 1)] if groups > 1 else []
    trend = [_summed(helped[start:stop]) for start, stop in pairwise(ends)]
    return SpentInAll(**vars(_summed(costs)), trend=trend)


def _summed(costs: list[FrameCost]) -> Spent:
    seconds = [cost.seconds for cost in costs if cost.seconds is not None]
    return Spent(
        frames=len(costs),
        clicks=sum(cost.clicks for cost in costs),
        seconds=round(sum(seconds), 1) if seconds else None,
        # Correcting a label that came from elsewhere saves nothing.
        scratch_clicks=sum(cost.points + 1 if cost.whole else cost.clicks for cost in costs),
    )
