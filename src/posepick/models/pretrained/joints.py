"""The joints that the pretrained networks know, under the names that users give them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from posepick.core.presets import HAND_21, LAYOUTS
from posepick.core.skeleton import Skeleton, name_key

Mixture = Mapping[str, float]
"""A joint as a sum of the network's own, with weights that add up to 1."""
_ANIMAL = re.compile(
    "(?<!pony)tail(?!bone)|paw|snout|muzzle|hoof|fetlock|wither|(?<![aos])wing|beak|antenna|whisker"
)


@dataclass(frozen=True)
class Joints:
    skeleton: Skeleton
    """The network's own."""
    spellings: Mapping[str, Mixture]
    """By a name's key."""
    telling: frozenset[str]
    """Own joints that speak for this kind of subject, unlike a nose or an ear."""

    def map_to(self, skeleton: Skeleton) -> np.ndarray:
        """(K, J) each of the skeleton's keypoints as a mixture. The row of an unknown one is 0."""
        weights = np.zeros((len(skeleton), len(self.skeleton)))
        for row, name in zip(weights, skeleton.names, strict=True):
            for joint, weight in self.spellings.get(_key(name), {}).items():
                row[self.skeleton.index(joint)] = weight
        return weights

    def fit(self, skeleton: Skeleton) -> bool:
        """Whether the names are those of this kind of subject: all of them, or two telling ones."""
        if any(_ANIMAL.search(_key(name)) for name in skeleton.names):
            return False
        weights = self.map_to(skeleton)
        known = weights.any(axis=1)
        telling = (weights[:, [self.skeleton.index(name) for name in self.telling]] == 1).any(axis=1)
        # A nose and two ears, and nothing else, are likelier a mouse's.
        whole = known.all() and (telling.any() or any("eye" in _key(name) for name in skeleton.names))
        return bool(whole or (telling.sum() >= 2 and known.sum() >= min(len(skeleton) / 2, 8)))


def _key(name: str) -> str:
    return re.sub(r"\W", "", name_key(name))


def _both(joint: str, weight: float = 1) -> dict[str, float]:
    return {f"left_{joint}": weight / 2, f"right_{joint}": weight / 2}


_SIDED = {
    "eye": "eye",
    "eye_inner": "eyeinner innereye",
    "eye_outer": "eyeouter outereye",
    "ear": "ear",
    "shoulder": "shoulder sho shldr",
    "elbow": "elbow elb",
    "wrist": "wrist wri",
    "pinky": "pinky",
    "index": "index",
    "thumb": "thumb",
    "hip": "hip",
    "knee": "knee kne",
    "ankle": "ankle ank",
    "heel": "heel",
    "foot_index": "footindex bigtoe toe toes",
}
_MIDLINE: dict[str, Mixture] = {
    "nose": {"nose": 1},
    "mouth": {"mouth_left": 0.5, "mouth_right": 0.5},
    "head": _both("ear"),
    "headtop tophead topofhead crown vertex": _both("ear", 1.55) | _both("shoulder", -0.55),
    "forehead": _both("eye", 1.25) | _both("shoulder", -0.25),
    "chin": _both("shoulder", 0.35) | {"mouth_left": 0.325, "mouth_right": 0.325},
    "upperneck headbottom": _both("shoulder", 0.5) | _both("ear", 0.5),
    "neck": _both("shoulder", 0.65) | _both("ear", 0.35),
    "thorax shouldercenter midshoulder": _both("shoulder"),
    "chest": _both("shoulder", 0.7) | _both("hip", 0.3),
    "spine torso": _both("shoulder", 0.4) | _both("hip", 0.6),
    "belly navel": _both("shoulder", 0.2) | _both("hip", 0.8),
    "pelvis pelv hip hips midhip hipcenter root": _both("hip"),
}


def _body_spellings() -> dict[str, Mixture]:
    spellings = {name: mixture for names, mixture in _MIDLINE.items() for name in names.split()}
    for side in ("left", "right"):
        joints = {f"{side}_{joint}": names for joint, names in _SIDED.items()} | {f"mouth_{side}": "mouth"}
        for joint, names in joints.items():
            for name in names.split():
                for mark in (side, side[0]):
                    spellings[mark + name] = spellings[name + mark] = {joint: 1}
    return spellings


_FINGERS = {
    "thumb": "thumb",
    "index": "index indexfinger forefinger pointer",
    "middle": "middle middlefinger",
    "ring": "ring ringfinger",
    "little": "little littlefinger pinky pinkyfinger pinkie",
}


def _hand_spellings() -> dict[str, Mixture]:
    """A finger's joints count from 1 at its base to 4 at its tip."""
    spellings: dict[str, Mixture] = {name: {"wrist": 1} for name in ("wrist", "handroot")}
    for finger, names in _FINGERS.items():
        joints = ("cmc", "mcp", "ip", "tip") if finger == "thumb" else ("mcp", "pip", "dip", "tip")
        for number, joint in enumerate(joints, 1):
            for name in names.split():
                for spelling in (f"{name}{number}", name + joint, joint + name):
                    spellings[spelling] = {f"{finger}_{number}": 1}
    return spellings


BODY = Joints(
    LAYOUTS["mediapipe-33"],
    _body_spellings(),
    frozenset(
        name for joint in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle") for name in _both(joint)
    ),
)
HAND = Joints(HAND_21, _hand_spellings(), frozenset(HAND_21.names[1:]))
