"""Gong et al., "Meta Agent Teaming Active Learning for Pose Estimation". docs/matal.md gives the method."""

from posepick.strategies.matal.strategy import Matal

matal = Matal()
single = Matal(lone=True)
untrained = Matal(episodes=0)

__all__ = ["Matal", "matal", "single", "untrained"]
