"""Joining tracklets into paths by motion and pose, and noting where another choice was nearly as good.

Costs and odds are in nats: logarithms of likelihoods.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from posepick.core.poses import Poses
from posepick.tracking.bodies import Bodies, compare
from posepick.tracking.census import is_proper
from posepick.tracking.tracklets import Tracklets, best_rows, find_tracklets

MAX_ABSENCE = 100
"""Where subjects come and go, a path ends after so many frames unseen."""
_NEW_PATH = 7.0
_NEVER = 1e6
_REACH = 1.5
"""In subject sizes, from where a subject is expected."""
_COAST_FRAMES = 30
_INERTIA_FRAMES = 3
_SAME_NAME, _OTHER_NAME = 1.0, 20.0
_BRIEF = 5
"""After an absence of more frames, a name that a person chose outweighs motion."""
_CLEAR_ODDS = 9.0
_ENCOUNTER_FRAMES = 12


@dataclass
class Encounter:
    """From this frame on, two paths may have exchanged their subjects."""

    frame: int
    paths: tuple[int, int]
    odds: float
    """Against that."""


@dataclass
class Path:
    first: int
    last: int
    poses: int = 0
    velocity: complex = 0
    name: str | None = None
    """The identity that its last pose came with, if those can be trusted."""


@dataclass
class Follower:
    """Takes a recording block by block. With `subjects` there are at most so many paths, and none ends."""

    subjects: int | None
    paths: list[Path] = field(default_factory=list)
    encounters: list[Encounter] = field(default_factory=list)
    returns: list[tuple[int, int, int]] = field(default_factory=list)
    """The frame, the path and the length of each absence that was more than brief."""
    _live: dict[int, Bodies] = field(default_factory=dict)
    """The last pose of each path that has not ended."""
    _meeting: dict[tuple[int, int], tuple[Encounter, int]] = field(default_factory=dict)

    def follow(self, poses: Poses) -> np.ndarray:
        """(N,) each pose's path, or -1 for one that is taken to be false. Each must have a point."""
        bodies, result = Bodies.of(poses), np.full(len(poses), -1)
        rows = best_rows(poses, bodies, self.subjects or len(poses))
        if len(rows) < len(poses):
            poses, bodies = poses[rows], bodies[rows]
        found = find_tracklets(poses, bodies)
        paths, starts = np.full(len(found.head), -1), poses.frame[found.head]
        arrivals = np.split(np.arange(len(starts)), np.flatnonzero(np.diff(starts)) + 1)
        for together in filter(len, arrivals):
            for tracklet, path in self._join(_Arrivals(poses, bodies, found, together)):
                paths[tracklet] = path
        result[rows] = paths[found.of_row]
        return result

    def _join(self, new: "_Arrivals") -> list[tuple[int, int]]:
        from scipy.optimize import linear_sum_assignment

        if self.subjects is None:
            for ended in [n for n in self._live if new.frame - self.paths[n].last > MAX_ABSENCE]:
                del self._live[ended]
        free = [n for n in self._live if self.paths[n].last < new.frame]
        room = min(len(new.tracklets), (self.subjects or math.inf) - len(self.paths))
        costs = np.full((len(free) + int(room), len(new.tracklets)), _NEW_PATH)
        costs[: len(free)], far, shifts = self._costs(free, new)
        if self.subjects is None:
            costs[: len(free)][far] = _NEVER
        rows, columns = linear_sum_assignment(costs)
        joined = []
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            tracklet, is_new = int(new.tracklets[column]), row >= len(free)
            astray = is_new or far[row, column]
            if astray and new.found.blip[tracklet]:
                continue
            number = len(self.paths) if is_new else free[row]
            if is_new:
                self.paths.append(Path(new.frame, new.frame))
            self._extend(number, new, tracklet, None if astray else shifts[row, column])
            joined.append((tracklet, number))
        if len(free) > 1:
            self._note_encounters(new.frame, free, costs[: len(free)], rows, columns)
        return joined

    def _costs(self, free: list[int], new: "_Arrivals") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each free path and tracklet: the cost of joining them, if it is out of reach, and the shift."""
        found, paths = new.found, [self.paths[n] for n in free]
        if not free:
            return (np.zeros((0, len(new.tracklets)), bool),) * 3
        last = Bodies.column([self._live[n] for n in free])
        gap = new.frame - np.array([[path.last] for path in paths])
        before = np.array([[path.velocity] for path in paths], complex)
        after = np.where(found.length[new.tracklets] > 2, found.head_velocity[new.tracklets], before)
        coast = _COAST_FRAMES * -np.expm1(-gap / _COAST_FRAMES)
        distance, shift = compare(last, new.bodies[found.head[new.tracklets]], (before + after) / 2 * coast)
        drift = found.step + 0.3 * np.abs(before) / last.size
        spread = np.minimum(drift * gap**0.75, 3)
        turn = np.abs(after - before) / last.size / (drift * gap**0.5)
        # Student's t with 4 degrees of freedom, since both animals and models make sudden moves.
        costs = 3 * np.log1p((distance / spread) ** 2 / 4) + 2 * np.log(spread) + np.log1p(turn**2 / 4)
        costs += 0.7 * np.log(gap)
        if found.names_hold:
            names = [new.name_of(row) for row in found.head[new.tracklets]]
            same = np.array([[path.name == name for name in names] for path in paths])
            proper = np.array([[is_proper(path.name or "")] for path in paths]) & [*map(is_proper, names)]
            costs += _OTHER_NAME * (proper & ~same & (gap > _BRIEF)) - _SAME_NAME * same
        return costs, distance > _REACH + 4 * found.step, shift

    def _extend(self, number: int, new: "_Arrivals", tracklet: int, shift: complex | None) -> None:
        """`shift` is from the path's last pose to the tracklet's first, if that is a likely move."""
        path, found = self.paths[number], new.found
        length, tail = int(found.length[tracklet]), found.tail[tracklet]
        if (away := new.frame - path.last - 1) >= _BRIEF:
            self.returns.append((new.frame, number, away))
        own = complex(found.tail_velocity[tracklet])
        if shift is None or length > _INERTIA_FRAMES + 1:
            path.velocity = own
        else:
            frames = new.frame - path.last + length - 1 + _INERTIA_FRAMES
            path.velocity = (_INERTIA_FRAMES * path.velocity + shift + own * (length - 1)) / frames
        path.last, path.poses = new.frame + length - 1, path.poses + length
        path.name = new.name_of(tail) if found.names_hold else None
        self._live[number] = new.bodies[tail]

    def _note_encounters(
        self, frame: int, free: list[int], costs: np.ndarray, rows: np.ndarray, columns: np.ndarray
    ) -> None:
        old = rows < len(free)
        extra = np.zeros((len(free), len(free)))  # What it costs if each path takes another's tracklet.
        extra[:, rows[old]] = costs[:, columns[old]] - costs[rows[old], columns[old]]
        joined = np.zeros(len(free), bool)
        joined[rows[old]] = True
        odds = extra + extra.T
        for a, b in np.argwhere((odds < _CLEAR_ODDS) & np.triu(joined | joined[:, None], 1)).tolist():
            pair = free[a], free[b]
            encounter, latest = self._meeting.get(pair, (None, 0))
            if encounter is None or frame - latest > _ENCOUNTER_FRAMES:
                self.encounters.append(encounter := Encounter(frame, pair, math.inf))
            if odds[a, b] < encounter.odds:
                encounter.frame, encounter.odds = frame, float(odds[a, b])
            self._meeting[pair] = encounter, frame


@dataclass(frozen=True)
class _Arrivals:
    """The tracklets that start in one frame."""

    poses: Poses
    bodies: Bodies
    found: Tracklets
    tracklets: np.ndarray

    @cached_property
    def frame(self) -> int:
        return int(self.poses.frame[self.found.head[self.tracklets[0]]])

    def name_of(self, row: int) -> str:
        track = self.poses.track[row]
        return self.poses.track_names[track] if track >= 0 else ""
