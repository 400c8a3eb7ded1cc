"""What differs between a label in another tool's file and one of ours, beyond what the file cannot say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.core.poses import Poses, Visibility
from posepick.formats.model import PoseFile
from posepick.formats.yolo.rows import as_held
from posepick.project import Label

UNMOVED = 0.05
"""Pixels by which a tool's rounding may shift a point that nobody touched."""
_TABLES = {"deeplabcut", "lightning-pose"}
WITHOUT_FLAGS = {*_TABLES, "sleap"}
WITHOUT_CROWDS = {*WITHOUT_FLAGS, "yolo", "cvat", "label-studio"}
_OF_A_SUBJECT = ("track", "category", "box", "area", "crowd")


@dataclass(frozen=True)
class FileLabel:
    """One frame as a file has it."""

    file: PoseFile
    readings: tuple[Poses, ...]
    """Its subjects under each naming that the project's keypoints have had, the present one last."""
    complete: bool
    stated: bool
    """The file or the user says whether it is complete."""
    flagless: bool
    crowdless: bool
    untouched: bool
    """The file itself shows that nobody has changed this pre-label."""
    other_points: bool
    """It has points of keypoints that the project has never had."""

    @property
    def has_points(self) -> bool:
        return any(poses.placed.any() for poses in self.readings)

    @property
    def is_blank(self) -> bool:
        """It has no point, and does not say that the frame is empty."""
        return not self.has_points and bool(len(self.readings[-1]) or not self.complete)

    def over(self, label: Label, naming: int, size: tuple[int, int]) -> Poses:
        """Its subjects, with what `label` knew and the file has no way to say."""
        held = _as_held(self.file, label.poses, size)
        return _carried_over(self.readings[naming], label.poses, held, self.flagless, self.crowdless)

    def says(self, label: Label, naming: int, size: tuple[int, int]) -> bool:
        """Whether this is `label`, as the file would hold it."""
        if not self.has_points and label.poses.placed.any():
            return False
        always_complete = self.file.format in (*WITHOUT_FLAGS, "yolo")
        if self.stated and not always_complete and self.has_points and self.complete != label.complete:
            return False
        return equal(self.over(label, naming, size), label.poses)

    def is_any(self, predictions: list[Poses], size: tuple[int, int]) -> bool:
        """Whether this is one of these pre-labels, untouched."""
        distinct = {id(poses): poses for poses in self.readings}.values()
        return any(is_untouched(self.file, back, sent, size) for back in distinct for sent in predictions)


def _as_held(file: PoseFile, poses: Poses, size: tuple[int, int]) -> Poses:
    """Our poses as they come back from the file's format, if nobody touches them."""
    return as_held(poses, size) if file.format == "yolo" else poses


def is_untouched(file: PoseFile, back: Poses, sent: Poses, size: tuple[int, int]) -> bool:
    """Whether `back` is the pre-label `sent`, less only what its file had no column or precision for."""
    sent = _as_held(file, sent, size)
    room = (len(back.track_names) or 1) if file.format in _TABLES else len(sent)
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


def merged(ancestor: Poses, theirs: Poses, ours: Poses) -> Poses | None:
    """Both sides' changes together. None if they changed the same thing, or either the number of subjects."""
    if equal(ours, ancestor):
        return theirs
    if not len(ancestor) == len(theirs) == len(ours):
        return None
    dims = max(poses.dims for poses in (ancestor, theirs, ours))
    was, their_records, our_records = (
        poses.with_dims(dims).to_records() for poses in (ancestor, theirs, ours)
    )
    to_theirs, to_ours = _partners(ancestor, theirs), _partners(ancestor, ours)
    for i, old in enumerate(was):
        their, our = their_records[to_theirs[i]], our_records[to_ours[i]]
        for before, there, here, k in zip(
            _parts(old), _parts(their), _parts(our), range(-1, len(ours.skeleton)), strict=True
        ):
            if there != before and here not in (before, there):
                return None
            if there != before and k < 0:
                our |= {key: their[key] for key in _OF_A_SUBJECT}
            elif there != before:
                our["points"][k], our["visibility"][k] = there
    return Poses.from_records(ours.skeleton, 0, our_records)


def _parts(record: dict[str, Any]) -> list[Any]:
    """What is merged as one: all that is said of the whole subject, and then each point."""
    return [[record[key] for key in _OF_A_SUBJECT], *zip(record["points"], record["visibility"], strict=True)]


def _partners(a: Poses, b: Poses) -> dict[int, int]:
    """For the subjects of `a`, the nearest of `b`, one to one."""
    if len(a) == len(b) == 1:
        return {0: 0}
    from scipy.optimize import linear_sum_assignment

    apart = nan_mean(np.linalg.norm(a.xy[:, None] - b.xy[None], axis=-1), 2)
    return dict(zip(*linear_sum_assignment(np.nan_to_num(apart, nan=1e6)), strict=True))


def equal(a: Poses, b: Poses) -> bool:
    """For `a` carried over from `b`, whose subjects then come in the same order."""

    def facts(poses: Poses) -> list[object]:
        return [[r[key] for key in ("visibility", "track", "category", "crowd")] for r in poses.to_records()]

    return facts(a) == facts(b) and all(
        np.allclose(ours, theirs, rtol=0, atol=UNMOVED, equal_nan=True)
        for ours, theirs in ((a.with_dims(3).points, b.with_dims(3).points), (a.box, b.box))
    )


def _carried_over(new: Poses, old: Poses, held: Poses, flagless: bool, crowdless: bool) -> Poses:
    """The new label, with what the old one knew and the new one's file has no way to say.

    `held` is `old` as that file would hold it.
    """
    partner = _partners(new, old)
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
        if flagless and (unmoved | unsaid).all() and was["track"] not in new.track_names:
            record["track"] = was["track"]
    ordered = [records[i] for i in sorted(range(len(records)), key=lambda i: partner.get(i, len(earlier)))]
    # Subjects with no point, such as COCO's crowds, cannot go through most files at all.
    pointless = [
        j for j in range(len(old)) if crowdless and j not in partner.values() and _is_lost(old, held, j)
    ]
    return Poses.from_records(new.skeleton, 0, ordered + [earlier[j] for j in pointless])


def _is_lost(old: Poses, held: Poses, row: int) -> bool:
    return bool(old.crowd[row] or not held.placed[row].any())
