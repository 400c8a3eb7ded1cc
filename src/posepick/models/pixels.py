"""From a picture and a window to the three channels that a backbone takes."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from posepick.core.errors import PosepickError
from posepick.models.base import Picture
from posepick.models.windows import Window

_NEAR_PERCENTILE = 15


@dataclass(frozen=True, eq=False)
class Cutout:
    pixels: np.ndarray
    """(H, W, 3) uint8."""
    relief: np.ndarray
    """For depth: that of the subject's near surface, and the window's width at that depth, in mm."""


@dataclass(frozen=True)
class Source:
    """A decoded picture."""

    image: Image.Image
    focal: float | None
    """In pixels, for depth."""

    @classmethod
    def of(cls, picture: Picture) -> "Source":
        pixels = picture.load()
        if picture.camera is None and pixels.dtype == np.uint8 and pixels.shape[2:] == (3,):
            return cls(Image.fromarray(pixels), None)
        if picture.camera is not None and pixels.dtype == np.uint16 and pixels.ndim == 2:
            return cls(Image.fromarray(pixels.astype(np.float32)), abs(picture.camera.fx))
        raise PosepickError(
            f"A picture has {pixels.dtype} pixels of the shape {pixels.shape}, and "
            f"{'a' if picture.camera else 'no'} camera. Give 8-bit RGB, or 16-bit depth with its camera."
        )

    def part(self, window: Window) -> "Source":
        """The window as a picture of its own."""
        return Source(window.cut(self.image), self.focal and self.focal / window.step)

    def cutout(self, window: Window) -> Cutout:
        pixels = np.array(window.cut(self.image))
        if self.focal is None:
            return Cutout(pixels, np.array([0, 1], np.float32))
        return _shade(pixels, window.step / self.focal)


def _shade(depth: np.ndarray, pitch: float) -> Cutout:
    """Depth behind the near surface, and its slopes: the same for a subject at any distance.

    `pitch` is a pixel's width over its depth.
    """
    height, width = depth.shape
    middle = depth[height // 4 : -height // 4, width // 4 : -width // 4]
    readings = middle[middle > 0] if middle.any() else depth[depth > 0]
    near = float(np.percentile(readings, _NEAR_PERCENTILE)) if len(readings) else np.nan
    span = near * pitch * width
    with np.errstate(invalid="ignore"):
        behind = np.where(depth > 0, (depth - near) / span, np.inf).clip(-1, 1)
    slopes = [np.arctan(slope * width) / (np.pi / 2) for slope in np.gradient(behind)]
    channels = np.stack([-behind, *slopes], axis=-1)
    return Cutout(np.rint(127.5 * (1 + channels)).astype(np.uint8), np.array([near, span], np.float32))
