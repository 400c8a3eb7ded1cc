"""Whether predictions were made on a video: by their counts, their history, and where their points lie."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.importing.movement import Movement
from posepick.loop.matching.match_sources import misfit
from posepick.loop.outcome import Outcome, counted
from posepick.media import Media
from posepick.media.files import changed_at
from posepick.project import Project, Source
from posepick.project.predictions import Predictions

LOST_AT_END = 2
"""Frames that another decoder may fail to give at the end of a video."""
_LONG = 500
"""In a shorter video the sampled frames lie close together, so the files' dates must speak too."""


def _refusal(why: str, unless: str) -> PosepickError:
    return PosepickError(
        f"{why} The predictions were not used, since they seem to be for other footage. Predict this video "
        f"again or, if {unless}, add --allow-mismatch."
    )


def video_of(project: Project, source: Source) -> Media | None:
    """None for a folder, and for a video that is away: its predictions are then taken on their counts."""
    with suppress(PosepickError):
        return project.sources.media(source) if source.is_video else None
    return None


def check_fit(
    project: Project, file: PoseFile, clip: Clip, source: Source, allow: bool, outcome: Outcome
) -> None:
    """Refuse predictions for another size or length, unless the video's own header explains the length."""
    if why := misfit(file, clip, source, exact=True):
        if not allow and not _header_explains(project, clip, source):
            raise _refusal(why, "both start at the same frame and run at the same rate")
        outcome.note(f"{why} Rows are matched to frames by their stored numbers.")
    elif declared(file.format).rows.numbering == "every frame" and len(clip.frames) < source.frames:
        outcome.note(
            f"{file.path} has {len(clip.frames):,} of the {source.frames:,} frames of {source.path}."
        )


def _header_explains(project: Project, clip: Clip, source: Source) -> bool:
    if not source.is_video or (clip.size and clip.size != source.size):
        return False
    video = video_of(project, source)
    return explains(
        video.stated_lengths() if video else {source.frames}, clip.length or int(clip.frames[-1]) + 1
    )


def explains(stated: Collection[int], length: int) -> bool:
    """Whether a tool may have counted `length` frames in a video whose header and decoding give `stated`."""
    return min(stated) - LOST_AT_END <= length <= max(stated)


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
        raise _refusal(why, "they are for this one")


def check_counting(file: PoseFile, clip: Clip, source: Source) -> None:
    first, last = clip.frames[[0, -1]].tolist()
    if declared(file.format).rows.may_count_from_1 and first > 0 and last == source.frames:
        raise PosepickError(
            f"{file.path} has the frames {first} to {last}, and those of {source.path} are 0 to {last - 1}. "
            "If it counts from 1, subtract 1 from each."
        )


def _namesakes(project: Project, source: Source) -> list[Source]:
    """The other recordings that had this one's name in this one's folder."""
    return [
        other
        for other in project.sources.all()
        if other.id != source.id
        and (
            other.path == source.path
            or (other.name.partition("~")[0] == source.path.stem and other.path.parent == source.path.parent)
        )
    ]


def check_history(project: Project, file: PoseFile, fingerprint: str, source: Source) -> None:
    """Refuse the very file that the project took in for an earlier recording of this name."""
    if any(project.runs.imported_from(fingerprint, other) for other in _namesakes(project, source)):
        why = f"{file.path} was made for an earlier recording than the present {source.path}."
        raise _refusal(why, "the two are the same footage")


def check_movement(
    project: Project, file: PoseFile, source: Source, outcome: Outcome, stored: Predictions
) -> None:
    """Refuse points that move without their subject, or ahead of it, and a replaced video's leftovers."""
    if (video := video_of(project, source)) is None:
        return
    movement = Movement(video)
    poses = stored.at(movement.around)
    older = changed_at(file.path.stat()) < changed_at(source.path.stat())
    if lag := movement.lag(poses):
        when = f"{counted(abs(lag), 'frame')} {'later' if lag < 0 else 'earlier'}"
        why = f"The points of {file.path} fit what {source.path} shows about {when}, as in a trimmed copy."
    elif movement.misses(poses):
        why = f"The points of {file.path} move where nothing moves in {source.path}."
    elif older and any(other.path == source.path for other in _namesakes(project, source)):
        if movement.confirms(poses):
            return
        why = f"{file.path} is older than {source.path}, which has replaced another recording."
    else:
        return
    # A poor model, which needs labels most, may stray too. So straying alone refuses only an older file.
    if older or (lag and source.frames >= _LONG):
        raise _refusal(why, "they are for this one")
    outcome.note(f"{why} Check the pre-labels on the contact sheet.")
