"""Which subject has which columns, in tables that have room for a set number of subjects."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np

from posepick.core.poses import Poses
from posepick.formats.writing.outgoing import Losses

SPARE = 100
"""Predictions get at most this many places more than the subjects that are in view at once."""


@dataclass(frozen=True)
class Places:
    names: tuple[str, ...] = ()
    """Empty where there is one place, which has no name."""
    kept_for: Mapping[str, int] = field(default_factory=dict)
    """The first places may be kept for tracks, and then take nobody else."""

    def __len__(self) -> int:
        return len(self.names) or 1

    def assign(self, poses: Poses, losses: Losses) -> np.ndarray:
        """Each instance's place: its track's, or else the first free one, best score first.

        One that finds no place gets the number of places.
        """
        room, named = len(self), {name: place for place, name in enumerate(self.names)}
        own = _of_tracks(poses, self.kept_for or named)
        frames, first, row = np.unique(poses.frame, return_index=True, return_inverse=True)
        order = np.lexsort((-np.nan_to_num(poses.score), own < 0, row))
        rank = np.arange(len(row)) - first[row]
        taken = np.zeros((len(frames), room + 1), bool)
        first_open = max(self.kept_for.values(), default=-1) + 1
        place = np.full(len(row), room)
        for turn in range(rank.max(initial=-1) + 1):
            who = order[rank == turn]
            is_free = (own[who] >= 0) & ~taken[row[who], own[who]]
            place[who] = np.where(is_free, own[who], first_open + taken[row[who], first_open:].argmin(axis=1))
            taken[row[who], place[who]] = place[who] < room
        if self.names:
            renamed = (poses.track >= 0) & (place != _of_tracks(poses, named)) & (place < room)
            losses.add("instances went under another individual's name", renamed.sum())
        return place


def _of_tracks(poses: Poses, places: Mapping[str, int]) -> np.ndarray:
    """The place of each instance's track, or -1."""
    return np.array([*(places.get(name, -1) for name in poses.track_names), -1])[poses.track]


class Census:
    """Counts the subjects in poses that come a chunk at a time, to find the places that they need."""

    def __init__(self) -> None:
        self._spans: dict[str, tuple[int, int]] = {}
        """The first and the last frame of each track."""
        self.most = 0
        """Subjects in one frame."""
        self._most_untracked = 0
        """Of these, those with no track, or with one that the frame has already."""

    def add(self, poses: Poses, counted: np.ndarray) -> None:
        frame, track = poses.frame[counted], poses.track[counted]
        order = np.argsort(track, kind="stable")
        frame, track = frame[order], track[order]
        repeats = (np.diff(track, prepend=-2) == 0) & (np.diff(frame, prepend=-1) == 0)
        self.most = max(self.most, _most_in_a_frame(frame))
        self._most_untracked = max(self._most_untracked, _most_in_a_frame(frame[repeats | (track < 0)]))
        for number, start, rows in zip(*np.unique(track, return_index=True, return_counts=True), strict=True):
            if number >= 0:
                name, first, last = poses.track_names[number], frame[start], frame[start + rows - 1]
                self._spans[name] = int(self._spans.get(name, [first])[0]), int(last)

    def fewest_places(self) -> Places:
        """As many as are in view at once, named by track if there are no more tracks than that."""
        names = tuple(self._spans) if len(self._spans) <= self.most else ()
        return Places((*names, *islice(_unnamed(names), self.most - len(names))))

    def lasting_places(self) -> Places:
        """Places in which each track stays. With very many tracks, a new one follows one that has ended."""
        if self.most <= 1 and len(self._spans) <= 1:
            return Places(tuple(self._spans))
        kept_for = {name: place for place, name in enumerate(self._spans)}
        if len(kept_for) > self.most + SPARE:
            kept_for = self._in_turns()
        first_in = {place: name for name, place in reversed(kept_for.items())}
        if len(first_in) > self.most + SPARE:
            return self.fewest_places()
        names = [first_in[place] for place in range(len(first_in))]
        return Places((*names, *islice(_unnamed(tuple(kept_for)), self._most_untracked)), kept_for)

    def _in_turns(self) -> dict[str, int]:
        ends: dict[int, int] = {}
        kept_for = {}
        for name, (first, last) in sorted(self._spans.items(), key=lambda track: track[1]):
            kept_for[name] = next((place for place, end in ends.items() if end < first), len(ends))
            ends[kept_for[name]] = last
        return kept_for


def _most_in_a_frame(frames: np.ndarray) -> int:
    return int(np.unique(frames, return_counts=True)[1].max(initial=0))


def _unnamed(taken: tuple[str, ...]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"individual{number}") not in taken)
