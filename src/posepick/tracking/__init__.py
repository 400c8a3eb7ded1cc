"""Identities and smoothing. `tracks.py` makes a user's results, and `poseflow.py` serves the scores."""

from posepick.tracking.poseflow import track, track_chunks

__all__ = ["track", "track_chunks"]
