"""Well-known skeletons, and a user's own from a file."""

import json
import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from posepick.core import plain_yaml
from posepick.core.errors import PosepickError, UsageError
from posepick.core.skeleton import Skeleton

_SIDES = ("left", "right")
_LIMBS = {
    f"{side}_{limb}": [f"{side}_{joint}" for joint in joints]
    for limb, joints in {"arm": ("shoulder", "elbow", "wrist"), "leg": ("hip", "knee", "ankle")}.items()
    for side in _SIDES
}
_FINGERS = {
    finger: [f"{finger}_{joint}" for joint in (1, 2, 3, 4)]
    for finger in ("thumb", "index", "middle", "ring", "little")
}
_LEGS = [*reversed(_LIMBS["right_leg"]), *_LIMBS["left_leg"]]
_ARMS = [*reversed(_LIMBS["right_arm"]), *_LIMBS["left_arm"]]
_TORSO = ["left_shoulder", "right_shoulder", "left_hip", "right_hip"]
_TORSO_OUTLINE = "left_shoulder right_shoulder right_hip left_hip left_shoulder"


def _body(names: list[str], chains: list[str], head: list[str], torso: list[str]) -> Skeleton:
    edges = [edge for chain in (*map(str.split, chains), *_LIMBS.values()) for edge in pairwise(chain)]
    return Skeleton.from_names(names, edges, parts={"head": head, "torso": torso, **_LIMBS})


_COCO_NAMES = ["nose"] + [
    f"{side}_{joint}"
    for joint in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in _SIDES
]
COCO_17 = _body(
    _COCO_NAMES,
    [
        "left_shoulder left_ear left_eye nose right_eye right_ear right_shoulder",
        "left_eye right_eye",
        _TORSO_OUTLINE,
    ],
    head=_COCO_NAMES[:5],
    torso=_TORSO,
)
MPII_16 = _body(
    [*_LEGS, "pelvis", "thorax", "upper_neck", "head_top", *_ARMS],
    ["pelvis thorax upper_neck head_top", "left_hip pelvis right_hip", "left_shoulder thorax right_shoulder"],
    head=["thorax", "upper_neck", "head_top"],
    torso=["pelvis", "thorax"],
)
LSP_14 = _body(
    [*_LEGS, *_ARMS, "neck", "head_top"],
    ["neck head_top", "left_hip left_shoulder neck right_shoulder right_hip"],
    head=["neck", "head_top"],
    torso=["neck", *_TORSO],
)
HAND_21 = Skeleton.from_names(
    ["wrist", *(joint for joints in _FINGERS.values() for joint in joints)],
    [edge for joints in _FINGERS.values() for edge in pairwise(["wrist", *joints])],
    parts={**_FINGERS, "palm": ["wrist", *(joints[0] for joints in _FINGERS.values())]},
)
PRESETS = {"coco-17": COCO_17, "mpii-16": MPII_16, "lsp-14": LSP_14, "hand-21": HAND_21}
"""The skeletons offered for labelling."""

_FACE_MIRROR = {
    **{i: 16 - i for i in range(8)},
    **{i: 43 - i for i in range(17, 22)},
    **{31: 35, 32: 34, 36: 45, 37: 44, 38: 43, 39: 42, 40: 47, 41: 46},
    **{48: 54, 49: 53, 50: 52, 59: 55, 58: 56, 60: 64, 61: 63, 67: 65, 68: 69},
}
"""From the subject's right to its left, in the usual 68 points of a face and OpenPose's two pupils."""


def with_face_and_hands(body: Skeleton, face: int, hands: bool) -> Skeleton:
    """`body`, then `face` points named as MMPose names them, then the left hand and the right."""
    spec = body.to_dict()
    spec["names"] += [f"face_{i}" for i in range(face)]
    spec["pairs"] += [(f"face_{a}", f"face_{b}") for b, a in _FACE_MIRROR.items() if a < face and face >= 68]
    fingers = ("thumb", "forefinger", "middle_finger", "ring_finger", "pinky_finger")
    hand = ["hand_root", *(f"{finger}{joint}" for finger in fingers for joint in (1, 2, 3, 4))]
    if hands:
        spec["names"] += [f"{side}_{name}" for side in _SIDES for name in hand]
        spec["pairs"] += [(f"left_{name}", f"right_{name}") for name in hand]
        spec["edges"] += [(f"{s}_{hand[a]}", f"{s}_{hand[b]}") for s in _SIDES for a, b in HAND_21.edges]
    return Skeleton.from_names(**spec)


def _person(names: list[str], *chains: str) -> Skeleton:
    """A body whose edges are those of `chains`, the limbs, the face and the feet that it has points for."""
    for side in _SIDES:
        usual = f"nose {side}_eye {side}_ear", f"{side}_heel {side}_ankle {side}_big_toe {side}_small_toe"
        chains += tuple(chain for chain in usual if set(chain.split()) <= set(names))
    head = [name for name in names if name.endswith(("nose", "eye", "ear", "head", "neck"))]
    return _body(names, list(chains), head, _TORSO)


_FEET = [f"{side}_{point}" for side in _SIDES for point in ("big_toe", "small_toe", "heel")]
_OPENPOSE_ARMS = [*_LIMBS["right_arm"], *_LIMBS["left_arm"]]
_OPENPOSE_LEGS = [*_LIMBS["right_leg"], *_LIMBS["left_leg"]]
_OPENPOSE_FACE = ["right_eye", "left_eye", "right_ear", "left_ear"]
_SHOULDERS = "left_shoulder neck right_shoulder"
_MEDIAPIPE_JOINTS = (
    *("shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
    *("hip", "knee", "ankle", "heel", "foot_index"),
)
HALPE_26 = _person(
    [*_COCO_NAMES, "head", "neck", "hip", *(_FEET[i] for i in (0, 3, 1, 4, 2, 5))],
    *("head neck hip", _SHOULDERS, "left_hip hip right_hip"),
)
LAYOUTS = PRESETS | {
    "openpose-25": _person(
        ["nose", "neck", *_OPENPOSE_ARMS, "mid_hip", *_OPENPOSE_LEGS, *_OPENPOSE_FACE, *_FEET],
        *("nose neck mid_hip", _SHOULDERS, "left_hip mid_hip right_hip"),
    ),
    "openpose-18": _person(
        ["nose", "neck", *_OPENPOSE_ARMS, *_OPENPOSE_LEGS, *_OPENPOSE_FACE],
        *("nose neck", _SHOULDERS, "left_hip neck right_hip"),
    ),
    "openpose-15": _person(
        ["head", "neck", *_OPENPOSE_ARMS, *_OPENPOSE_LEGS, "chest"],
        *("head neck chest", _SHOULDERS, "left_hip chest right_hip"),
    ),
    "mediapipe-33": _person(
        [
            "nose",
            *(f"{side}_eye{part}" for side in _SIDES for part in ("_inner", "", "_outer")),
            *("left_ear", "right_ear", "mouth_left", "mouth_right"),
            *(f"{side}_{joint}" for joint in _MEDIAPIPE_JOINTS for side in _SIDES),
        ],
        *(_TORSO_OUTLINE, "mouth_left mouth_right"),
        *(f"{s}_thumb {s}_wrist {s}_index {s}_pinky {s}_wrist" for s in _SIDES),
        *(f"{s}_ankle {s}_heel {s}_foot_index {s}_ankle" for s in _SIDES),
    ),
    "halpe-26": HALPE_26,
    "halpe-136": with_face_and_hands(HALPE_26, 68, True),
    "wholebody-133": with_face_and_hands(_person([*_COCO_NAMES, *_FEET], _TORSO_OUTLINE), 68, True),
}
"""The presets, and the orders in which well-known models write their keypoints."""
Keypoints = str | Path | Sequence[str] | Skeleton


def given_skeleton(keypoints: Keypoints) -> Skeleton:
    """A preset, a skeleton file, or names: as a list, or in one text with commas between them."""
    if isinstance(keypoints, Skeleton):
        return keypoints
    if isinstance(keypoints, str | Path):
        if "," not in str(keypoints) or os.path.isfile(keypoints):  # noqa: PTH113 (a list may be too long a path)
            return load_skeleton(keypoints)
        keypoints = [name.strip() for name in str(keypoints).strip().removesuffix(",").split(",")]
    try:
        return Skeleton.from_names(keypoints)
    except PosepickError as error:
        raise UsageError(f"--keypoints: {error}") from error


def load_skeleton(name: str | Path) -> Skeleton:
    """A preset by its name, or a YAML or JSON file with the arguments of `Skeleton.from_names`."""
    if preset := LAYOUTS.get(str(name).lower()):
        return preset
    path = Path(name)
    if not path.is_file():
        raise UsageError(f"{name} is neither a skeleton file nor a preset ({', '.join(LAYOUTS)}).")
    try:
        # Scalars stay text, so that keypoints named 1 or "no" keep their names.
        if path.suffix.lower() == ".json":
            spec = json.loads(plain_yaml.read_text(path).encode(), parse_int=str)
        else:
            spec = plain_yaml.load(plain_yaml.read_text(path))
        spec = {"names": spec} if isinstance(spec, list) else dict(spec)
        sigmas = spec.pop("sigmas", None)
        if not isinstance(sigmas, list) and sigmas not in (None, "", "null", "~"):
            raise TypeError("`sigmas` is not a list")
        if not isinstance(spec["names"], list):
            raise TypeError("`names` is not a list")
        return Skeleton.from_names(**spec, sigmas=map(float, sigmas) if isinstance(sigmas, list) else None)
    except (PosepickError, RecursionError, TypeError, ValueError, KeyError, AttributeError) as error:
        raise PosepickError(
            f"{path} is not a skeleton: {error}\n"
            "Give a list `names`, and optionally `edges` and `pairs` (lists of two names), "
            "`parts` and `sigmas`."
        ) from error
