"""Single images, through Pillow."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from posepick.core.errors import PosepickError
from posepick.core.files import reading, replacing
from posepick.media.brightness import to_rgb

MAX_PIXELS = 80_000_000
"""The largest image or video frame that is read."""

FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")
_WHITE_TAG = "posepick white"
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def too_large(path: Path) -> PosepickError:
    return PosepickError(f"{path} is over the limit of {MAX_PIXELS:,} pixels a picture. Scale it down.")


def fit(size: tuple[int, int], max_side: int | None) -> tuple[int, int]:
    """`size`, shrunk in proportion until no side exceeds `max_side`."""
    scale = 1 if max_side is None else min(1, max_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def image_size(path: Path | str) -> tuple[int, int]:
    """Upright width and height, from the header alone."""
    with _opened(Path(path)) as image:
        width, height = image.size
        if isinstance(image, TiffImagePlugin.TiffImageFile):  # Its `size` is upright in some Pillows only.
            width, height = image.tag_v2[ExifTags.Base.ImageWidth], image.tag_v2[ExifTags.Base.ImageLength]
        return (height, width) if _orientation(image) in (5, 6, 7, 8) else (width, height)


def read_image(
    path: Path | str, raw: bool = False, max_side: int | None = None, white: float | None = None
) -> np.ndarray:
    """Upright (H, W, 3) uint8 pixels. With `raw`, a 16-bit single-channel image stays (H, W) uint16.

    `white` is the scale of the image's source, where it has over 8 bits.
    """
    with _opened(Path(path)) as image:
        turn = None if image.format == "TIFF" else UPRIGHT.get(_orientation(image))  # Pillow turns a TIFF.
        size = fit(image.size, max_side)
        image.draft(None, size)
        if _is_deep(image):
            values, white = np.asarray(image), white or _tagged_white(image)
            image = Image.fromarray(_as_uint16(values) if raw else to_rgb(_native(values), white))
        else:
            image = (image.convert("RGBA") if image.mode == "P" else image).convert("RGB")
        if max_side is not None:
            # Averaging depths would invent surfaces between a subject and its background.
            method = Image.Resampling.BOX if image.mode == "RGB" else Image.Resampling.NEAREST
            image = image.resize(size if max(image.size) > max_side else image.size, method)
        return np.array(image if turn is None else image.transpose(turn))


def deep_values(path: Path) -> np.ndarray | None:
    """The values of an image of over 8 bits. Any other gives None, and is not decoded."""
    with _opened(path) as image:
        return _native(np.asarray(image)) if _is_deep(image) else None


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def _native(values: np.ndarray) -> np.ndarray:
    """Pillow gives 16-bit values in either byte order, or widened to 32 bits."""
    fits = values.dtype.kind != "f" and values.max() <= 65535
    return _as_uint16(values) if fits else values


def save_png(pixels: np.ndarray, path: Path | str, white: float | None = None) -> None:
    """Write (H, W, 3) uint8 or (H, W) uint16 pixels atomically.

    Its only tag is the `white` of 16-bit pixels, by which `read_image` then shows them.
    """
    tags = PngImagePlugin.PngInfo()
    if white and pixels.ndim == 2:
        tags.add_text(_WHITE_TAG, str(int(white)))
    with replacing(Path(path)) as scratch:
        Image.fromarray(pixels).save(scratch, "PNG", compress_level=1, pnginfo=tags)


def _tagged_white(image: Image.Image) -> float | None:
    text = str(image.info.get(_WHITE_TAG, ""))
    return float(text) if text.isdecimal() else None


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    with reading(path), path.open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(file, formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise too_large(path)
            yield image
        except Image.DecompressionBombError as error:
            raise too_large(path) from error
        except UnidentifiedImageError as error:
            raise PosepickError(
                f"{path} is not a PNG, JPEG, BMP, TIFF, PPM or WebP image. Convert or replace it."
            ) from error
        except (OSError, SyntaxError, ValueError, struct.error) as error:
            raise PosepickError(f"{path} is a damaged image ({error}). Copy it again.") from error


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation in the header. (A PNG's own `getexif` would decode the whole picture.)"""
    try:
        return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, struct.error):  # Broken tags leave the pixels usable.
        return 1


def _as_uint16(values: np.ndarray) -> np.ndarray:
    """Any deep single-channel image as uint16; floats from 0 to 1 span the range."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        values = np.rint(values * 65535 if values.max() <= 1 else values)
    return values.clip(0, 65535).astype(np.uint16)
