"""Bringing another model's predictions in, as a run."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from posepick.core.poses import Poses
from posepick.core.progress import report
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Clip, PoseFile
from posepick.loop.importing import prediction_checks as checks
from posepick.loop.importing.read_options import Reading
from posepick.loop.importing.rotation import upright
from posepick.loop.importing.skeletons import skeleton_of
from posepick.loop.matching.match_images import Place, placed
from posepick.loop.matching.match_sources import Placer
from posepick.loop.outcome import Outcome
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
    fingerprint = reading.key_of(file, clip)
    verify: Callable[[Predictions], None] | None = None
    if places is None:
        sources = [source := placer.source_of(file, clip)]
        if known := project.runs.imported_from(fingerprint, source):
            return [known]
        if reading.options.stride is None and not allow_mismatch:
            command = f"posepick import {file.path} --media {source.path} --stride N"
            checks.check_stride(file, clip, source.path, source.frames, command)
        clip = _checked(project, file, clip, fingerprint, source, allow_mismatch, outcome)
        if source.is_video and not allow_mismatch:
            verify = partial(checks.check_movement, project, file, source, outcome)
    else:
        sources = list({place.source.id: place.source for place in places.values()}.values())
    if places and file.format == "coco-results":  # Its rows are bare numbers, of which a few fit anything.
        if not allow_mismatch:
            checks.check_likely(file, clip, sources[0], len(places))
        if sources[0].is_video:
            checks.check_fit(project, file, clip, sources[0], allow_mismatch, outcome)
    skeleton = skeleton_of(project, file, outcome)
    return [
        take_predictions(project, file, clip, skeleton, fingerprint, each, places, verify) for each in sources
    ]


def _checked(
    project: Project,
    file: PoseFile,
    clip: Clip,
    fingerprint: str,
    source: Source,
    allow: bool,
    outcome: Outcome,
) -> Clip:
    """A clip whose rows are frames, turned upright if need be."""
    if not allow:
        checks.check_history(project, file, fingerprint, source)
        checks.check_counting(file, clip, source)
    if video := checks.video_of(project, source):
        clip, told = upright(file, clip, video, trusting=allow)
        if told:
            outcome.note(told)
    checks.check_fit(project, file, clip, source, allow, outcome)
    if not allow:
        checks.check_likely(file, clip, source, len(clip.frames))
    return clip


def take_predictions(
    project: Project,
    file: PoseFile,
    clip: Clip,
    skeleton: Skeleton,
    fingerprint: str,
    source: Source,
    places: dict[int, Place] | None = None,
    verify: Callable[[Predictions], None] | None = None,
) -> Run:
    """Store a clip's predictions for one source. `places` is needed where its rows are images.

    `verify` sees them once they are read, and nothing is kept if it raises.
    """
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
        if verify:
            verify(target)

    def gather(target: Predictions) -> None:
        assert places is not None
        frames = {row: place.frame for row, place in places.items() if place.source == source}
        poses = replace(placed(clip, places).read().in_frames(list(frames)), skeleton=skeleton)
        target.append(
            poses.with_frames([frames[row] for row in poses.frame.tolist()]), np.unique([*frames.values()])
        )

    fill: Callable[[Predictions], None] = stream if places is None else gather
    return project.runs.add_imported(source, clip.model or file.format, fingerprint, skeleton, fill)
