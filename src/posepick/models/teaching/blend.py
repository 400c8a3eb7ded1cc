"""Combining a teacher's adapted poses with those of its student, the built-in model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from posepick.core.geometry import box_overlap, extent, grown, nan_mean
from posepick.core.matching import pairs_within
from posepick.core.poses import Poses, Visibility
from posepick.models.base import Model, Picture
from posepick.models.teaching.adaptation import Adaptation, same_subjects, sizes_of

Finders = Literal["teacher", "both", "student"]
_SAME_BOX = 0.4
_FAR_APART = 0.1
"""In subject sizes."""
_LEAD = 3
"""How many times the teacher's weight the student needs to overrule it. In footage unlike its labels, it is
often sure and far off, which held-out labels of the same footage do not show."""
_LEAST_SIDE = 22
"""In pixels. It is what the built-in model gives a lone keypoint."""


@dataclass(frozen=True)
class Blend:
    weight: float = 0.0
    """Of a point that the student is sure of, against 1 for one that the teacher is sure of."""
    finders: Finders = "teacher"
    """Whose subjects count. Where the teacher finds no one, the student's always do."""

    def predict(
        self, student: Model, pictures: Sequence[Picture], taught: Poses, by: Adaptation, cache: bool
    ) -> Poses:
        """`taught` is adapted already."""
        every = np.arange(len(pictures))
        searched = np.setdiff1d(every, taught.frame) if self.finders == "teacher" else every
        found = student.predict([pictures[i] for i in searched.tolist()], cache)
        found = found.with_frames(searched[found.frame])
        if self.finders == "student":
            taught = taught[np.sort(same_subjects(found, taught)[1])]
        mixed = self.mix(taught, in_boxes(student, pictures, taught, cache), by)
        i, j = pairs_within(found.frame, mixed.frame)
        known = np.union1d(
            i[box_overlap(found.box[i], mixed.box[j]) > _SAME_BOX], same_subjects(found, mixed)[0]
        )
        return Poses.concatenate([mixed, found[~np.isin(np.arange(len(found)), known)]])

    def mix(self, taught: Poses, own: Poses, by: Adaptation) -> Poses:
        """Row by row. A point that only one of them places is taken as it is."""
        # The student has more say on the keypoints where the labels show the teacher to be weak.
        weakness = np.nan_to_num(by.errors / (nan_mean(by.errors, 0) + 1e-9), nan=1).clip(0.5, 3) ** 2
        sure = np.nan_to_num(own.confidence, nan=1)
        ours = np.where(own.placed, self.weight * (sure + 0.02) ** 2 + 1e-9, 0)
        theirs = np.where(taught.placed, taught.confidence + 0.02, 0)
        # Between two points that lie far apart there is only background, so one of them then prevails.
        apart = np.nan_to_num(np.linalg.norm(own.xy - taught.xy, axis=-1) / sizes_of(taught)[:, None])
        with np.errstate(all="ignore"):
            odds = theirs / ours
            share = 1 / (1 + odds / weakness * (_LEAD * odds) ** ((apart / _FAR_APART) ** 2))
        points = share[..., None] * np.nan_to_num(own.xy) + (1 - share[..., None]) * np.nan_to_num(taught.xy)
        confidence = share * sure + (1 - share) * np.nan_to_num(taught.confidence)
        return Poses.of(
            taught.skeleton,
            taught.frame,
            points,
            confidence=np.nan_to_num(confidence),
            visibility=np.where(own.placed | taught.placed, Visibility.VISIBLE, Visibility.ABSENT),
            score=taught.score,
            box=extent(points),
        )


def in_boxes(student: Model, pictures: Sequence[Picture], taught: Poses, cache: bool = True) -> Poses:
    """What the student sees in the box of each of the teacher's subjects, row by row."""
    boxed = [
        replace(pictures[frame], boxes=grown(poses.box, _LEAST_SIDE)) for frame, poses in taught.by_frame()
    ]
    return student.predict(boxed, cache).with_frames(taught.frame)
