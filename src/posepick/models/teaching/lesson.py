"""One training with a teacher: judge it by the labels, and train its student."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from posepick.core import progress
from posepick.core.geometry import nan_mean
from posepick.core.metrics import evaluate
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.models.base import Effort, Example, Model, Picture
from posepick.models.teaching.adaptation import Adaptation, usual_size
from posepick.models.teaching.blend import Blend
from posepick.models.teaching.judgement import (
    Judgement,
    NoHelpError,
    Student,
    expected_weight,
    labels_of,
    teachers_error,
)
from posepick.models.teaching.taught import Distilling, TaughtModel, Teaching, weighted
from posepick.models.teaching.teacher import Teacher

_FIRST_JUDGED = 8
"""A slow teacher that finds too few of the subjects in so many frames is not asked about the rest."""
_USELESS_WEIGHT = 16
"""If the student is to have this weight, the teacher adds nothing."""
_LARGEST_PSEUDO_ERROR = 0.15
_CHECKED_EVERY = 8
_SMALL_GAP = 0.05
"""A student may predict alone if it is this near its teacher, or as near as the teacher is to the labels."""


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
            if self.teacher.is_slow:
                self._judgement(self.judged[:_FIRST_JUDGED]).finders(known_to_fit=False)
            judgement = self._judgement(self.judged)
            finders = judgement.finders(known_to_fit=not self.teacher.is_slow)
            weight = judgement.weight(student, examples, seed)
            # On long footage, a slow teacher must be the better of the two to be worth its time.
            if weight >= _USELESS_WEIGHT or (weight > 1 and self.teacher.is_slow and self.unlabelled):
                raise NoHelpError("the built-in model alone is better on held-out labels")
            model.adaptation, model.blend = judgement.adaptation, Blend(weight, finders)
        else:
            model.blend = Blend(expected_weight(model.adaptation))
        # A teacher that is worse than the labels alone would only mislead the student.
        pseudo = self._pseudo_labels(model) if model.blend.weight <= 1 else []
        checks = pseudo[_CHECKED_EVERY // 2 :: _CHECKED_EVERY] if self.teacher.is_slow else []
        pseudo = [each for each in pseudo if each not in checks]
        if not any(each.poses.placed.any() for each in (*examples, *pseudo)):
            return model
        student.fit([*weighted(examples, pseudo), *pseudo], seed=seed, effort=effort)
        gap = _gap(student, checks)
        close = gap is not None and gap <= max(_SMALL_GAP, teachers_error(model.adaptation))
        alone = self.teacher.is_slow and bool(pseudo) and (close or self.distilling.insisted)
        model.teaching = replace(model.teaching, has_student=True, gap=gap, student_alone=alone)
        model.load_student, model.pseudo_labels = lambda: student, pseudo
        return model

    def _asked(self, pictures: Sequence[Picture]) -> Poses:
        with progress.part("Predicting", 0, len(pictures), shown=f"Asking {self.teacher.name}"):
            return self.teacher.predict(pictures)

    def _judgement(self, examples: Sequence[Example]) -> Judgement:
        taught = self._asked([each.picture for each in examples])
        return Judgement.of(examples, taught, self.teacher.joint_map(self.skeleton))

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


def _gap(student: Model, pseudo: Sequence[Example]) -> float | None:
    if not pseudo:
        return None
    taught = labels_of(pseudo)
    predicted = student.predict([each.picture for each in pseudo])
    return evaluate(taught, predicted, median_size=usual_size(taught)).error
