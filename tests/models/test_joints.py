import numpy as np
import pytest

from posepick.core.presets import HAND_21, LAYOUTS
from posepick.core.skeleton import Skeleton
from posepick.models.pretrained import fitting
from posepick.models.pretrained.joints import BODY, HAND


@pytest.mark.parametrize(
    ("joints", "joint", "spellings"),
    [
        (BODY, "left_shoulder", "LShoulder l_sho shoulderL Shoulder.Left left-shoulder lsho LEFT_SHOULDER"),
        (BODY, "right_ankle", "rank r_ankle RAnkle ankle_R rightAnkle"),
        (BODY, "left_foot_index", "LBigToe left_big_toe left_foot_index"),
        (HAND, "index_4", "INDEX_FINGER_TIP forefinger4 index_tip Index4"),
        (HAND, "thumb_1", "THUMB_CMC thumb1"),
        (HAND, "little_2", "PINKY_PIP pinky_finger2"),
    ],
)
def test_a_joint_is_known_as_users_spell_it(joints, joint, spellings):
    weights = joints.map_to(Skeleton(tuple(spellings.split())))
    assert (weights == np.eye(len(joints.skeleton))[joints.skeleton.index(joint)]).all()


@pytest.mark.parametrize("layout", sorted(LAYOUTS))
def test_each_known_layout_gets_its_network_and_its_body_is_placed_whole(layout):
    skeleton = LAYOUTS[layout]
    teacher = fitting(skeleton)
    assert teacher.name == ("hand-landmarker" if skeleton is HAND_21 else "blazepose")
    body = [not name.endswith("small_toe") for name in skeleton.names[:23]]
    assert np.allclose(teacher.joint_map(skeleton).sum(axis=1)[:23], body)


def test_a_mirror_image_swaps_the_same_joints_on_both_sides_of_the_map():
    skeleton = LAYOUTS["halpe-26"]
    weights = BODY.map_to(skeleton)
    assert (weights[skeleton.flip_index] == weights[:, BODY.skeleton.flip_index]).all()


@pytest.mark.parametrize(
    ("names", "network"),
    [
        ("left_wrist right_wrist", "blazepose"),
        ("rhip rknee rankle marker_7", "blazepose"),
        ("lwri rwri ponytail swing_club", "blazepose"),
        ("wrist thumb_tip index_tip", "hand-landmarker"),
        ("nose left_eye right_eye", "blazepose"),
        ("nose left_ear right_ear", None),
        ("nose left_ear right_ear left_hip right_hip tail_base", None),
        ("Nose Eye Nearknee Shoulder Elbow Hip Stifle", None),
        ("a b c", None),
    ],
)
def test_part_of_a_body_or_hand_fits_and_an_animal_does_not(names, network):
    teacher = fitting(Skeleton(tuple(names.split())))
    assert (teacher and teacher.name) == network
