"""`load_poses`: the poses in any tool's file as arrays, and such arrays in the place of a file."""

from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.presets import Keypoints
from posepick.formats.discovery.beside import video_near
from posepick.formats.model import Clip, PoseFile, ReadOptions
from posepick.formats.reading.clips import chunked
from posepick.loop.importing.incoming import need_pictures, read_options
from posepick.loop.importing.strides import check_reach, check_stride
from posepick.loop.outcome import PathLike


def load_poses(
    file: PathLike,
    *,
    kind: Literal["labels", "predictions"] | None = None,
    video: str | None = None,
    keypoints: Keypoints | None = None,
    stride: int | None = None,
) -> Poses:
    """The poses in a file, in pixels. Where its rows are images, `frame` counts them in natural order.

    A file that has several sets needs `kind`, or the name of a `video`, to say which. `keypoints` and
    `stride` are as for `import_files`.
    """
    opened = formats.read(Path(file), options=read_options(keypoints, stride))
    if opened.problems:
        raise PosepickError("\n".join(opened.problems))
    sets = [clip for clip in opened.clips if len(clip.frames)]
    if not sets:
        return Poses.empty(opened.skeleton)
    wanted = [clip for clip in sets if kind in (None, clip.kind) and (video is None or _is_of(clip, video))]
    if len(wanted) != 1:
        held = "; ".join(clip.kind + (f" of {clip.video}" if clip.video else "") for clip in sets)
        raise PosepickError(f"{opened.path} holds {held}. Choose one of these with `kind` and `video`.")
    if wanted[0].units != "fractions":
        return wanted[0].read()
    if (clip := on_video(opened, wanted[0], stride, "load_poses(FILE, stride=N)")) is None:
        raise PosepickError(
            f"{opened.path} is in fractions of its pictures, which were not found. "
            "Put them, or the video, near it."
        )
    return clip.read()


def _is_of(clip: Clip, video: str) -> bool:
    path = PurePosixPath(clip.video or "")
    return video in (clip.video, path.name, path.stem)


def on_video(file: PoseFile, clip: Clip, stride: int | None, command: str) -> Clip | None:
    """The clip in the pixels of the video near the file, which its stride must fit. None if there is none."""
    if (path := video_near(file, clip)) is None:
        return None
    with media.open_media(path) as footage:
        size, frames = footage.size, len(footage)
    check_reach(file, clip, frames)
    if stride is None:
        check_stride(file, clip, path, frames, command)
    return clip.in_pixels(lambda _: size)


def open_poses(given: PathLike | Poses, options: ReadOptions) -> PoseFile:
    """Poses in memory are taken for the frames of one video."""
    if not isinstance(given, Poses):
        need_pictures(file := formats.read(Path(given), options=options))
        return file
    clip = Clip("predictions" if options.predictions else "labels", chunked(given), np.unique(given.frame))
    return PoseFile(Path(f"<{clip.kind}>"), "", given.skeleton, (clip,))
