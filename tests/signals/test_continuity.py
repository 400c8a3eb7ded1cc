import numpy as np
import pytest

from posepick import formats
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.signals import Recording, score
from posepick.signals.continuity import scenes, tracking_failures

SKELETON = Skeleton(("a", "b", "c"))
BODY = np.array([[0, 0], [100, 100], [50, 50]], float)
GONE = [np.nan, np.nan]


def continuity(poses, frames=None):
    return score([poses].copy, frames, "continuity")


@pytest.mark.parametrize("identities", [[0] * 5 + [1] * 4, None])
def test_a_case_worked_by_hand(identities):
    # The first subject has S = 100 x 100, so θ = 1. The second is largest in frame 4: 200 x 200, θ = 2.
    first = [
        [[0, 0], [100, 100], [50, 50]],
        [[1, 0], [100, 100], [53, 50]],  # a moves by exactly θ, which does not count; c moves: L = 1
        [[1, 0], [100, 100], GONE],  # L = 0, and c is undetected
        [[1, 2], [98, 100], [60, 50]],  # a and b move, and c has nothing to move from: L = 2
        [[1, 2], [98, 100], [60, 50]],  # L = 0
    ]
    second = [
        [[500, 0], [690, 190], GONE],
        [[501.95, 0], [690, 190], [600, 90]],  # under θ, though over 0.01 of this frame's side: L = 0
        # Frame 2 misses all three joints.
        [[500, 0], [690, 190], [600, 90]],
        [[500, 0], [700, 200], [600, 90]],  # L = 1
    ]
    poses = Poses.of(SKELETON, [0, 1, 2, 3, 4, 0, 1, 3, 4], first + second, track=identities)
    scores = continuity(poses)
    moved, undetected = np.array([1, 1, 2, 2 + 1, 1]), np.array([0, 0, 1 + 3, 0, 0])
    assert scores.score.tolist() == (moved + undetected).tolist()
    assert scores.reason(1, SKELETON) == "c moves 3.0 px between this frame and a neighbour"
    assert scores.suspects(1) == [(0, 2)]
    assert "a subject is missing" in scores.reason(2, SKELETON)


def test_an_empty_frame_counts_only_if_the_model_looked_at_it():
    poses = Poses.of(SKELETON, [3, 6, 12, 15], [BODY] * 4)
    assert continuity(poses, np.arange(3, 16, 3)).score.tolist() == [0, 0, 3, 0, 0]
    assert continuity(poses).score.tolist() == [0, 0, 0, 0]


def test_the_gate_drops_swapped_identities():
    frames, bodies = np.arange(6).repeat(2), np.array([BODY, BODY + 80] * 6)
    bodies += 2 * frames[:, None, None]
    assert continuity(Poses.of(SKELETON, frames, bodies, track=[0, 1] * 6)).score[1:5].tolist() == [12] * 4
    swapped = Poses.of(SKELETON, frames, bodies, track=[0, 1] * 3 + [1, 0] * 3)
    assert continuity(swapped).score.tolist() == [6, 6, 0, 0, 6, 6]


def test_broken_identities_are_tracked_afresh():
    poses = Poses.of(SKELETON, [0, 0, 1, 1], [BODY, BODY + 300, BODY + 2, BODY + 302], track=[0, 1, 2, 3])
    assert continuity(poses).score.tolist() == [6, 6]


@pytest.mark.parametrize("name", ["campus", "horse", "hands"])
def test_the_gate_keeps_true_poses(shared, name):
    clips = formats.read(shared / "data" / name / "labels.json").clips
    failed = [tracking_failures(*both) for c in clips for both in scenes(Recording(c.chunks, c.frames, True))]
    assert np.concatenate(failed).mean() < 0.01


def test_a_skeleton_of_one_point_is_scored_too():
    points = np.zeros((5, 1, 2))
    points[2] = 3
    assert continuity(Poses.of(Skeleton(("a",)), range(5), points)).score.tolist() == [0, 1, 2, 1, 0]
