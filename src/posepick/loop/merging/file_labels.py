"""A file's rows in the project's terms: each with its place, its pixels and our keypoints."""

from dataclasses import replace

import numpy as np

from posepick.core.geometry import UNMOVED
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.frame_keys import key_in
from posepick.formats.model import Clip, PoseFile
from posepick.formats.origin import HALF_PIXEL
from posepick.formats.tools.yolo.lines import boxed
from posepick.formats.tools.yolo.rows import as_held
from posepick.loop.matching.match_images import Place, placed
from posepick.loop.merging.former_origin import as_known
from posepick.loop.merging.label_changes import WITHOUT_CROWDS, WITHOUT_FLAGS, FileLabel
from posepick.project import Project

FileLabels = dict[int, tuple[Place, FileLabel]]
"""By their rows."""


def _without_made_boxes(project: Project, poses: Poses, places: dict[int, Place]) -> Poses:
    """An export draws a box round a subject that has none. Unless someone has changed it, it is no news."""
    boxes = poses.box.copy()
    for row, place in places.items():
        if (frame := project.frames.find(place.source, place.frame)) is None:
            continue
        known = [label.poses for label in project.frames.history(frame)] + project.handoffs.of(frame)
        for ours in known:
            bare = as_held(ours[np.isnan(ours.box[:, 0])], frame.size)
            made = as_held(boxed(bare), frame.size).box
            for i in np.flatnonzero(poses.frame == row):
                if (np.abs(made - boxes[i]) <= HALF_PIXEL + UNMOVED).all(axis=1).any():
                    boxes[i] = np.nan
    return replace(poses, box=boxes)


def file_labels(
    project: Project, file: PoseFile, clip: Clip, places: dict[int, Place], skeleton: Skeleton, complete: bool
) -> FileLabels:
    """`skeleton` is the file's in our present words. `complete` holds where the file does not say."""
    ours, keypoints = project.need_skeleton(), project.keypoints
    raw, removed = placed(clip, places).read(), keypoints.removed()
    present = raw.placed[:, [name not in removed for name in skeleton.names]]
    raw = raw[
        np.asarray(present.any(axis=1) | ~raw.placed.any(axis=1))
    ]  # As the project hides such subjects.
    earlier = [
        keypoints.in_our_words(file.skeleton, n) if file.named else skeleton
        for n in range(keypoints.naming())
    ]
    by_names: dict[tuple[str, ...], Poses] = {}
    for words in (*earlier, skeleton):
        if words.names not in by_names:
            poses = replace(raw, skeleton=words).with_skeleton(ours)
            poses = as_known(project, file, clip, poses, places)
            by_names[words.names] = (
                _without_made_boxes(project, poses, places) if file.format == "yolo" else poses
            )
    known = {*ours.names, *removed}
    others = set(
        raw.frame[raw.placed[:, [name not in known for name in skeleton.names]].any(axis=1)].tolist()
    )
    stated = (
        {} if clip.complete is None else dict(zip(clip.frames.tolist(), clip.complete.tolist(), strict=True))
    )
    # Keyed pictures have been through CVAT or Label Studio, whatever the format that they come back in.
    crowdless = file.format in WITHOUT_CROWDS or any(map(key_in, clip.images or ()))

    columns = np.isin(ours.names, skeleton.names)
    one_class = file.format == "coco" and len(raw.category_names) == 1 and bool((raw.category == 0).all())

    def label(row: int) -> FileLabel:
        tags, subjects = clip.tags.get(row, {}), {names: poses.at(row) for names, poses in by_names.items()}
        return FileLabel(
            file,
            tuple(subjects[words.names] for words in (*earlier, skeleton)),
            columns=columns,
            complete=stated.get(row, complete) and not tags.get("partial"),
            stated=bool(stated) or complete,
            flagless=file.format in WITHOUT_FLAGS and not tags.get("flagged"),
            crowdless=crowdless,
            untouched=bool(tags.get("untouched")),
            other_points=row in others,
            one_class=one_class,
        )

    return {row: (place, label(row)) for row, place in places.items()}
