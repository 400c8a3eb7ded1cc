"""What differs between a label in another tool's file and one of ours, beyond what the file cannot say."""

from dataclasses import dataclass

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.matching import nearest_pairs
from posepick.core.poses import Poses, Visibility
from posepick.formats.declarations import Holds
from posepick.loop.matching.match_images import RowPlace
from posepick.project import Label


@dataclass(frozen=True)
class FileLabel:
    """One frame as a file has it."""

    row: int
    place: RowPlace
    holds: Holds
    """What its row can say."""
    readings: tuple[Poses, ...]
    """Its subjects under each naming that the project's keypoints have had, the present one last."""
    columns: np.ndarray
    """For each of our keypoints, whether the file has it."""
    complete: bool
    stated: bool
    """The file or the user says whether it is complete."""
    untouched: bool
    """The file itself shows that nobody has changed this pre-label."""
    other_points: bool
    """It has points of keypoints that the project has never had."""
    one_class: bool
    """Every subject in the file has the same class, as it must where the file knows no other."""

    @property
    def has_points(self) -> bool:
        return any(poses.placed.any() for poses in self.readings)

    @property
    def is_blank(self) -> bool:
        """It has no point, and does not say that the frame is empty."""
        return not self.has_points and bool(len(self.readings[-1]) or not self.complete)

    def over(self, label: Label, naming: int, size: tuple[int, int]) -> Poses:
        """Its subjects, with what `label` knew and the file has no way to say."""
        return _carried_over(self, self.readings[naming], label.poses, self.holds.held(label.poses, size))

    def says(self, label: Label, naming: int, size: tuple[int, int]) -> bool:
        """Whether this is `label`, as the file would hold it."""
        if not self.has_points and label.poses.placed[:, self.columns].any():
            return False
        always_complete = self.holds.completeness in ("by points", "always")
        if self.stated and not always_complete and self.has_points and self.complete != label.complete:
            return False
        return equal(self.over(label, naming, size), label.poses)

    def is_any(self, predictions: list[Poses], size: tuple[int, int]) -> bool:
        """Whether this is one of these pre-labels, untouched."""
        distinct = {id(poses): poses for poses in self.readings}.values()
        return any(_is_untouched(self.holds, back, sent, size) for back in distinct for sent in predictions)


def _is_untouched(holds: Holds, back: Poses, sent: Poses, size: tuple[int, int]) -> bool:
    """Whether `back` is the pre-label `sent`, less only what its file had no column or precision for."""
    sent = holds.held(sent, size)
    room = (len(back.track_names) or 1) if holds.fixed_individuals else len(sent)
    back, sent = (poses[np.asarray(poses.placed.any(axis=1))] for poses in (back, sent))
    occluded = [(poses.visibility == Visibility.OCCLUDED).sum() for poses in (back, sent)]
    if len(back) != min(len(sent), room) or occluded[0] > occluded[1]:
        return False
    rounded = np.array_equal(back.xy, back.xy.round(), equal_nan=True)
    rounded &= not np.array_equal(sent.xy, sent.xy.round(), equal_nan=True)
    alike = np.isclose(
        back.xy[:, None], sent.xy[None], rtol=0, atol=1 if rounded else UNMOVED, equal_nan=True
    )
    unsaid = (back.visibility == Visibility.UNLABELLED)[:, None]
    return bool((alike.all(axis=3) | unsaid).all(axis=2).any(axis=1).all())


def repeats(label: Poses, predicted: Poses) -> bool:
    """Whether any subject was made from a predicted one: most of its points are unmoved, or all rounded."""
    ours, theirs, count = label.xy[:, None], predicted.xy[None], label.placed.sum(axis=1)[:, None]
    unmoved = (np.abs(ours - theirs) <= UNMOVED).all(axis=3).sum(axis=2)
    rounded = (ours == theirs.round()).all(axis=3).sum(axis=2)
    # A person can hit the pixel of one point or two.
    return bool(((2 * unmoved > count) | ((rounded == count) & (count > 2))).any())


def unmoved_points(a: Poses, b: Poses) -> int:
    """How many of `a`'s points some subject of `b` has in the same place."""
    return int((np.abs(a.xy[:, None] - b.xy[None]) <= UNMOVED).all(axis=3).any(axis=1).sum())


def equal(a: Poses, b: Poses) -> bool:
    """For `a` carried over from `b`, whose subjects then come in the same order."""

    def facts(poses: Poses) -> list[object]:
        return [[r[key] for key in ("visibility", "track", "category", "crowd")] for r in poses.to_records()]

    return facts(a) == facts(b) and all(
        np.allclose(ours, theirs, rtol=0, atol=UNMOVED, equal_nan=True)
        for ours, theirs in ((a.with_dims(3).points, b.with_dims(3).points), (a.box, b.box))
    )


def _carried_over(theirs: FileLabel, new: Poses, old: Poses, held: Poses) -> Poses:
    """The new label, with what the old one knew and the new one's file has no way to say.

    `held` is `old` as that file would hold it.
    """
    # A subject cannot go through a file that lacks all its keypoints, nor a crowd through most files.
    lost = old.placed.any(axis=1) & ~old.placed[:, theirs.columns].any(axis=1)
    lost |= (not theirs.holds.crowds) & (old.crowd | ~held.placed.any(axis=1))
    partner, flagless = nearest_pairs(new.xy, held.xy), not theirs.holds.occlusion
    records, earlier = (poses.with_dims(max(new.dims, old.dims)).to_records() for poses in (new, old))
    for i, j in partner.items():
        record, was = records[i], earlier[j]
        unsaid = new.visibility[i] == Visibility.UNLABELLED
        unmoved = np.isclose(new.xy[i], held.xy[j], rtol=0, atol=UNMOVED, equal_nan=True).all(axis=1)
        same_flag = new.visibility[i] == held.visibility[j]
        for k in np.flatnonzero(unsaid | (unmoved & (flagless or new.dims == 2))):
            record["points"][k] = was["points"][k]
            if unsaid[k] or flagless or same_flag[k]:
                record["visibility"][k] = was["visibility"][k]
        if np.allclose(new.box[i], held.box[j], rtol=0, atol=UNMOVED):
            record["box"] = was["box"]
        for key in ("track", "category", "box", "area"):
            # A file that must have a box or an identity makes one up. That alone is no news.
            made_up = (unmoved | unsaid).all() and was[key] is None and (flagless or key in ("box", "area"))
            if made_up or record[key] is None:
                record[key] = was[key]
        # A table that has no individual of the subject's name puts it under another.
        if theirs.holds.fixed_individuals and was["track"] not in (None, *new.track_names):
            record["track"] = was["track"]
        if theirs.one_class and was["category"] is None:
            record["category"] = None
    kept = {j: earlier[j] for j in np.flatnonzero(lost).tolist()} | {
        j: records[i] for i, j in partner.items()
    }
    added = [record for i, record in enumerate(records) if i not in partner]
    return Poses.from_records(new.skeleton, 0, [kept[j] for j in sorted(kept)] + added)
