"""Images for the page. A request names a frame, never a file."""

from io import BytesIO

import numpy as np
from PIL import Image

from posepick import media
from posepick.core.errors import PosepickError
from posepick.project import Frame, Project
from posepick.web.reading import neighbour_of


def kept(frame: Frame) -> bytes:
    """The project's copy as a PNG that a browser shows as the model sees it."""
    try:
        stored = frame.image.read_bytes()
        mode = Image.open(BytesIO(stored)).mode
    except OSError as error:
        raise PosepickError(
            f"{frame.image} is missing or damaged. Delete what is left, and run `posepick relink FOLDER`."
        ) from error
    return stored if mode == "RGB" else _encoded(media.read_image(frame.image), "PNG", compress_level=1)


def neighbour(project: Project, frame: Frame, offset: int) -> bytes:
    """A JPEG, which is quick to make. No label is placed on it."""
    footage = project.sources.media(project.sources.get(frame.source))
    return _encoded(footage.read(neighbour_of(project, frame, offset)), "JPEG", quality=95)


def _encoded(pixels: np.ndarray, kind: str, **options: int) -> bytes:
    Image.fromarray(pixels).save(out := BytesIO(), kind, **options)
    return out.getvalue()
