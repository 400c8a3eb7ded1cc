"""Gong et al., "Meta Agent Teaming Active Learning for Pose Estimation". docs/matal.md gives the method."""
