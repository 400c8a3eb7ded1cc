"""`inspect` and `score`: questions about one file, with no project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posepick import formats, media, signals
from posepick.core.presets import Keypoints
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery import many_files
from posepick.loop.importing.prediction_checks import check_reach, check_stride, tell_of_stride
from posepick.loop.importing.read_options import need_pictures, read_options, video_near
from posepick.loop.importing.skeletons import names_for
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
    if workspace := formats.open_workspace(path):
        return {
            "format": workspace.format,
            "keypoints": list(workspace.skeleton.names) if workspace.skeleton else [],
            **{
                name: list(map(str, getattr(workspace, name)))
                for name in ("videos", "missing", "labels", "predictions")
            },
        }
    if media.is_image(path):
        width, height = media.image_size(path)
        return {"format": "image", "frames": 1, "width": width, "height": height}
    if media.is_video(path) or (path.is_dir() and not _is_of_poses(path)):
        with media.open_media(path) as source:
            width, height = source.size
            kind = "video" if source.names is None else "images"
            return {
                "format": kind,
                "frames": len(source),
                "width": width,
                "height": height,
                "fps": source.fps,
            }
    return formats.summary(formats.read(path, options=options))


def _is_of_poses(folder: Path) -> bool:
    return many_files.holds_poses(folder, even_with_media=not image_names(folder))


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
    poses: PathLike, *, signal: str = "auto", keypoints: Keypoints | None = None, stride: int | None = None
) -> list[Scored]:
    """Score each frame of a predictions file, for each video in it. Higher is more likely wrong."""
    signals.SIGNALS.get(signal)
    file = formats.read(Path(poses), options=read_options(keypoints, stride, predictions=True))
    need_pictures(file)
    scored = []
    for clip in [clip for clip in file.clips if clip.kind == "predictions"] or file.clips:
        told = Outcome(notes=list(file.notes))
        names_for(file, None, "", told)
        if clip.images is None and file.format == "yolo":
            _check_stride(file, clip, stride, told)
        stills = clip.images is not None or file.format == "coco-results"
        # A frame that such a tool passed over in silence is one in which it found nobody.
        frames = clip.looked_at(int(clip.frames[-1]) + 1) if _has_gaps(clip) else clip.frames
        scores = signals.score_source(_sized(file, clip, told).chunks, frames, signal, video=not stills)
        scored.append(Scored(scores, file.skeleton, clip.video, clip.images, told.notes, file.problems))
    return scored


def _check_stride(file: formats.PoseFile, clip: formats.Clip, stride: int | None, told: Outcome) -> None:
    if video := video_near(file, clip):
        with media.open_media(video) as source:
            check_reach(file, clip, len(source))
            if stride is None:
                check_stride(file, clip, video, len(source), f"posepick score --poses {file.path} --stride N")
    elif stride is None:
        tell_of_stride(file, told)


def _has_gaps(clip: formats.Clip) -> bool:
    return bool(clip.step) and clip.frames[-1] < _MOST_GAP * clip.step * len(clip.frames)


def _sized(file: formats.PoseFile, clip: formats.Clip, told: Outcome) -> formats.Clip:
    """Fractions as pixels of the video, or of a square where it is not at hand."""
    if clip.units != "fractions":
        return clip
    if video := video_near(file, clip):
        with media.open_media(video) as source:
            size = source.size
    else:
        size = _SQUARE, _SQUARE
        told.note(
            f"{file.path} is in fractions of pictures that were not found, so they are taken for squares of "
            f"{_SQUARE} px."
        )
    return clip.in_pixels(lambda _: size)
