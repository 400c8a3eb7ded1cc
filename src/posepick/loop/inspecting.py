"""`inspect` and `score`: questions about one file, with no project."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from posepick import formats, media, signals
from posepick.core.skeleton import Skeleton
from posepick.loop.outcome import PathLike


def inspect(file: PathLike) -> dict[str, Any]:
    """What a video, an image, an image folder, a DeepLabCut project or a file of poses holds."""
    path = Path(file)
    if workspace := formats.open_workspace(path):
        return {
            "format": "deeplabcut-project",
            "keypoints": list(workspace.skeleton.names) if workspace.skeleton else [],
            **{
                name: list(map(str, getattr(workspace, name)))
                for name in ("videos", "missing", "labels", "predictions")
            },
        }
    if media.is_image(path):
        width, height = media.image_size(path)
        return {"format": "image", "frames": 1, "width": width, "height": height}
    if path.is_dir() or media.is_video(path):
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
    return formats.summary(formats.read(path))


@dataclass(frozen=True)
class Scored:
    """The scores of one video's, or one set of images', predictions."""

    scores: signals.Scores
    skeleton: Skeleton
    video: str | None
    images: tuple[str, ...] | None
    """The image that each frame number stands for, where the rows are images."""


def score(poses: PathLike, *, signal: str = "auto") -> list[Scored]:
    """Score each frame of a predictions file, for each video in it. Higher is more likely wrong."""
    signals.SIGNALS.get(signal)
    file = formats.read(Path(poses))
    scored = []
    for clip in [clip for clip in file.clips if clip.kind == "predictions"] or file.clips:
        stills = clip.images is not None or file.format == "coco-results"
        scores = signals.score_source(clip.chunks, clip.frames, signal, video=not stills)
        scored.append(Scored(scores, file.skeleton, clip.video, clip.images))
    return scored
