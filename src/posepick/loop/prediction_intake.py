"""Bringing another model's predictions in, as a run."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Clip, PoseFile
from posepick.loop.hinting import Reading
from posepick.loop.image_placing import Place, placed
from posepick.loop.outcome import Outcome
from posepick.loop.placing import Placer, misfit
from posepick.loop.skeleton_intake import skeleton_of
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions


def take_run(
    project: Project,
    file: PoseFile,
    clip: Clip,
    placer: Placer,
    reading: Reading,
    places: dict[int, Place] | None,
    allow_mismatch: bool,
    outcome: Outcome,
) -> list[Run]:
    """Check a clip's predictions against their footage, and store them. `places`: its rows are images."""
    if places is None:
        sources = [placer.source_of(file, clip)]
        if not allow_mismatch:
            check_counting(file, clip, sources[0], reading.hints.stride)
        check_fit(file, clip, sources[0], allow_mismatch, outcome)
        if not allow_mismatch:
            check_likely(file, clip, sources[0], len(clip.frames))
    else:
        sources = list({place.source.id: place.source for place in places.values()}.values())
    if places and file.format == "coco-results":  # Its rows are bare numbers, of which a few fit anything.
        if not allow_mismatch:
            check_likely(file, clip, sources[0], len(places))
        if sources[0].is_video:
            check_fit(file, clip, sources[0], allow_mismatch, outcome)
    skeleton, fingerprint = skeleton_of(project, file, outcome), reading.key_of(file, clip)
    return [take_predictions(project, file, clip, skeleton, fingerprint, each, places) for each in sources]


def check_fit(file: PoseFile, clip: Clip, source: Source, allow_mismatch: bool, outcome: Outcome) -> None:
    """Refuse predictions that cannot have been made on this video, and tell of a slight difference."""
    if not allow_mismatch and (why := misfit(file, clip, source)):
        raise PosepickError(
            f"{why} The predictions were not used, since they may be for another video. If both start at "
            "the same frame and run at the same rate, add --allow-mismatch."
        )
    if why := misfit(file, clip, source, exact=True):
        outcome.note(f"{why} Rows are matched to frames by their stored numbers.")
    elif file.format in ("openpose", "csv") and len(clip.frames) < source.frames:
        outcome.note(
            f"{file.path} has {len(clip.frames):,} of the {source.frames:,} frames of {source.path}."
        )


def check_likely(file: PoseFile, clip: Clip, source: Source, found: int) -> None:
    """Refuse a file that states no length or size, if most of its frames or points are not the source's."""
    why = None
    if 2 * found < len(clip.frames):
        why = f"Only {found:,} of the {len(clip.frames):,} pictures in {file.path} are in {source.path}."
    elif source.is_video and clip.units == "pixels" and not (clip.length or clip.size):
        poses, size = next(clip.chunks()), np.array(source.size)
        outside = (np.abs(poses.xy[poses.placed] - size / 2) > 0.6 * size).any(axis=1)
        if 2 * outside.sum() > len(outside):
            why = f"Most points of {file.path} lie outside the {size[0]}x{size[1]} frames of {source.path}."
    if why:
        raise PosepickError(
            f"{why} The predictions were not used, since they seem to be for other footage. "
            "If they are not, add --allow-mismatch."
        )


def check_counting(file: PoseFile, clip: Clip, source: Source, stride: int | None) -> None:
    """Refuse frame numbers that look as if they were counted in another way than ours."""
    first, last = clip.frames[[0, -1]].tolist()
    if file.format == "yolo" and stride is None and 2 * (last + 1) <= source.frames:
        raise PosepickError(
            f"{file.path} ends at file number {last + 1}, and {source.path} has {source.frames} frames, as "
            "when YOLO is run with vid_stride. Give that number, or 1 if it saw every frame: "
            f"posepick import {file.path} --media {source.path} --stride N"
        )
    if file.format == "csv" and first > 0 and last == source.frames:
        raise PosepickError(
            f"{file.path} has the frames {first} to {last}, and those of {source.path} are 0 to {last - 1}. "
            "If it counts from 1, subtract 1 from each."
        )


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
    if places is None:
        clip = clip.in_pixels(lambda _: source.size)

    def stream(target: Predictions) -> None:
        frames, done = clip.looked_at(source.frames), 0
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
        poses = replace(placed(clip, places).read().in_frames(list(frames)), skeleton=skeleton)
        target.append(
            poses.with_frames([frames[row] for row in poses.frame.tolist()]), np.unique([*frames.values()])
        )

    fill: Callable[[Predictions], None] = stream if places is None else gather
    return project.runs.add_imported(source, clip.model or file.format, fingerprint, skeleton, fill)
