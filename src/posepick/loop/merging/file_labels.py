"""A file's rows in the project's terms: each with its place, its pixels and our keypoints."""

from dataclasses import replace

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Holds
from posepick.formats.frame_keys import key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.origin import HALF_PIXEL, from_corner
from posepick.formats.registry import declared
from posepick.loop.matching.match_images import RowPlace, placed
from posepick.loop.matching.picture_checks import known_poses
from posepick.loop.merging.label_changes import FileLabel
from posepick.project import Frame, Project


def file_labels(
    project: Project,
    file: PoseFile,
    clip: Clip,
    places: dict[int, RowPlace],
    skeleton: Skeleton,
    complete: bool,
) -> list[FileLabel]:
    """`skeleton` is the file's in our present words. `complete` holds where the file does not say."""
    ours, keypoints, holds = project.need_skeleton(), project.keypoints, declared(file.format).holds
    # Keyed pictures have been through an annotation server, whatever the format that they come back in.
    if any(map(key_in, clip.images or ())):
        holds = replace(holds, crowds=False)
    raw, removed = placed(clip, places).read(), keypoints.removed()
    present = raw.placed[:, [name not in removed for name in skeleton.names]]
    shown = present.any(axis=1) | ~raw.placed.any(axis=1)  # The project hides the other subjects too.
    raw = raw[np.asarray(shown)]
    earlier = range(keypoints.naming())
    namings = [keypoints.in_our_words(file.skeleton, n) if file.named else skeleton for n in earlier]
    namings.append(skeleton)
    by_names: dict[tuple[str, ...], Poses] = {}
    for words in namings:
        if words.names not in by_names:
            poses = replace(raw, skeleton=words).with_skeleton(ours)
            by_names[words.names] = _as_sent(project, holds, clip, poses, places)
    unknown = ~np.isin(skeleton.names, [*ours.names, *removed])
    others = set(raw.frame[raw.placed[:, unknown].any(axis=1)].tolist())
    stated: dict[int, bool] = {}
    if clip.complete is not None:
        stated = dict(zip(clip.frames.tolist(), clip.complete.tolist(), strict=True))
    columns = np.isin(ours.names, skeleton.names)
    one_class = holds.needs_class and len(raw.category_names) == 1 and bool((raw.category == 0).all())

    def label(row: int) -> FileLabel:
        subjects = {names: poses.at(row) for names, poses in by_names.items()}
        return FileLabel(
            row,
            places[row],
            replace(holds, occlusion=True) if clip.tag(row, "flagged") else holds,
            tuple(subjects[words.names] for words in namings),
            columns=columns,
            complete=stated.get(row, complete) and not clip.tag(row, "partial"),
            stated=bool(stated) or complete,
            untouched=bool(clip.tag(row, "untouched")),
            other_points=row in others,
            one_class=one_class,
        )

    return [label(row) for row in places]


def _as_sent(project: Project, holds: Holds, clip: Clip, poses: Poses, places: dict[int, RowPlace]) -> Poses:
    """`poses`, less the changes that our own export or import made to those that the project has."""
    poses = replace(poses, points=poses.points.copy(), box=poses.box.copy())
    for row, place in places.items():
        shifted = holds.corner_origin or clip.tag(row, "from_corner")
        if not (shifted or holds.boxed) or (frame := project.frames.find(place.source, place.frame)) is None:
            continue
        back, known = poses.at(row), known_poses(project, frame)  # `back` is a view, changed in place.
        if shifted:
            predicted = project.runs.all_predictions(frame) if frame.audit else []
            _undo_former_origin(back, known + predicted, holds, frame)
        if holds.boxed is None:
            continue
        # An export draws a box round a subject that has none. Unless someone has changed it, it is no news.
        for ours in known:
            bare = holds.held(ours[np.isnan(ours.box[:, 0])], frame.size)
            made = holds.held(holds.boxed(bare), frame.size).box
            same = (np.abs(made - back.box[:, None]) <= HALF_PIXEL + UNMOVED).all(axis=2)
            back.box[same.any(axis=1)] = np.nan
    return poses


def _undo_former_origin(back: Poses, known: list[Poses], holds: Holds, frame: Frame) -> None:
    """Version 0.1.0 took a picture's corner for our origin, in the files that it read and that it wrote.

    Read as they should be, those files give each point half a pixel up and left of where the project has it.
    Each point and box that differs only so from a known one is put back.
    """
    if not any(map(len, known)):
        return
    ours = Poses.concatenate(known)
    versions = [(ours, from_corner(ours))]
    if holds.clipped:
        versions.append((holds.held(ours, frame.size), holds.held(from_corner(ours), frame.size)))
    for i in range(len(back)):
        for right, former in versions:
            _put_back(back.xy[i], right.xy, former.xy)
            _put_back(back.box[i, None], right.box[:, None], former.box[:, None])


def _put_back(back: np.ndarray, right: np.ndarray, former: np.ndarray) -> None:
    """`back` is (K, D), and is changed in place. The others are (N, K, D)."""
    is_right, is_former = ((np.abs(back - each) <= UNMOVED).all(axis=2) for each in (right, former))
    for k in np.flatnonzero(is_former.any(axis=0) & ~is_right.any(axis=0)):
        back[k] = right[is_former[:, k].argmax(), k]
