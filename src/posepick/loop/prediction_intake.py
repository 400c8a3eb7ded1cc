"""Bringing another model's predictions in, as a run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Clip, PoseFile
from posepick.loop.label_intake import same_points
from posepick.loop.outcome import Outcome
from posepick.loop.placing import Place
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions


def check_fit(file: PoseFile, clip: Clip, source: Source, allow_mismatch: bool, outcome: Outcome) -> None:
    """Refuse predictions that cannot have been made on this video, and tell of a slight difference."""
    if clip.size and source.is_video and clip.size != source.size and not allow_mismatch:
        raise PosepickError(
            f"{file.path} is for frames of {clip.size[0]}x{clip.size[1]}, and {source.path} has "
            f"{source.size[0]}x{source.size[1]}. Give the video that it was made on."
        )
    reach = int(clip.frames[-1]) + 1 if len(clip.frames) else 0
    length = clip.length or max(reach, source.frames)
    if length == source.frames:
        return
    counts = f"{file.path} has predictions for {length} frames, and {source.path} has {source.frames}."
    # Tools that trust a video's header are often off by a few frames at its end.
    if abs(length - source.frames) > max(5, source.frames / 100) and not allow_mismatch:
        raise PosepickError(
            f"{counts} They were not used, since they may be for another video. If both start at the "
            "same frame and run at the same rate, add --allow-mismatch."
        )
    outcome.notes.append(f"{counts} Rows are matched to frames by their stored numbers.")


def take_predictions(
    project: Project,
    file: PoseFile,
    clip: Clip,
    skeleton: Skeleton,
    fingerprint: str,
    source: Source,
    places: dict[int, Place] | None = None,
) -> Run:
    """Store a clip's predictions for one source. `places` is needed where its rows are images."""
    if known := project.runs.imported_from(fingerprint, source):
        return known

    def stream(target: Predictions) -> None:
        frames, done = clip.frames[clip.frames < source.frames], 0
        for chunk in clip.chunks():
            if len(chunk):
                upto = int(np.searchsorted(frames, chunk.frame[-1], side="right"))
                target.append(replace(chunk, skeleton=skeleton), frames[done:upto])
                done = upto
            report(f"Reading {file.path.name}", done, len(frames))
        target.append(Poses.empty(skeleton), frames[done:])

    def gather(target: Predictions) -> None:
        assert places is not None
        frames = {row: place.frame for row, place in places.items() if place.source == source}
        poses = replace(clip.read().in_frames(list(frames)), skeleton=skeleton)
        target.append(
            poses.with_frames([frames[row] for row in poses.frame.tolist()]), np.unique([*frames.values()])
        )

    fill: Callable[[Predictions], None] = stream if places is None else gather
    return project.runs.add_imported(source, clip.model or file.format, fingerprint, skeleton, fill)


def returned_prelabels(project: Project, poses: Poses, places: dict[int, Place]) -> dict[int, Place] | None:
    """If these "predictions" are only an export's pre-labels come back, the places that have no label yet."""
    waiting, recognised = {}, False
    for row, place in places.items():
        frame = project.frames.find(place.source, place.frame)
        if frame is None or not (sent := project.frames.handed_off(frame)):
            return None
        recognised = recognised or any(same_points(poses.at(row), each) for each in sent)
        if frame.label is None:
            waiting[row] = place
    return waiting if recognised else None
