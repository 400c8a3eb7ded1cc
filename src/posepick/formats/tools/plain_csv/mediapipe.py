"""MediaPipe's landmarks, as users' scripts save them: fractions of the picture, a z, and a visibility."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.presets import HAND_21, LAYOUTS
from posepick.core.skeleton import Skeleton, name_key
from posepick.formats.reading.detections import refuse_fractions

Units = Literal["pixels", "fractions"]
BODY = LAYOUTS["mediapipe-33"]
BY_COUNT = {len(BODY): BODY, len(HAND_21): HAND_21}
COUNTS = {21, 33, 42, 75, 468, 478, 501, 543, 553}
"""The numbers of landmarks of a hand, a body and a face, and of the usual sets of these."""
_ENUM = re.compile(r"^(Pose|Hand)Landmark\.")
_OF_BODY = frozenset(map(name_key, BODY.names))
_OF_HAND = re.compile(r"(thumb|finger|pinky)(cmc|mcp|pip|dip|ip|tip)$")
_NUMBERED = re.compile(r"([^0-9]*)([0-9]{1,4})")
_FURTHEST = 10
"""MediaPipe guesses at points beyond the picture, but not this many pictures away."""


def units_of(xy: np.ndarray, names: Sequence[str], *, has_z: bool, is_marked: bool) -> Units | None:
    """What a table's coordinates are in, if they are MediaPipe's.

    `is_marked`: the table has a visibility from 0 to 1, or calls its coordinates normalised.
    """
    given = xy[np.isfinite(xy).all(axis=-1) & (xy != 0).any(axis=-1)]
    if not len(given):
        return "pixels" if has_z else None
    keys = [name_key(_ENUM.sub("", name)) for name in names]
    named = 2 * sum(key in _OF_BODY or bool(_OF_HAND.search(key)) for key in keys) > len(keys)
    # World landmarks have their origin in the middle of the subject, so about half of them are negative.
    in_picture = bool(((given < 0).mean(axis=0) < 0.25).all())
    small = np.abs(given).max() < _FURTHEST and (np.median(given, axis=0) < (1, 1.5)).all()
    telling = is_marked or len(names) in COUNTS
    if in_picture and small and (given % 1).any() and (telling or named):
        return "fractions"
    if has_z and in_picture and given.max() >= _FURTHEST and (is_marked or (telling and named)):
        return "pixels"
    if has_z:
        raise PosepickError(
            "It has z columns, so its points may be in space and not pixels, as MediaPipe's world landmarks "
            "are. Save the landmarks of the picture. If x and y are pixels, remove z, or call it depth."
        )
    refuse_fractions(xy)
    return None


def skeleton_of(found: Skeleton) -> Skeleton:
    """With MediaPipe's lines, and without the prefix that Python gives the names."""
    plain = Skeleton.from_names(_ENUM.sub("", name) for name in found.names)
    at = plain.locate(BODY).tolist()
    return replace(plain, edges=tuple((at[a], at[b]) for a, b in BODY.edges if min(at[a], at[b]) >= 0))


def in_counted_order(skeleton: Skeleton) -> Skeleton | None:
    """Names such as `7` or `landmark_7` by their numbers, if that is all that they differ in."""
    found = [match for name in skeleton.names if (match := _NUMBERED.fullmatch(name))]
    if len(found) < len(skeleton) or len({match[1] for match in found}) > 1:
        return None
    return Skeleton(tuple(match[0] for match in sorted(found, key=lambda match: int(match[2]))))
