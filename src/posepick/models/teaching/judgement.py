"""What the labels show of a teacher: whom it finds, and how far to trust it beside its student."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Protocol

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.core.metrics import evaluate, scorable
from posepick.core.poses import Poses
from posepick.models.base import Example, Model
from posepick.models.teaching.adaptation import Adaptation, fit_adaptation, same_subjects, usual_size
from posepick.models.teaching.blend import Blend, Finders, in_boxes
from posepick.models.teaching.moments import moments_of, unmoved

_LEAST_RECALL, _GOOD_RECALL = 0.3, 0.9
_MOST_FALSE = 0.2
"""For each labelled subject."""
_FEWEST_TO_HOLD_OUT, _HELD_OUT_EVERY = 8, 3
_LEAST_MOVED = 0.2
"""If a smaller share of the held-out subjects has moved, the footage is still, and all of them count."""
_WEIGHTS = 2.0 ** np.arange(-6, 6)
_USUAL_STUDENT_ERROR, _USUAL_TEACHER_ERROR = 0.1, 0.05
_DOUBT = 0.05
"""A weight that is twice or half the expected one must cut the error by this, over the held-out moments."""


class Student(Model, Protocol):
    def trial(self, examples: Sequence[Example], kept: Sequence[bool], seed: int) -> Model:
        """Another model like it, of only the `kept` examples. It need only predict in boxes."""


FEWEST_JUDGED, MOST_JUDGED = 8, 80
"""The latest labels that a teacher is adapted to and judged by."""


class NoHelpError(Exception):
    """The labels show that the teacher does not help. The text says how."""


@dataclass(frozen=True, eq=False)
class Judgement:
    """Labels, and the teacher's poses in the same frames."""

    examples: Sequence[Example]
    labels: Poses
    taught: Poses
    joint_map: np.ndarray
    moments: np.ndarray
    adaptation: Adaptation

    @classmethod
    def of(cls, examples: Sequence[Example], taught: Poses, joint_map: np.ndarray) -> "Judgement":
        labels, moments = labels_of(examples), moments_of(examples)
        adaptation = fit_adaptation(joint_map, taught, labels, moments)
        return cls(examples, labels, taught, joint_map, moments, adaptation)

    def finders(self, known_to_fit: bool) -> Finders:
        """Users label where a model fails. So one `known_to_fit` is excused the frames that it left empty."""
        adapted = self.adaptation.apply(self.taught, self.labels.skeleton)
        rows, theirs = same_subjects(self.labels, adapted)
        wanted = scorable(self.labels)
        found, count = int(wanted[rows].sum()), int(wanted.sum())
        tried = wanted & np.isin(self.labels.frame, adapted.frame) if known_to_fit else wanted
        if found < _LEAST_RECALL * tried.sum():
            raise NoHelpError(f"it finds {found} of {count} labelled subjects")
        complete = np.array([each.complete for each in self.examples])
        false = int(np.delete(complete[adapted.frame], theirs).sum())
        if false > max(_MOST_FALSE * complete[self.labels.frame].sum(), 2):
            return "student"
        return "teacher" if found >= _GOOD_RECALL * count else "both"

    def weight(self, student: Student, examples: Sequence[Example], seed: int) -> float:
        """The student's weight that is best on some labels, when neither has learnt from those."""
        expected = expected_weight(self.adaptation)
        moments = np.unique(self.moments[self.labels.frame])
        if len(moments) < _FEWEST_TO_HOLD_OUT:  # A student of so few knows little but them.
            return min(expected, 1) * (len(moments) / _FEWEST_TO_HOLD_OUT) ** 2
        held = self._held_out()
        truth, rest = self.labels.in_frames(held), self.labels[~np.isin(self.labels.frame, held)]
        kept = self._kept(examples, held)
        moved = ~unmoved(truth, labels_of(list(compress(examples, kept))))
        if moved.mean() >= _LEAST_MOVED:  # The student knows the others by heart.
            truth = truth[moved]
        adaptation = fit_adaptation(self.joint_map, self.taught, rest, self.moments)
        taught = adaptation.apply(self.taught.in_frames(held), truth.skeleton)
        rows, theirs = same_subjects(truth, taught)
        truth, taught = truth[rows], taught[np.sort(theirs)]
        if not scorable(truth).any():
            return min(expected, 1)
        trial = student.trial(examples, kept, seed)
        own = in_boxes(trial, [each.picture for each in self.examples], taught)
        mixed = (Blend(weight).mix(taught, own, adaptation) for weight in _WEIGHTS)
        scored = partial(evaluate, truth, median_size=usual_size(truth))
        errors = np.array([scored(poses).error for poses in mixed])
        doubt = _DOUBT * np.abs(np.log2(_WEIGHTS / expected)) / len(np.unique(self.moments[held]))
        best = float(_WEIGHTS[np.argmin(np.log(errors + 1e-4) + doubt)])
        # Picked frames are the teacher's worst, so the student has no more weight than the usual point shows.
        students, teachers = (float(np.nanmedian(scored(poses).errors)) for poses in (own, taught))
        return min(best, max((teachers / max(students, 1e-9)) ** 2, float(_WEIGHTS[0])))

    @property
    def _is_spread(self) -> bool:
        """Over several sources. Whole ones are then held out, since the model will meet others too."""
        counts = np.bincount(_sources(self.examples))
        return bool(len(counts) >= _HELD_OUT_EVERY and 2 * counts.max() <= counts.sum())

    def _held_out(self) -> np.ndarray:
        groups = _sources(self.examples) if self._is_spread else self.moments
        return np.flatnonzero(np.isin(groups, np.unique(groups[self.labels.frame])[1::_HELD_OUT_EVERY]))

    def _kept(self, examples: Sequence[Example], held: np.ndarray) -> list[bool]:
        """Which labels a trial learns. Those that are not judged would give away the held-out ones too."""
        groups = _sources(examples) if self._is_spread else moments_of(examples)
        group_of = dict(zip(examples, groups.tolist(), strict=True))
        left_out = {self.examples[i] for i in held}
        held_groups = {group_of[each] for each in left_out}
        others = set(self.examples) - left_out
        return [each in others or group_of[each] not in held_groups for each in examples]


def _sources(examples: Sequence[Example]) -> np.ndarray:
    names = [each.picture.place.source if each.picture.place else "" for each in examples]
    return np.unique(names, return_inverse=True)[1]


def teachers_error(adaptation: Adaptation) -> float:
    return float(np.nan_to_num(nan_mean(adaptation.errors[adaptation.given], 0), nan=_USUAL_TEACHER_ERROR))


def expected_weight(adaptation: Adaptation) -> float:
    """By inverse variance, for a student like most."""
    return max((teachers_error(adaptation) / _USUAL_STUDENT_ERROR) ** 2, float(_WEIGHTS[0]))


def labels_of(examples: Sequence[Example]) -> Poses:
    """Numbered by their examples."""
    labels = Poses.concatenate([each.poses.with_frames(i) for i, each in enumerate(examples)])
    return labels[~labels.crowd].with_points().with_dims(2)
