"""Judging a teacher by the labels, and training its student."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from posepick.core import progress
from posepick.core.geometry import nan_mean
from posepick.core.metrics import evaluate, scorable
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.models.base import Effort, Example, Model, Picture
from posepick.models.teaching.adaptation import Adaptation, fit_adaptation, same_subjects, usual_size
from posepick.models.teaching.blend import Blend, Finders, in_boxes
from posepick.models.teaching.taught import Distilling, TaughtModel, Teaching
from posepick.models.teaching.teacher import Teacher

_FIRST_JUDGED = 8
"""A teacher that finds too few of the subjects in so many frames is not asked about the rest."""
_LEAST_RECALL, _GOOD_RECALL = 0.3, 0.9
_MOST_FALSE = 0.2
"""For each labelled subject."""
_FEWEST_TO_HOLD_OUT, _HELD_OUT_EVERY = 8, 3
_WEIGHTS = 2.0 ** np.arange(-6, 6)
_USELESS_WEIGHT = 16
"""If the student is to have this weight, the teacher adds nothing."""
_USUAL_STUDENT_ERROR, _USUAL_TEACHER_ERROR = 0.1, 0.05
_DOUBT = 0.05
"""A weight that is twice or half the expected one must cut the error by this, over the held-out frames."""
_LARGEST_PSEUDO_ERROR = 0.15
_CHECKED_EVERY = 8
_SMALL_GAP = 0.05
"""A student may predict alone if it is this near its teacher, or as near as the teacher is to the labels."""
_LABELS_SHARE = 0.3
"""Of the views that a student learns from, at least this share show labels."""


class Student(Model, Protocol):
    def trial(self, examples: Sequence[Example], kept: Sequence[bool], seed: int) -> Model:
        """Another model like it, of only the `kept` examples. It need only predict in boxes."""


class NoHelpError(Exception):
    """The labels show that the teacher does not help. The text says how."""


@dataclass(frozen=True)
class Lesson:
    teacher: Teacher
    skeleton: Skeleton
    judged: Sequence[Example] = ()
    """Those of the student's examples that the teacher is judged by."""
    unlabelled: Sequence[Picture] = field(default=(), repr=False)
    """The student also learns the teacher's poses in these."""
    distilling: Distilling = field(default_factory=Distilling)

    def without_student(self) -> TaughtModel:
        adaptation = Adaptation.by_names(self.teacher.joint_map(self.skeleton))
        teaching = Teaching(self.teacher.name, self.teacher.is_slow, distilling=self.distilling)
        return TaughtModel(self.skeleton, teaching, adaptation, Blend(), self.teacher, None)

    def teach(self, student: Student, examples: Sequence[Example], seed: int, effort: Effort) -> TaughtModel:
        """Fit the untrained `student`. If it raises NoHelpError, it does so before that."""
        model = self.without_student()
        if self.judged:
            self._judgement(self.judged[:_FIRST_JUDGED]).finders()
            judgement = self._judgement(self.judged)
            finders = judgement.finders()
            weight = judgement.weight(student, examples, seed)
            # On long footage, a slow teacher must be the better of the two to be worth its time.
            if weight >= _USELESS_WEIGHT or (weight > 1 and self.teacher.is_slow and self.unlabelled):
                raise NoHelpError("the built-in model alone is better on held-out labels")
            model.adaptation, model.blend = judgement.adaptation, Blend(weight, finders)
        else:
            model.blend = Blend(_expected_weight(model.adaptation))
        # A teacher that is worse than the labels alone would only mislead the student.
        pseudo = self._pseudo_labels(model) if model.blend.weight <= 1 else []
        checks = pseudo[_CHECKED_EVERY // 2 :: _CHECKED_EVERY] if self.teacher.is_slow else []
        pseudo = [each for each in pseudo if each not in checks]
        if not any(each.poses.placed.any() for each in (*examples, *pseudo)):
            return model
        student.fit([*_weighted(examples, pseudo), *pseudo], seed=seed, effort=effort)
        gap = _gap(student, checks)
        close = gap is not None and gap <= max(_SMALL_GAP, _teachers_error(model.adaptation))
        alone = self.teacher.is_slow and bool(pseudo) and (close or self.distilling.insisted)
        model.teaching = replace(model.teaching, has_student=True, gap=gap, student_alone=alone)
        model.load_student = lambda: student
        return model

    def _asked(self, pictures: Sequence[Picture]) -> Poses:
        with progress.part("Predicting", 0, len(pictures), shown=f"Asking {self.teacher.name}"):
            return self.teacher.predict(pictures)

    def _judgement(self, examples: Sequence[Example]) -> "_Judgement":
        labels = _labels_of(examples)
        joint_map = self.teacher.joint_map(self.skeleton)
        taught = self._asked([each.picture for each in examples])
        return _Judgement(examples, labels, taught, joint_map, fit_adaptation(joint_map, taught, labels))

    def _pseudo_labels(self, model: TaughtModel) -> list[Example]:
        """The points that the teacher is about as sure of as usual, in subjects that have mostly such."""
        poses = model.adaptation.apply(self._asked(self.unlabelled), self.skeleton)
        usual = nan_mean(np.where(poses.placed, poses.confidence, np.nan), 0)
        sure = (poses.confidence >= 0.6 * usual) & ~(model.adaptation.errors > _LARGEST_PSEUDO_ERROR)
        kept = 2 * (sure & poses.placed).sum(axis=1) > poses.placed.sum(axis=1)
        visibility = np.where(poses.placed & ~sure, Visibility.UNLABELLED, poses.visibility)
        pseudo = Poses.of(self.skeleton, poses.frame, poses.points, visibility=visibility)[kept]
        if model.blend.finders == "student":  # It would learn the teacher's false subjects.
            return [
                Example(replace(self.unlabelled[i], boxes=poses[kept].at(i).box), each, False)
                for i, each in pseudo.by_frame()
            ]
        complete = model.blend.finders == "teacher"
        return [
            Example(self.unlabelled[i], each, complete and len(each) == len(poses.at(i)))
            for i, each in pseudo.by_frame()
        ]


@dataclass(frozen=True, eq=False)
class _Judgement:
    """Labels, and the teacher's poses in the same frames."""

    examples: Sequence[Example]
    labels: Poses
    taught: Poses
    joint_map: np.ndarray
    adaptation: Adaptation

    def finders(self) -> Finders:
        adapted = self.adaptation.apply(self.taught, self.labels.skeleton)
        rows, theirs = same_subjects(self.labels, adapted)
        wanted = scorable(self.labels)
        found, count = int(wanted[rows].sum()), int(wanted.sum())
        if found < _LEAST_RECALL * count:
            raise NoHelpError(f"it finds {found} of {count} labelled subjects")
        complete = np.array([each.complete for each in self.examples])
        false = int(np.delete(complete[adapted.frame], theirs).sum())
        if false > max(_MOST_FALSE * complete[self.labels.frame].sum(), 2):
            return "student"
        return "teacher" if found >= _GOOD_RECALL * count else "both"

    def weight(self, student: Student, examples: Sequence[Example], seed: int) -> float:
        """The student's weight that is best on some labels, when neither has learnt from those."""
        expected = _expected_weight(self.adaptation)
        held = np.unique(self.labels.frame)[1::_HELD_OUT_EVERY]
        if len(np.unique(self.labels.frame)) < _FEWEST_TO_HOLD_OUT:
            return min(expected, 1)
        truth, rest = self.labels.in_frames(held), self.labels[~np.isin(self.labels.frame, held)]
        adaptation = fit_adaptation(self.joint_map, self.taught, rest)
        taught = adaptation.apply(self.taught.in_frames(held), truth.skeleton)
        rows, theirs = same_subjects(truth, taught)
        truth, taught = truth[rows], taught[np.sort(theirs)]
        if not scorable(truth).any():
            return min(expected, 1)
        left_out = {self.examples[i] for i in held}
        trial = student.trial(examples, [each not in left_out for each in examples], seed)
        own = in_boxes(trial, [each.picture for each in self.examples], taught)
        mixed = (Blend(weight).mix(taught, own, adaptation) for weight in _WEIGHTS)
        errors = np.array([evaluate(truth, poses, median_size=usual_size(truth)).error for poses in mixed])
        doubt = _DOUBT * np.abs(np.log2(_WEIGHTS / expected)) / len(held)
        return float(_WEIGHTS[np.argmin(np.log(errors + 1e-4) + doubt)])


def _teachers_error(adaptation: Adaptation) -> float:
    return float(np.nan_to_num(nan_mean(adaptation.errors[adaptation.given], 0), nan=_USUAL_TEACHER_ERROR))


def _expected_weight(adaptation: Adaptation) -> float:
    """By inverse variance, for a student like most."""
    return max((_teachers_error(adaptation) / _USUAL_STUDENT_ERROR) ** 2, float(_WEIGHTS[0]))


def _labels_of(examples: Sequence[Example]) -> Poses:
    """Numbered by their examples."""
    labels = Poses.concatenate([each.poses.with_frames(i) for i, each in enumerate(examples)])
    return labels[~labels.crowd].with_points().with_dims(2)


def _gap(student: Model, pseudo: Sequence[Example]) -> float | None:
    if not pseudo:
        return None
    taught = _labels_of(pseudo)
    predicted = student.predict([each.picture for each in pseudo])
    return evaluate(taught, predicted, median_size=usual_size(taught)).error


def _weighted(examples: Sequence[Example], pseudo: Sequence[Example]) -> list[Example]:
    labelled, taught = (sum(len(each.poses) for each in kind) for kind in (examples, pseudo))
    weight = max(_LABELS_SHARE / (1 - _LABELS_SHARE) * taught / max(labelled, 1), 1)
    return [replace(each, weight=weight) for each in examples]
