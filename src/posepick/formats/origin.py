"""Our origin is the centre of the top-left pixel. That of CVAT, Label Studio and YOLO is its outer corner."""

from posepick.core.poses import Poses

HALF_PIXEL = 0.5


def from_corner(poses: Poses) -> Poses:
    return poses.shifted(-HALF_PIXEL, -HALF_PIXEL)


def to_corner(poses: Poses) -> Poses:
    return poses.shifted(HALF_PIXEL, HALF_PIXEL)
