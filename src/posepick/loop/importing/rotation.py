"""Predictions by a tool that passed over a video's rotation tag, as DeepLabCut 3.0.1 does."""

from dataclasses import replace
from functools import partial

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.importing.movement import Movement
from posepick.loop.outcome import Outcome
from posepick.media import Media

_UPRIGHT = (0, 1, 1)
_SEVERAL, _HARDLY_ANY = 0.05, 0.005
"""Shares of the points that lie outside the picture."""


def upright(file: PoseFile, clip: Clip, video: Media, outcome: Outcome, *, trusting: bool = False) -> Clip:
    """The clip in the pixels of the upright video.

    Where nothing shows which way a doubtful tool saw the video, it is refused unless `trusting`.
    """
    if video.turn == _UPRIGHT or file.ours or clip.units != "pixels":
        return clip
    stored = video.size[::-1] if video.turn[0] else video.size
    turned = clip.mapped(partial(_turned, video=video))
    if clip.size and stored != video.size:
        ignored: bool | None = clip.size == stored
    elif (ignored := _by_bounds(clip, turned, video.size)) is None:
        movement = Movement(video)
        poses = clip.mapped(lambda chunk: chunk.in_frames(movement.frames)).read()
        ignored = movement.prefers(_turned(poses, video), poses)
    if ignored:
        told = f"{file.path} was made without the rotation tag of {video.path}, so its points were turned."
        outcome.note(told)
        return replace(turned, size=video.size if clip.size == stored else clip.size)
    if ignored is None and declared(file.format).rows.may_ignore_rotation and not trusting:
        raise PosepickError(
            f"{video.path} has a rotation tag, which some versions of the tool that made {file.path} pass "
            "over, and the points do not show whether it did. Encode the video again with ffmpeg, which "
            "turns it for good, and predict that. If the points are upright, import them with "
            "--allow-mismatch."
        )
    return clip


def _turned(poses: Poses, video: Media) -> Poses:
    """From the stored frames' pixels to the upright ones."""
    transposed, *steps = video.turn
    points, box = poses.points.copy(), poses.box.copy()
    if transposed:
        points[..., :2] = poses.points[..., 1::-1]
        box = box[:, [1, 0, 3, 2]]
    for axis, step in enumerate(steps):
        if step < 0:
            last = video.size[axis] - 1
            points[..., axis] = last - points[..., axis]
            box[:, axis] = last - box[:, axis] - box[:, axis + 2]
    return replace(poses, points=points, box=box)


def _by_bounds(clip: Clip, turned: Clip, size: tuple[int, int]) -> bool | None:
    """Whether only the turned points stay in the picture; False if only the others do."""
    given, other = (share_outside(each, size, 0.52) for each in (clip, turned))
    return given > other if max(given, other) > _SEVERAL and min(given, other) < _HARDLY_ANY else None


def share_outside(clip: Clip, size: tuple[int, int], reach: float) -> float:
    """The share of the first chunk's points that lie over `reach` times a side from the picture's middle."""
    poses, sides = next(clip.chunks()), np.array(size)
    beyond = np.abs(poses.xy[poses.placed] - sides / 2) > reach * sides
    return float(beyond.any(axis=1).sum() / max(len(beyond), 1))
