"""A folder of images as a source of frames."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import reading
from posepick.core.geometry import Camera
from posepick.media.base import BadFramesError, Media
from posepick.media.files import image_names
from posepick.media.images import deep_values, image_size, read_image


class ImageFolder(Media):
    """The images directly in a folder, in natural order. A `camera.json` marks 16-bit ones as depth."""

    names: list[str]

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.names = image_names(self.path)
        if not self.names:
            raise PosepickError(f"{self.path} holds no images. Give a video or a folder of images.")
        self.size = self._first_size()
        self.keyframes = np.arange(len(self.names))
        if camera := stated_camera(self.path):
            first = islice(self.read_sound(self.keyframes, raw=True), 1)
            self.camera = camera if any(pixels.ndim == 2 for _, pixels in first) else None

    def _first_size(self) -> tuple[int, int]:
        """Of the first image that has a readable header."""
        for name in self.names:
            with suppress(PosepickError):
                return image_size(self.path / name)
        return image_size(self.path / self.names[0])

    def __len__(self) -> int:
        return len(self.names)

    def _read(self, frames: list[int], max_side: int | None, raw: bool) -> Iterator[np.ndarray]:
        for frame in frames:
            try:
                pixels = read_image(self.path / self.names[frame], raw, max_side, None if raw else self.white)
            except PosepickError as error:
                raise BadFramesError(str(error), range(frame, frame + 1)) from error
            yield pixels

    def _deep_values(self, frame: int) -> np.ndarray | None:
        return deep_values(self.path / self.names[frame])


def stated_camera(folder: Path) -> Camera | None:
    """What the folder's `camera.json` says, if it has one."""
    if not (path := folder / "camera.json").is_file():
        return None
    with reading(path):
        content = path.read_bytes()
    try:
        return Camera.of(json.loads(content))
    except ValueError as error:
        raise PosepickError(
            f"{path} does not give a camera's focal lengths and centre in pixels. Write it as "
            '{"fx": 588, "fy": 587, "cx": 320, "cy": 240}, or remove it if the images are not depth.'
        ) from error
