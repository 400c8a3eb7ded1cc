"""A file's rows in the project's terms: each with its place, its pixels and our keypoints."""

from dataclasses import replace

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.frame_keys import key_in
from posepick.formats.model import Clip, PoseFile
from posepick.loop.former_origin import as_known
from posepick.loop.image_placing import Place, placed
from posepick.loop.label_changes import WITHOUT_CROWDS, WITHOUT_FLAGS, FileLabel
from posepick.project import Project

FileLabels = dict[int, tuple[Place, FileLabel]]
"""By their rows."""


def file_labels(
    project: Project, file: PoseFile, clip: Clip, places: dict[int, Place], skeleton: Skeleton, complete: bool
) -> FileLabels:
    """`skeleton` is the file's in our present words. `complete` holds where the file does not say."""
    ours, keypoints = project.need_skeleton(), project.keypoints
    raw = placed(clip, places).read()
    earlier = [
        keypoints.in_our_words(file.skeleton, n) if file.named else skeleton
        for n in range(keypoints.naming())
    ]
    by_names: dict[tuple[str, ...], Poses] = {}
    for words in (*earlier, skeleton):
        if words.names not in by_names:
            poses = replace(raw, skeleton=words).with_skeleton(ours)
            by_names[words.names] = as_known(project, file, clip, poses, places)
    known = {*ours.names, *keypoints.removed()}
    others = set(
        raw.frame[raw.placed[:, [name not in known for name in skeleton.names]].any(axis=1)].tolist()
    )
    stated = (
        {} if clip.complete is None else dict(zip(clip.frames.tolist(), clip.complete.tolist(), strict=True))
    )
    # Keyed pictures have been through CVAT or Label Studio, whatever the format that they come back in.
    crowdless = file.format in WITHOUT_CROWDS or any(map(key_in, clip.images or ()))

    def label(row: int) -> FileLabel:
        tags, subjects = clip.tags.get(row, {}), {names: poses.at(row) for names, poses in by_names.items()}
        return FileLabel(
            file,
            tuple(subjects[words.names] for words in (*earlier, skeleton)),
            complete=stated.get(row, complete) and not tags.get("partial"),
            stated=bool(stated) or complete,
            flagless=file.format in WITHOUT_FLAGS and not tags.get("flagged"),
            crowdless=crowdless,
            untouched=bool(tags.get("untouched")),
            other_points=row in others,
        )

    return {row: (place, label(row)) for row, place in places.items()}
