"""A file's rows in the project's terms: each with its place, its pixels and our keypoints."""

from dataclasses import replace

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Holds
from posepick.formats.frame_keys import key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.origin import HALF_PIXEL
from posepick.formats.registry import declared
from posepick.loop.matching.match_images import Place, placed
from posepick.loop.matching.picture_checks import known_poses
from posepick.loop.merging.former_origin import as_known
from posepick.loop.merging.label_changes import FileLabel
from posepick.project import Project

FileLabels = dict[int, tuple[Place, FileLabel]]
"""By their rows."""


def _without_made_boxes(project: Project, holds: Holds, poses: Poses, places: dict[int, Place]) -> Poses:
    """An export draws a box round a subject that has none. Unless someone has changed it, it is no news."""
    if holds.boxed is None:
        return poses
    boxes = poses.box.copy()
    for row, place in places.items():
        if (frame := project.frames.find(place.source, place.frame)) is None:
            continue
        for ours in known_poses(project, frame):
            bare = holds.held(ours[np.isnan(ours.box[:, 0])], frame.size)
            made = holds.held(holds.boxed(bare), frame.size).box
            for i in np.flatnonzero(poses.frame == row):
                if (np.abs(made - boxes[i]) <= HALF_PIXEL + UNMOVED).all(axis=1).any():
                    boxes[i] = np.nan
    return replace(poses, box=boxes)


def file_labels(
    project: Project, file: PoseFile, clip: Clip, places: dict[int, Place], skeleton: Skeleton, complete: bool
) -> FileLabels:
    """`skeleton` is the file's in our present words. `complete` holds where the file does not say."""
    ours, keypoints, holds = project.need_skeleton(), project.keypoints, declared(file.format).holds
    # Keyed pictures have been through an annotation server, whatever the format that they come back in.
    if any(map(key_in, clip.images or ())):
        holds = replace(holds, crowds=False)
    raw, removed = placed(clip, places).read(), keypoints.removed()
    present = raw.placed[:, [name not in removed for name in skeleton.names]]
    shown = present.any(axis=1) | ~raw.placed.any(axis=1)  # The project hides the other subjects too.
    raw = raw[np.asarray(shown)]
    earlier = [
        keypoints.in_our_words(file.skeleton, n) if file.named else skeleton
        for n in range(keypoints.naming())
    ]
    by_names: dict[tuple[str, ...], Poses] = {}
    for words in (*earlier, skeleton):
        if words.names not in by_names:
            poses = replace(raw, skeleton=words).with_skeleton(ours)
            poses = as_known(project, holds, clip, poses, places)
            by_names[words.names] = _without_made_boxes(project, holds, poses, places)
    unknown = ~np.isin(skeleton.names, [*ours.names, *removed])
    others = set(raw.frame[raw.placed[:, unknown].any(axis=1)].tolist())
    stated: dict[int, bool] = {}
    if clip.complete is not None:
        stated = dict(zip(clip.frames.tolist(), clip.complete.tolist(), strict=True))
    columns = np.isin(ours.names, skeleton.names)
    one_class = holds.needs_class and len(raw.category_names) == 1 and bool((raw.category == 0).all())

    def label(row: int) -> FileLabel:
        tags, subjects = clip.tags.get(row, {}), {names: poses.at(row) for names, poses in by_names.items()}
        return FileLabel(
            replace(holds, occlusion=True) if tags.get("flagged") else holds,
            tuple(subjects[words.names] for words in (*earlier, skeleton)),
            columns=columns,
            complete=stated.get(row, complete) and not tags.get("partial"),
            stated=bool(stated) or complete,
            untouched=bool(tags.get("untouched")),
            other_points=row in others,
            one_class=one_class,
        )

    return {row: (place, label(row)) for row, place in places.items()}
