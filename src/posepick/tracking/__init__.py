"""Identities for poses that have none, or broken ones."""

from posepick.tracking.tracker import MAX_GAP, Tracker, track, track_chunks

__all__ = ["MAX_GAP", "Tracker", "track", "track_chunks"]
