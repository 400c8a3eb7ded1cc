"""Well-known skeletons, and a user's own from a file."""

import json
from itertools import pairwise
from pathlib import Path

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
        "left_shoulder right_shoulder right_hip left_hip left_shoulder",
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


def load_skeleton(name: str | Path) -> Skeleton:
    """A preset by its name, or a YAML or JSON file with the arguments of `Skeleton.from_names`."""
    if preset := PRESETS.get(str(name).lower()):
        return preset
    path = Path(name)
    if not path.is_file():
        raise UsageError(f"{name} is neither a skeleton file nor a preset ({', '.join(PRESETS)}).")
    import yaml

    try:
        # Scalars stay text, so that keypoints named 1 or "no" keep their names.
        if path.suffix.lower() == ".json":
            spec = json.loads(path.read_bytes(), parse_int=str)
        else:
            spec = yaml.load(path.read_bytes(), yaml.BaseLoader)
        spec = {"names": spec} if isinstance(spec, list) else dict(spec)
        sigmas = spec.pop("sigmas", None)
        if not isinstance(sigmas, list) and sigmas not in (None, "", "null", "~"):
            raise TypeError("`sigmas` is not a list")
        if not isinstance(spec["names"], list):
            raise TypeError("`names` is not a list")
        return Skeleton.from_names(**spec, sigmas=map(float, sigmas) if isinstance(sigmas, list) else None)
    except (PosepickError, yaml.YAMLError, TypeError, ValueError, KeyError, AttributeError) as error:
        raise PosepickError(
            f"{path} is not a skeleton: {error}\n"
            "Give a list `names`, and optionally `edges` and `pairs` (lists of two names), "
            "`parts` and `sigmas`."
        ) from error
