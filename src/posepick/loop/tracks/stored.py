"""The tracks of a project's predictions. They are kept apart, and made again when they are out of date."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from posepick import __version__
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.loop.tracks.making import TrackingOptions, VideoTracks, make_tracks, require_sequence
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions
from posepick.tracking.identities import Guidance
from posepick.tracking.tracks import Doubt

UNTOUCHED = TrackingOptions(raw=True)
"""For poses that only need identities: none is moved, and none left out."""


def options_of(project: Project, source: Source, run: Run) -> TrackingOptions | None:
    """As `predict` was last asked. None for poses that go out as they are, such as another tool's."""
    asked = project.settings.tracking[source.id]
    if run.model and asked is not None:
        return TrackingOptions(**asked)
    return UNTOUCHED if project.settings.mends[source.id] else None


def tracks_of(
    project: Project, source: Source, raw: Predictions, options: TrackingOptions
) -> tuple[VideoTracks, Predictions]:
    labels, mends = _named_poses(project, source)
    said = [[poses.frame.tolist(), poses.to_records()] for poses in (labels, mends)]
    terms = __version__, source.name, source.path.exists(), raw.folder.name, raw.stop, asdict(options), said

    def make(target: Predictions) -> dict[str, Any]:
        require_sequence(raw.chunks, source.is_video, source.path)
        guidance = Guidance(partial(_pictures, project, source), labels, mends)
        return asdict(make_tracks(source.name, raw.chunks, raw.frames(), options, guidance, target))

    found, tracked = project.tracks.get(source, terms, make)
    doubts = [Doubt(each["frame"], tuple(each["tracks"]), each["odds"]) for each in found["doubts"]]
    names = {"tracks": tuple(found["tracks"]), "unplaced": tuple(found["unplaced"])}
    return VideoTracks(**{**found, **names, "doubts": doubts}), tracked


def _pictures(project: Project, source: Source, frames: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """None if the video is away, since exporting does not need it."""
    with suppress(PosepickError):
        yield from project.sources.media(source).read_sound(frames)


def _named_poses(project: Project, source: Source) -> tuple[Poses, Poses]:
    """The labelled frames that have an identity, and the poses that mends named, under today's names."""
    mends = nothing = Poses.empty(project.need_skeleton())
    labelled = [
        each for audit in (False, True) for each in project.frames.labelled(audit=audit, source=source)
    ]
    named = [
        label.poses.with_frames(frame.frame) for frame, label in labelled if (label.poses.track >= 0).any()
    ]
    labels = Poses.concatenate([nothing, *named])
    for mend, poses in project.mends.of(source):
        first, second = mend.names
        if mend.frame is None:
            labels, mends = (_renamed(each, {first: second}) for each in (labels, mends))
        else:
            later = mends.frame >= mend.frame
            mends = Poses.concatenate([mends[~later], _renamed(mends[later], {first: second, second: first})])
        mends = Poses.concatenate([mends[~np.isin(mends.frame, poses.frame)], poses])
    return labels, mends


def _renamed(poses: Poses, names: dict[str, str]) -> Poses:
    return replace(poses, track_names=tuple(names.get(name, name) for name in poses.track_names))
