"""Tracklets: runs of poses in consecutive frames that are one subject beyond doubt."""

from dataclasses import dataclass

import numpy as np

from posepick.core.matching import first_rows, pairs_within
from posepick.core.poses import Poses
from posepick.tracking.bodies import Bodies, compare

_CLEARANCE = 0.15
"""In subject sizes: how much farther off a rival must be than speed and error could explain."""
_OUT_OF_REACH = 3
_LEAST_STEP = 0.02
_VELOCITY_FRAMES = 5
_LONG_ENOUGH = 500
_BLIP_FRAMES = 2
_BLIP_REACH, _BLIP_REACH_FRAMES = 1.5, 10
_MOST_BLIPS = 0.2
_NAMES_HOLD = 0.9


@dataclass(frozen=True)
class Tracklets:
    """In the order of their first poses. Velocities are in pixels a frame, and 0 for a single pose."""

    of_row: np.ndarray
    chain: np.ndarray
    """For each row, the first of those that it is joined to by being each other's nearest, sure or not."""
    head: np.ndarray
    tail: np.ndarray
    length: np.ndarray
    head_velocity: np.ndarray
    tail_velocity: np.ndarray
    blip: np.ndarray
    """Whether it is brief, with nothing near it before or after, in footage where that is rare."""
    step: float
    """How far a subject usually moves in a frame, in its size."""
    names_hold: bool
    """Whether the identities that the poses came with follow the subjects."""


def find_tracklets(poses: Poses, bodies: Bodies) -> Tracklets:
    count = len(poses)
    i, j = pairs_within(poses.frame + 1, poses.frame)
    distance = np.abs(bodies.centre[j] - bodies.centre[i]) / np.maximum(bodies.size[i], bodies.size[j])
    shift, near = np.zeros(len(i), np.complex64), np.flatnonzero(distance < _OUT_OF_REACH)
    distance[near], shift[near] = compare(bodies[i[near]], bodies[j[near]])
    (onward, onward_rival), (back, back_rival) = (_two_least(distance, rows, count) for rows in (i, j))
    step = max(float(np.median(back[np.isfinite(back)])) if len(i) else 0, _LEAST_STEP)
    reach = min(0.5 + 4 * step, _OUT_OF_REACH)

    # Subjects that pass each other at speed may each land nearest to the other's last place.
    speed = np.maximum(np.where(back < reach, back, 0)[i], np.where(onward < reach, onward, 0)[j])
    rival = np.minimum(onward_rival[i], back_rival[j])
    sure = (distance < reach) & (rival > 2 * (distance + speed) + _CLEARANCE)
    nearest = (distance < reach) & (distance == onward[i]) & (distance == back[j])
    chain = first_rows(i[nearest], j[nearest], count)
    i, j, shift = i[sure], j[sure], shift[sure]

    head, of_row, length = np.unique(first_rows(i, j, count), return_inverse=True, return_counts=True)
    order, ends = np.argsort(of_row, kind="stable"), np.cumsum(length) - 1
    travelled = np.zeros(count, complex)
    travelled[j] = shift
    travelled, starts = travelled[order].cumsum(), ends - length + 1
    span = np.minimum(length - 1, _VELOCITY_FRAMES)
    head_velocity = (travelled[starts + span] - travelled[starts]) / span.clip(1)
    tail_velocity = (travelled[ends] - travelled[ends - span]) / span.clip(1)

    tail = order[ends]
    blip = (length <= _BLIP_FRAMES) & (back[head] >= reach) & (onward[tail] >= reach)
    blip &= length[blip].sum() < _MOST_BLIPS * count
    blip[blip] = _is_isolated(poses.frame, bodies, of_row, head[blip])
    held = (poses.track[i] == poses.track[j]) & (poses.track[i] >= 0)
    names_hold = bool(held.sum() > _NAMES_HOLD * len(held))
    return Tracklets(of_row, chain, head, tail, length, head_velocity, tail_velocity, blip, step, names_hold)


def _is_isolated(frame: np.ndarray, bodies: Bodies, of_row: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether no other tracklet comes near each of these rows at about its time."""
    isolated, theirs = np.ones(len(rows), bool), frame[np.isin(of_row, of_row[rows])]
    for apart in range(-_BLIP_REACH_FRAMES, _BLIP_REACH_FRAMES + 1) if len(rows) else ():
        n, j = pairs_within(frame[rows] + apart, frame)
        near = np.abs(bodies.centre[j] - bodies.centre[rows[n]]) < _BLIP_REACH * bodies.size[j]
        isolated[n[near & (of_row[j] != of_row[rows[n]])]] = False
    # Three in a row are more likely one subject in flight.
    busy = np.isin(frame[rows, None] + np.arange(-2, 3), theirs)
    return isolated & ~(busy[:, :-2] & busy[:, 1:-1] & busy[:, 2:]).any(axis=1)


def _two_least(distance: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the least and the next least distance of its pairs."""
    least, second = np.full((2, count), np.inf, distance.dtype)
    np.minimum.at(least, rows, distance)
    is_least = distance == least[rows]
    np.minimum.at(second, rows[~is_least], distance[~is_least])
    return least, np.where(np.bincount(rows[is_least], minlength=count) > 1, least, second)


def best_rows(poses: Poses, bodies: Bodies, most: int) -> np.ndarray:
    """At most so many rows of each frame: those of confident, whole and lasting tracklets."""
    rank = np.arange(len(poses)) - np.searchsorted(poses.frame, poses.frame)
    if rank.max(initial=0) < most:
        return np.arange(len(poses))
    found = find_tracklets(poses, bodies)
    _, chain, length = np.unique(found.chain, return_inverse=True, return_counts=True)
    trust = bodies.weight.mean(axis=1) * np.nan_to_num(poses.score, nan=1).clip(0.01)
    quality = (np.bincount(chain, trust) / length * np.minimum(length, _LONG_ENOUGH) ** 0.25)[chain]
    quality[found.blip[found.of_row]] /= 2

    def surplus() -> np.ndarray:
        is_surplus = np.empty(len(poses), bool)
        is_surplus[np.lexsort((chain, -quality, poses.frame))] = rank >= most
        return is_surplus

    # A reflection must not stand in whenever a subject is missed.
    is_false = (np.bincount(chain, surplus()) > length / 2)[chain]
    quality[is_false] = 0
    return np.flatnonzero(~surplus() & ~is_false)
