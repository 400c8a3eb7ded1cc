"""Skeletons, poses, geometry and metrics: what every other layer speaks in."""
