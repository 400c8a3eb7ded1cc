"""A pretrained network for numbered videos. Its person walks, and it has the user's joints a little off."""

import numpy as np

from posepick import Poses, Skeleton
from posepick.models.pretrained import PRETRAINED
from posepick.models.pretrained.joints import BODY
from posepick.models.pretrained.network import Reading
from support.videos import number_of

ARMS = Skeleton.from_names(["LShoulder", "RShoulder", "LWrist", "RWrist", "buckle"])
_THEIRS = [
    BODY.skeleton.index(f"{side}_{joint}") for joint in ("shoulder", "wrist") for side in ("left", "right")
]
_SHAPE = np.random.default_rng(0).uniform(-14, 14, (len(BODY.skeleton), 2))


def joints_at(frame):
    """(33, 2) as the network has them, within a 96x64 picture."""
    sway = np.random.default_rng(frame).normal(0, 2, _SHAPE.shape)
    return _SHAPE + sway + (48 + 20 * np.sin(frame / 9), 32 + 6 * np.cos(frame / 7))


def label_at(frame):
    """As the user has them: the wrists 3 pixels lower, and a buckle between the hips."""
    joints = joints_at(frame)
    points = np.vstack([joints[_THEIRS], joints[23:25].mean(axis=0)])
    points[2:4, 1] += 3
    return Poses.of(ARMS, [frame], [points])


class Walking:
    def __init__(self):
        self.searched, self.followed = [], []
        self.poses = lambda frame: [joints_at(frame)]

    def _read(self, image, log):
        log.append(frame := number_of(np.asarray(image)))
        return [Reading(points, np.full(len(points), 0.8), 0.8) for points in self.poses(frame)]

    def find(self, image):
        return self._read(image, self.searched)

    def follow(self, image, before):
        return self._read(image, self.followed)


def use_stand_in_network(monkeypatch, cache):
    monkeypatch.setenv("POSEPICK_CACHE", str(cache))
    monkeypatch.setitem(vars(PRETRAINED["blazepose"]), "finder", network := Walking())
    return network
