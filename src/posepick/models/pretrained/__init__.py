"""Pose networks that others have trained, for people and for hands. Nothing is loaded until it is used."""

from posepick.core.skeleton import Skeleton
from posepick.models.pretrained import hands, people
from posepick.models.pretrained.teacher import PretrainedTeacher

PRETRAINED = {each.name: PretrainedTeacher(each) for each in (people.BLAZEPOSE, hands.HAND_LANDMARKER)}


def fitting(skeleton: Skeleton) -> PretrainedTeacher | None:
    """The one that the keypoints' names speak for, if any."""
    fit = [teacher for teacher in PRETRAINED.values() if teacher.network.joints.fit(skeleton)]
    return max(fit, key=lambda teacher: teacher.joint_map(skeleton).any(axis=1).sum(), default=None)
