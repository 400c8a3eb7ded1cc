"""A folder of images as a source of frames."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.media.base import Media
from posepick.media.files import image_names, reading
from posepick.media.images import image_size, read_image


class ImageFolder(Media):
    """The images directly in a folder, in natural order. A `camera.json` marks 16-bit ones as depth."""

    names: list[str]

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.names = image_names(self.path)
        if not self.names:
            raise PosepickError(f"{self.path} holds no images. Give a video or a folder of images.")
        self.size = image_size(self.path / self.names[0])
        self.keyframes = np.arange(len(self.names))
        if (intrinsics := self.path / "camera.json").is_file():
            camera = _read_camera(intrinsics)
            self.camera = camera if self.read(0, raw=True).ndim == 2 else None

    def __len__(self) -> int:
        return len(self.names)

    def _read(self, frames: list[int], max_side: int | None, raw: bool) -> Iterator[np.ndarray]:
        return (read_image(self.path / self.names[frame], raw, max_side) for frame in frames)

    def close(self) -> None:
        """No file stays open between reads."""


def _read_camera(path: Path) -> Camera:
    with reading(path):
        content = path.read_bytes()
    try:
        return Camera.of(json.loads(content))
    except ValueError as error:
        raise PosepickError(
            f"{path} does not give a camera's focal lengths and centre in pixels. Write it as "
            '{"fx": 588, "fy": 587, "cx": 320, "cy": 240}, or remove it if the images are not depth.'
        ) from error
