"""`inspect` and `score`: questions about one file, with no project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posepick import formats, media, signals
from posepick.core.poses import Poses
from posepick.core.presets import Keypoints
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery import many_files
from posepick.formats.discovery.workspaces import open_workspace
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.files.loading import on_video, open_poses
from posepick.loop.importing.incoming import read_options
from posepick.loop.importing.skeletons import names_for
from posepick.loop.importing.strides import is_strided, tell_of_stride
from posepick.loop.outcome import Outcome, PathLike
from posepick.media.files import image_names

_MOST_GAP = 100
"""Numbers further apart than this on average are those of photographs, not of a video's frames."""
_SQUARE = 1000


def inspect(file: PathLike, *, keypoints: Keypoints | None = None) -> dict[str, Any]:
    """What a video, an image, a folder, a DeepLabCut project or a file of poses holds.

    `keypoints` names the keypoints of a file that does not.
    """
    path, options = Path(file), read_options(keypoints)
    if workspace := open_workspace(path):
        names = list(workspace.skeleton.names) if workspace.skeleton else []
        kinds = ("videos", "missing", "labels", "predictions")
        paths = {kind: list(map(str, getattr(workspace, kind))) for kind in kinds}
        return {"format": workspace.format, "keypoints": names} | paths
    if media.is_image(path):
        width, height = media.image_size(path)
        return {"format": "image", "frames": 1, "width": width, "height": height}
    is_footage = path.is_dir() and not many_files.holds_poses(path, even_with_media=not image_names(path))
    if is_footage or media.is_video(path):
        with media.open_media(path) as source:
            width, height = source.size
            facts = {"frames": len(source), "width": width, "height": height, "fps": source.fps}
            facts |= {"depth": True} if source.camera else {}
            return {"format": "video" if source.names is None else "images"} | facts
    return formats.summary(formats.read(path, options=options))


@dataclass(frozen=True)
class Scored:
    """The scores of one video's, or one set of images', predictions."""

    scores: signals.Scores
    skeleton: Skeleton
    video: str | None
    images: tuple[str, ...] | None
    """The image that each frame number stands for, where the rows are images."""
    notes: list[str]
    """What was guessed or left out in reading them."""
    problems: tuple[str, ...] = ()
    """Those of the notes that name faulty records."""


def score(
    poses: PathLike | Poses,
    *,
    signal: str = "auto",
    keypoints: Keypoints | None = None,
    stride: int | None = None,
) -> list[Scored]:
    """Score each frame of one video's `Poses`, or of each video in a file. Higher is more likely wrong."""
    signals.SIGNALS.get(signal)
    file = open_poses(poses, read_options(keypoints, stride, predictions=True))
    scored = []
    for clip in file.preferring("predictions"):
        told = Outcome(notes=list(file.notes))
        names_for(file, None, "", told)
        clip = _in_pixels(file, clip, stride, told)
        stills = clip.images is not None or declared(file.format).rows.numbering == "image ids"
        frames = clip.frames
        # A frame that such a tool passed over in silence is one in which it found nobody.
        if clip.step and frames[-1] < _MOST_GAP * clip.step * len(frames):
            frames = clip.looked_at(int(frames[-1]) + 1)
        scores = signals.score_source(clip.chunks, frames, signal, video=not stills)
        scored.append(Scored(scores, file.skeleton, clip.video, clip.images, told.notes, file.problems))
    return scored


def _in_pixels(file: PoseFile, clip: Clip, stride: int | None, told: Outcome) -> Clip:
    """Of the video, or of a square where it is not at hand."""
    strided = clip.images is None and is_strided(file)
    if not strided and clip.units != "fractions":
        return clip
    if fitted := on_video(file, clip, stride, f"posepick score --poses {file.path} --stride N"):
        return fitted
    if strided and stride is None:
        tell_of_stride(file, told)
    if clip.units == "fractions":
        told.note(
            f"{file.path} is in fractions of pictures that were not found, so they are taken for squares of "
            f"{_SQUARE} px."
        )
    return clip.in_pixels(lambda _: (_SQUARE, _SQUARE))
