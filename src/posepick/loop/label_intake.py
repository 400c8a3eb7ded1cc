"""Bringing labels in from a file without losing or undoing any that the project has."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera, nan_mean
from posepick.core.poses import Poses, Visibility
from posepick.core.progress import steps
from posepick.formats.frame_keys import key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.yolo.rows import as_held
from posepick.loop.image_placing import Place
from posepick.project import Frame, Label, Project

UNMOVED = 0.05
"""Pixels by which a tool's rounding may shift a point that nobody touched."""
_TABLES = {"deeplabcut", "lightning-pose"}
_WITHOUT_FLAGS = {*_TABLES, "sleap"}
_WITHOUT_CROWDS = {*_WITHOUT_FLAGS, "yolo", "cvat", "label-studio"}


@dataclass(frozen=True)
class LabelRules:
    accept_untouched: bool = False
    """Count pre-labels that come back unchanged as labels."""
    overwrite: bool = False
    """Take the file's label even where the project has a later correction of it."""
    complete: bool = False
    """Where the file does not say, every subject in view is labelled."""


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


def take_labels(
    project: Project, file: PoseFile, clip: Clip, poses: Poses, places: dict[int, Place], rules: LabelRules
) -> Counter[str]:
    """Store a clip's labels, and count its frames by what became of them."""
    tally: Counter[str] = Counter()
    stated = {} if clip.complete is None else dict(zip(clip.frames.tolist(), clip.complete, strict=True))
    wanted: dict[tuple[int, int], tuple[Place, Poses, bool]] = {}
    for row, place in places.items():
        tags = clip.tags.get(row, {})
        subjects, complete = poses.at(row), bool(stated.get(row, rules.complete)) and not tags.get("partial")
        if not subjects.placed.any() and (len(subjects) or not complete):
            tally["blank"] += 1
            continue
        if tags.get("untouched") and not rules.accept_untouched:
            tally["untouched"] += 1
            continue
        if (key := (place.source.id, place.frame)) in wanted:
            raise PosepickError(
                f"{file.path} labels frame {place.frame} of {place.source.path} twice. Keep one of the two."
            )
        if isinstance(camera := tags.get("camera"), Camera):
            place = _with_camera(project, place, camera)
        wanted[key] = place, subjects, complete
    for key in steps(sorted(wanted), "Copying labelled images", len(wanted)):
        place = wanted[key][0]
        if project.frames.find(place.source, place.frame) is None:
            project.frames.keep_image(place.source, place.frame, _pixels(project, place))
    # Keyed pictures have been through CVAT or Label Studio, whatever the format that they come back in.
    crowdless = file.format in _WITHOUT_CROWDS or any(map(key_in, clip.images or ()))
    with project.db.transaction():
        for place, subjects, complete in wanted.values():
            frame = project.frames.ensure(place.source, place.frame)
            tally[_take(project, file, frame, subjects, complete, bool(stated), crowdless, rules)] += 1
    return tally


def _with_camera(project: Project, place: Place, camera: Camera) -> Place:
    """Mark the place's source as depth images, unless its pictures are in colour."""
    source = project.sources.get(place.source.id)
    if (
        not source.camera
        and not source.is_video
        and project.sources.media(source).read(0, raw=True).ndim == 2
    ):
        source = project.sources.set_camera(source, camera)
    return replace(place, source=source)


def _pixels(project: Project, place: Place) -> np.ndarray:
    depth = place.source.camera is not None
    if place.image:
        return media.read_image(place.image, raw=depth)
    return project.sources.media(place.source).read(place.frame, raw=depth)


def _take(
    project: Project,
    file: PoseFile,
    frame: Frame,
    poses: Poses,
    complete: bool,
    stated: bool,
    crowdless: bool,
    rules: LabelRules,
) -> str:
    origin = Path(file.path).resolve().as_posix()
    history = project.frames.history(frame)
    flagless = file.format in _WITHOUT_FLAGS
    always_complete = flagless or file.format == "yolo"

    def over(label: Label) -> Poses:
        return _carried_over(poses, label.poses, _as_held(file, label.poses, frame.size), flagless, crowdless)

    def says_the_same(label: Label) -> bool:
        return _equal(over(label), label.poses) and (
            complete == label.complete or always_complete or not (stated or rules.complete)
        )

    if history and says_the_same(history[-1]):
        return "unchanged"
    if frame.audit and any(repeats(poses, each) for each in project.runs.all_predictions(frame)):
        return "repeated"
    # A YOLO file is empty before anyone has looked at it. The others say so only when a person does.
    marked_empty = stated and not len(poses) and file.format != "yolo"
    may_be_untouched = not marked_empty and (history or not rules.accept_untouched)
    if may_be_untouched and any(
        is_untouched(file, poses, sent, frame.size) for sent in project.frames.handed_off(frame)
    ):
        return "untouched"
    # An earlier version is news only from the file that the current one came from.
    if history and history[-1].origin != origin and not rules.overwrite and any(map(says_the_same, history)):
        return "outdated"
    if history:
        poses = over(history[-1])
        complete = complete if stated or rules.complete else history[-1].complete
    project.frames.save_label(frame, poses, complete=complete, origin=origin, base=frame.label)
    return "changed" if history else "added"


def _equal(a: Poses, b: Poses) -> bool:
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
    from scipy.optimize import linear_sum_assignment

    apart = nan_mean(np.linalg.norm(new.xy[:, None] - old.xy[None], axis=-1), 2)
    partner = dict(zip(*linear_sum_assignment(np.nan_to_num(apart, nan=1e6)), strict=True))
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
    ordered = [records[i] for i in sorted(range(len(records)), key=lambda i: partner.get(i, len(earlier)))]
    # Subjects with no point, such as COCO's crowds, cannot go through most files at all.
    pointless = [
        j for j in range(len(old)) if crowdless and j not in partner.values() and _is_lost(old, held, j)
    ]
    return Poses.from_records(new.skeleton, 0, ordered + [earlier[j] for j in pointless])


def _is_lost(old: Poses, held: Poses, row: int) -> bool:
    return bool(old.crowd[row] or not held.placed[row].any())
