"""Choosing the reader for a path."""

from pathlib import Path

from posepick.media.base import Media
from posepick.media.files import is_stack
from posepick.media.folder import ImageFolder
from posepick.media.video import Video


def open_media(
    path: Path | str, index_dir: Path | None = None, *, keep_index: bool = True, white: float | None = None
) -> Media:
    """Open a video, a TIFF stack or a folder of images.

    A video's index is sought in `index_dir`, and may be kept there. `white` is the scale that a project has
    settled on for pictures of over 8 bits.
    """
    opened: Media
    if Path(path).is_dir():
        opened = ImageFolder(path)
    elif is_stack(path):
        from posepick.media.stack import Stack

        opened = Stack(path)
    else:
        opened = Video(path, index_dir, keep_index)
    if white:
        opened.white = white
    return opened
