"""Version 0.1.0 took a picture's corner for our origin, in the files that it read and in those that it wrote.

Read as they should be, those files give each point half a pixel up and left of where the project has it.
"""

from dataclasses import replace

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.poses import Poses
from posepick.formats.declarations import Holds
from posepick.formats.model import Clip
from posepick.formats.origin import from_corner
from posepick.loop.matching.match_images import Place
from posepick.loop.matching.picture_checks import known_poses
from posepick.project import Project


def as_known(project: Project, holds: Holds, clip: Clip, poses: Poses, places: dict[int, Place]) -> Poses:
    """`poses`, with each point and box that differs only so from the frame's label or pre-label put back."""
    points, boxes = poses.points.copy(), poses.box.copy()
    for row, place in places.items():
        if not holds.corner_origin and not clip.tags.get(row, {}).get("from_corner"):
            continue
        if (frame := project.frames.find(place.source, place.frame)) is None:
            continue
        known = known_poses(project, frame)
        if frame.audit:
            known += project.runs.all_predictions(frame)
        if not known:
            continue
        ours = Poses.concatenate(known)
        versions = [(ours, from_corner(ours))]
        if holds.clipped:
            versions.append((holds.held(ours, frame.size), holds.held(from_corner(ours), frame.size)))
        for i in np.flatnonzero(poses.frame == row):
            for right, former in versions:
                _put_back(points[i, :, :2], right.xy, former.xy)
                _put_back(boxes[i, None], right.box[:, None], former.box[:, None])
    return replace(poses, points=points, box=boxes)


def _put_back(back: np.ndarray, right: np.ndarray, former: np.ndarray) -> None:
    """`back` is (K, D), and is changed in place. The others are (N, K, D)."""
    if not len(right):
        return
    is_right, is_former = ((np.abs(back - each) <= UNMOVED).all(axis=2) for each in (right, former))
    for k in np.flatnonzero(is_former.any(axis=0) & ~is_right.any(axis=0)):
        back[k] = right[is_former[:, k].argmax(), k]
