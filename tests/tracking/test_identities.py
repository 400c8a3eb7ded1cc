from dataclasses import replace

import numpy as np
import pytest
from support.crowds import BUG, bugs, followers, line, meeting, picture, roaming, shuffled, switches

from posepick.core.errors import UsageError
from posepick.core.poses import Poses
from posepick.tracking import tracks as module
from posepick.tracking.blocks import blocks
from posepick.tracking.census import is_sequence
from posepick.tracking.identities import Guidance
from posepick.tracking.tracks import Tracks


def follow(poses, subjects=None, chunk=10**9, **guidance):
    frames = np.unique(poses.frame)
    parts = [poses.between(start, start + chunk) for start in range(0, frames[-1] + 1, chunk)]
    found = Tracks(lambda: parts, np.arange(frames[-1] + 1), subjects, Guidance(**guidance))
    return found, Poses.concatenate(list(found.named()))


def filmed(truth):
    return lambda frames: ((frame, picture(truth, frame)) for frame in frames)


@pytest.mark.parametrize("speed", [1.5, 4, 11, 23])
def test_alike_subjects_that_cross_head_on_keep_their_identities(speed):
    x = speed * (np.arange(60) - 29.5)
    truth = bugs([x + 100j, -x + 100j], noise=0.3)
    found, tracked = follow(shuffled(truth))
    assert len(found.names) == 2
    assert len(tracked) == len(truth)
    assert switches(truth, tracked) == 0


@pytest.mark.parametrize("seed", range(6))
def test_subjects_that_cross_vanish_and_return(seed):
    paths, rng = roaming(3, 600, seed), np.random.default_rng(seed)
    for start in range(30, 560, 60):
        paths[rng.integers(3), start : start + rng.integers(1, 20)] = np.nan
    truth = bugs(paths, noise=0.5, seed=seed)
    found, tracked = follow(shuffled(truth, seed))
    assert len(found.names) == 3
    assert switches(truth, tracked) == 0


def test_subjects_that_merge_into_one_pose_as_they_pass():
    a, b = line((0, 20, 100), (100, 300, 104)), line((0, 300, 104), (100, 20, 100))
    truth = bugs([a, b], noise=0.4)
    _, tracked = follow(shuffled(bugs([a, np.where(abs(a - b) < 25, np.nan, b)], noise=0.4)))
    assert switches(truth, tracked) == 0


@pytest.mark.parametrize("paths", [meeting(turn_back=True), meeting(turn_back=False)])
def test_looks_tell_what_motion_cannot_and_without_them_it_is_a_doubt(paths):
    truth = bugs(paths, noise=0.3)
    found, tracked = follow(shuffled(truth), pictures=filmed(truth))
    assert switches(truth, tracked) == 0
    found, _ = follow(shuffled(truth))
    assert found.doubts
    assert all(35 <= doubt.frame <= 76 and set(doubt.tracks) == set(found.names) for doubt in found.doubts)


def test_subjects_that_keep_apart_leave_no_doubt_and_need_no_picture():
    truth = bugs([line((0, 20, 50), (99, 300, 50)), line((0, 300, 150), (99, 20, 150))], noise=0.5)
    found, _ = follow(shuffled(truth), pictures=lambda frames: pytest.fail("decoded"))
    assert found.doubts == []


def test_two_that_are_long_away_are_known_again_by_their_looks():
    a = line((0, 40, 50), (60, 100, 50), (261, 40, 180), (320, 100, 180))
    b = line((0, 40, 180), (60, 100, 180), (261, 40, 50), (320, 100, 50))
    a[61:261] = b[61:261] = np.nan
    truth = bugs([a, b], noise=0.3)
    assert switches(truth, follow(shuffled(truth), pictures=filmed(truth))[1]) == 0
    assert switches(truth, follow(shuffled(truth))[1]) == 2


def test_passers_by_each_get_a_track_and_one_who_returns_is_recognised():
    paths = np.full((3, 700), np.nan, complex)
    for who, start, y in ((0, 0, 50), (1, 40, 150), (2, 250, 100), (0, 500, 190)):
        paths[who, start : start + 100] = line((0, 30, y), (99, 290, y))
    truth = bugs(paths, noise=0.3)
    found, tracked = follow(shuffled(truth), pictures=filmed(truth))
    assert found.come_and_go
    assert followers(truth, tracked) == {"a": ["subject_1"], "b": ["subject_2"], "c": ["subject_3"]}
    assert len(follow(shuffled(truth))[0].names) == 4
    assert len(follow(shuffled(truth), subjects=2)[0].names) == 2


def test_a_visitor_who_stays_a_tenth_of_the_time_is_not_taken_for_false():
    paths = np.array([line((0, 40, 50), (599, 280, 50)), line((0, 40, 180), (599, 280, 180))])
    paths[1, 60:] = np.nan
    found, tracked = follow(shuffled(truth := bugs(paths)))
    assert (len(found.names), len(tracked)) == (2, len(truth))


@pytest.mark.parametrize("subjects", [None, 2])
def test_false_poses_get_no_track(subjects):
    paths, rng = roaming(2, 400, 1), np.random.default_rng(0)
    paths[0, 200:230] = np.nan
    false = np.where(rng.random(400) < 0.1, rng.uniform(900, 5000, 400) + 900j, np.nan)
    found, tracked = follow(shuffled(bugs([*paths, false], noise=0.3)), subjects)
    assert len(found.names) == 2
    assert tracked.xy.max() < 400
    assert found.left_out == np.isfinite(false).sum()
    assert len(Poses.concatenate(list(found.named(keep_all=True)))) == len(tracked) + found.left_out


def test_with_a_number_of_subjects_a_lasting_reflection_is_left_out():
    path = roaming(1, 300, 2)[0]
    path[100:110] = np.nan
    poses = bugs([path, np.full(300, 600 + 600j)])
    poses = replace(poses, confidence=np.where(poses.track[:, None] == 1, 0.5, poses.confidence))
    found, tracked = follow(shuffled(poses), subjects=1)
    assert (len(found.names), len(tracked)) == (1, 290)


def test_the_result_does_not_depend_on_the_chunks_and_holds_across_blocks(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_POINTS", 1000)
    truth = bugs(roaming(3, 700, 3), noise=0.5)
    (whole, first), (cut, second) = (follow(shuffled(truth), chunk=chunk) for chunk in (1000, 37))
    assert switches(truth, first) == 0
    np.testing.assert_array_equal(first.points, second.points)
    for ours, theirs in zip(whole.smoothed(), cut.smoothed(), strict=True):
        np.testing.assert_array_equal(ours.points, theirs.points)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_give_each_pose_once_with_its_margins(seed):
    rng = np.random.default_rng(seed)
    frames = np.sort(rng.integers(0, 300, rng.integers(1, 60)))
    poses = Poses.of(BUG, frames, np.zeros((len(frames), 4, 2)))
    cuts, length, margin = [0, *np.sort(rng.integers(0, 300, 5)), 300], rng.integers(1, 40), rng.integers(9)
    own = []
    for span, block in blocks(map(poses.between, cuts, cuts[1:]), length, margin):
        assert block.frame.tolist() == poses.between(span.start - margin, span.stop + margin).frame.tolist()
        own += block.between(span.start, span.stop).frame.tolist()
    assert own == frames.tolist()


@pytest.mark.parametrize("paths", [meeting(turn_back=True), meeting(turn_back=False)])
def test_labelled_identities_are_obeyed_and_name_the_tracks(paths):
    truth = bugs(paths, noise=0.3)
    found, tracked = follow(shuffled(truth), labels=truth.in_frames([5, 105]))
    assert followers(truth, tracked) == {"a": ["a"], "b": ["b"]}
    assert not found.labels_ignored


def test_one_labelled_frame_names_the_tracks_from_their_start():
    truth = bugs(roaming(3, 200, 4), noise=0.3)
    assert followers(truth, follow(shuffled(truth), labels=truth.at(150))[1]) == {n: [n] for n in "abc"}


def test_labels_whose_identities_are_dealt_at_random_are_not_obeyed():
    truth = bugs([line((0, 20, 50), (299, 300, 50)), line((0, 300, 150), (299, 20, 150))], noise=0.3)
    labels = truth.in_frames(range(0, 300, 20))
    labels = replace(labels, track=np.where(labels.frame % 60 == 0, 1 - labels.track, labels.track))
    found, tracked = follow(shuffled(truth), labels=labels)
    assert found.labels_ignored
    assert switches(truth, tracked) == 0
    assert switches(truth, follow(shuffled(truth), mends=labels)[1]) > 10


def test_given_names_are_kept_and_a_switch_in_them_is_mended():
    truth = bugs(roaming(2, 300, 5), noise=0.3)
    given = replace(truth, track=np.where(truth.frame >= 220, 1 - truth.track, truth.track))
    assert followers(truth, follow(given)[1]) == {"a": ["a"], "b": ["b"]}


def test_classes_are_tracked_apart_and_a_stride_counts_as_one_frame():
    truth = bugs([*roaming(2, 200, 6), np.full(200, 160 + 120j)], noise=0.3)
    truth = replace(truth, category=np.where(truth.track == 2, 0, -1), category_names=("feeder",))
    strided = shuffled(truth).with_frames(truth.frame * 5 + 4)
    found = Tracks(lambda: [strided], np.arange(200) * 5 + 4, subjects=2)
    tracked = Poses.concatenate(list(found.smoothed()))
    assert tracked.frame.tolist() == strided.frame.tolist()
    assert len(found.names) == 3
    assert set(tracked.track[tracked.category == 0]) == {2}
    assert switches(truth, tracked.with_frames(tracked.frame // 5)) == 0


def test_no_poses_give_no_tracks_and_no_subjects_is_refused():
    found = Tracks(lambda: [Poses.empty(BUG)], np.arange(9))
    assert (found.names, [len(poses) for poses in found.smoothed()]) == ((), [0])
    with pytest.raises(UsageError, match="--subjects must be 1 to"):
        Tracks(lambda: [Poses.empty(BUG)], np.arange(9), subjects=0)


@pytest.mark.parametrize("said_to_be_video", [False, True])
def test_unrelated_stills_are_told_from_a_sequence(said_to_be_video):
    poses = bugs(roaming(2, 120, 7), noise=1)
    assert is_sequence(poses, said_to_be_video)
    assert is_sequence(bugs(np.full((1, 50), 100 + 100j), noise=0.3), said_to_be_video)
    assert not is_sequence(
        poses.with_frames(np.random.default_rng(0).permutation(120)[poses.frame]), said_to_be_video
    )


@pytest.mark.parametrize("subjects", [None, 1])
def test_a_brief_and_more_confident_ghost_does_not_take_the_subjects_place(subjects):
    ghost = np.where(np.abs(np.arange(300) - 150) < 10, 600 + 600j, np.nan)
    poses = bugs([roaming(1, 300, 2)[0], ghost], noise=0.3)
    poses = replace(poses, confidence=np.where(poses.track[:, None] == 1, 1, 0.8).repeat(4, 1))
    _, tracked = follow(shuffled(poses), subjects)
    assert (len(tracked), tracked.xy.max() < 400) == (300, True)


def taking_turns():
    paths = np.tile(line((0, 40, 50), (299, 280, 50)), (2, 1))
    paths[0, 100:] = paths[1, :200] = np.nan
    return bugs(paths, noise=0.3)


def test_subjects_with_names_of_their_own_stay_apart_and_a_trackers_numbers_are_joined():
    truth = taking_turns()
    assert followers(truth, follow(truth)[1]) == {"a": ["a"], "b": ["b"]}
    assert len(follow(replace(truth, track_names=("track_0", "track_7")))[0].names) == 1


def test_labels_part_two_subjects_at_the_absence_between_them():
    truth = taking_turns()
    _, tracked = follow(shuffled(truth), labels=truth.in_frames([20, 280]))
    assert followers(truth, tracked) == {"a": ["a"], "b": ["b"]}


def test_a_brief_visitor_who_was_labelled_is_kept():
    visitor = np.where(np.abs(np.arange(300) - 150) < 10, 600 + 600j, np.nan)
    truth = bugs([roaming(1, 300, 2)[0], visitor], noise=0.3)
    assert followers(truth, follow(shuffled(truth), labels=truth.at(150))[1]) == {"a": ["a"], "b": ["b"]}
