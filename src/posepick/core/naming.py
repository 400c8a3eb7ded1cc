"""Which of our keypoints a file means by each of its names, when keypoints have been renamed."""

from collections.abc import Mapping, Sequence

from posepick.core.skeleton import Skeleton

Naming = Mapping[str, int]
"""Each name that stood for a keypoint at one time, with its index in our skeleton, or -1 if it was removed.

A keypoint's former names come before the name that it then had.
"""


def meant_by(theirs: Skeleton, namings: Sequence[Naming]) -> list[int]:
    """For each of their keypoints, the index of ours or -1, by the latest naming that finds the most."""
    readings = [_read(theirs, naming) for naming in reversed(namings)]
    return max(readings, key=lambda found: sum(index >= 0 for index in found))


def _read(theirs: Skeleton, naming: Naming) -> list[int]:
    indices = list(naming.values())
    places = Skeleton(tuple(naming)).locate(theirs).tolist()
    # Of two names for one keypoint, the later counts.
    latest = {indices[place]: place for place in sorted(places) if place >= 0}
    return [indices[place] if place >= 0 and latest[indices[place]] == place else -1 for place in places]
