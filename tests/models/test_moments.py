"""Labels of one moment must not vouch for each other. The poses are generated."""

import numpy as np
import pytest

from posepick import Poses, Skeleton
from posepick.models import Example, Picture, Place
from posepick.models.teaching.judgement import Judgement
from posepick.models.teaching.moments import moments_of

SKELETON = Skeleton.from_names(list("abcdef"))


def example(source, frame, points):
    picture = Picture(f"{source}:{frame}", None, place=Place(source, frame, False))
    return Example(picture, Poses.of(SKELETON, [0] * len(points), points), True)


def walk(source, frames, seed=0):
    pose = np.random.default_rng(seed).uniform(0, 100, (1, 6, 2)) + 300 * seed
    return [example(source, frame, pose + frame) for frame in frames]


def test_neighbours_in_one_video_are_one_moment_in_any_order():
    examples = [*walk("a", (12, 500, 10)), *walk("b", (13, 14), seed=1), *walk("a", (11, 200))]
    assert moments_of(examples).tolist() == [0, 1, 0, 2, 2, 0, 3]


@pytest.mark.parametrize(("step", "moments"), [(1, 2), (5, 7), (15, 80)])
def test_a_long_run_of_labels_is_several_moments(step, moments):
    assert moments_of(walk("a", range(0, 80 * step, step))).max() + 1 == moments


def test_unrelated_pictures_of_a_folder_stay_apart():
    rng = np.random.default_rng(0)
    stills = [example("folder", n, rng.uniform(0, 100, (1, 6, 2))) for n in range(40)]
    assert moments_of(stills).max() >= 37


@pytest.mark.parametrize("count", [1, 3])
def test_frames_with_no_subject_stay_apart(count):
    empty = [example("a", n, np.zeros((0, 6, 2))) for n in range(count)]
    assert moments_of(empty).tolist() == list(range(count))


class ByHeart:
    """A student that is exact in the videos that it has learnt from, and far off in any other."""

    def __init__(self, miss=20):
        self.miss = miss

    def trial(self, examples, kept, seed):
        self.labels = {each.picture.key: each.poses for each in examples}
        self.seen = {each.picture.place.source for each, learnt in zip(examples, kept, strict=True) if learnt}
        return self

    def predict(self, pictures, cache=True):
        xy = [
            self.labels[each.key].xy[0] + self.miss * (each.place.source not in self.seen)
            for each in pictures
        ]
        return Poses.of(SKELETON, range(len(xy)), xy, confidence=np.ones((len(xy), 6)))


@pytest.mark.parametrize(("clips", "step", "most"), [(2, 1, 0.02), (12, 1, 0.5), (4, 100, 0.5)])
def test_a_student_gains_no_weight_by_knowing_a_held_out_frames_video(clips, step, most):
    examples = [each for clip in range(clips) for each in walk(str(clip), range(0, 6 * step, step), clip)]
    points = np.concatenate([each.poses.xy for each in examples])
    taught = points + np.random.default_rng(0).normal(0, 3, points.shape)
    poses = Poses.of(SKELETON, range(len(taught)), taught, confidence=np.ones((len(taught), 6)))
    assert Judgement.of(examples, poses, np.eye(6)).weight(ByHeart(), examples, 0) < most


class Noting(ByHeart):
    def trial(self, examples, kept, seed):
        self.learnt = [each.picture.place for each, learnt in zip(examples, kept, strict=True) if learnt]
        return super().trial(examples, kept, seed)

    def predict(self, pictures, cache=True):
        self.asked = [each.place for each in pictures]
        return super().predict(pictures)


@pytest.mark.parametrize("videos", [1, 12])
def test_labels_too_old_to_be_judged_do_not_give_held_out_frames_away(videos):
    clips = [walk(str(clip % videos), range(100 * clip, 100 * clip + 6), clip) for clip in range(12)]
    examples, judged = [each for clip in clips for each in clip], [clip[-1] for clip in clips]
    points = np.concatenate([each.poses.xy for each in judged])
    poses = Poses.of(SKELETON, range(12), points + 1, confidence=np.ones((12, 6)))
    student = Noting()
    Judgement.of(judged, poses, np.eye(6)).weight(student, examples, 0)
    asked, learnt = ({place.frame // 100 for place in places} for places in (student.asked, student.learnt))
    assert len(asked) == 4
    assert not asked & learnt
    assert len(student.learnt) == 8 * 6


@pytest.mark.parametrize(("miss", "most"), [(4, 0.5), (0.9, 4)])
def test_a_teachers_gross_errors_give_a_student_no_more_weight_than_the_usual_point_does(miss, most):
    examples = [each for clip in range(24) for each in walk(str(clip), [0], clip)]
    rng = np.random.default_rng(0)
    is_gross = np.arange(24)[:, None] // 3 % 3 == np.arange(6) % 3
    misses = np.where(is_gross, 20, 1)[..., None] * rng.choice([-1, 1], (24, 6, 2))
    taught = np.concatenate([each.poses.xy for each in examples]) + misses
    poses = Poses.of(SKELETON, range(24), taught, confidence=np.ones((24, 6)))
    assert Judgement.of(examples, poses, np.eye(6)).weight(ByHeart(miss), examples, 0) < most


class ByPose(ByHeart):
    """A student that is exact on the poses that it has learnt, and far off on any other."""

    def trial(self, examples, kept, seed):
        self.known = [each.poses.xy[0] for each, learnt in zip(examples, kept, strict=True) if learnt]
        return super().trial(examples, kept, seed)

    def predict(self, pictures, cache=True):
        true = [self.labels[each.key].xy[0] for each in pictures]
        xy = [pose + self.miss * (np.abs(self.known - pose).max(axis=(1, 2)).min() > 1) for pose in true]
        return Poses.of(SKELETON, range(len(xy)), xy, confidence=np.ones((len(xy), 6)))


@pytest.mark.parametrize(("resting", "trusted"), [(18, False), (30, True)])
def test_a_resting_subject_vouches_for_a_student_only_if_it_hardly_ever_moves(resting, trusted):
    pose = np.random.default_rng(0).uniform(0, 100, (1, 6, 2))
    examples = [example("a", 1000 * n, pose + 50 * n * (n >= resting)) for n in range(30)]
    points = np.concatenate([each.poses.xy for each in examples])
    taught = points + np.random.default_rng(0).normal(0, 3, points.shape)
    poses = Poses.of(SKELETON, range(30), taught, confidence=np.ones((30, 6)))
    weight = Judgement.of(examples, poses, np.eye(6)).weight(ByPose(miss=5), examples, 0)
    assert (weight >= 0.5) == trusted
