"""Strategies: each sees a pool and returns the frames to label, best first."""

from posepick.core.registry import Registry
from posepick.strategies.pool import Choice, Footage, Pool, Strategy

STRATEGIES: Registry[Strategy] = Registry(
    "strategy",
    "posepick.strategies",
    {
        "auto": "posepick.strategies.auto:auto",
        "random": "posepick.strategies.simple:random",
        "stride": "posepick.strategies.simple:stride",
        "continuity": "posepick.strategies.continuity:continuity",
    },
)

__all__ = ["STRATEGIES", "Choice", "Footage", "Pool", "Strategy"]
