"""Exact frames from videos and image folders."""

from pathlib import Path

from posepick.media.base import Media
from posepick.media.files import find_media, fingerprint, is_image, is_video
from posepick.media.folder import ImageFolder
from posepick.media.images import MAX_PIXELS, image_size, read_image, save_png, to_rgb
from posepick.media.video import Video
from posepick.media.writer import VideoWriter

__all__ = [
    "MAX_PIXELS",
    "ImageFolder",
    "Media",
    "Video",
    "VideoWriter",
    "find_media",
    "fingerprint",
    "image_size",
    "is_image",
    "is_video",
    "open_media",
    "read_image",
    "save_png",
    "to_rgb",
]


def open_media(path: Path | str, index_dir: Path | None = None, *, keep_index: bool = True) -> Media:
    """Open a video or a folder of images. A video's index is sought in `index_dir`, and may be kept there."""
    return ImageFolder(path) if Path(path).is_dir() else Video(path, index_dir, keep_index)
