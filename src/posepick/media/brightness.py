"""Showing pixels of more than 8 bits, which often use only a part of their range."""

from collections.abc import Iterable

import numpy as np

SAMPLED = 32
"""The pictures of a source that its scale is chosen from."""
_UNKNOWN = 65535
"""What depth cameras write where they measured nothing."""
_MOST_CLIPPED = 0.01


def white_of(pictures: Iterable[np.ndarray], so_far: float | None = None) -> float | None:
    """The value to show as white in all of these pictures, or None if there are none.

    For whole numbers it is the end of the least of 8, 10, 12... bits that holds them, and for floats a power
    of two. An 8-bit picture widened to 16 comes back as it was. The value `so_far` stays, unless it would
    turn over a hundredth of some picture white.
    """
    tops, widened, floats, clipped = [], True, False, 0.0
    for values in pictures:
        known = np.isfinite(values) & (values != _UNKNOWN)
        tops.append(float(values.max(where=known, initial=0)))
        floats |= values.dtype.kind == "f"
        widened = widened and values.dtype == np.uint16 and _is_widened(values)
        if so_far:
            clipped = max(clipped, float(np.mean(known & (values > so_far))))
    if so_far and clipped <= _MOST_CLIPPED:
        return so_far
    if not tops:
        return None
    if floats:
        return float(2 ** np.ceil(np.log2(max(tops) or 1)))
    bits = 16 if widened else max(int(max(tops)).bit_length(), 8)
    return float(1 << (bits + bits % 2))


def _is_widened(values: np.ndarray) -> bool:
    low = values & 255
    return bool(((low == values >> 8) | (low == 0)).all())


def to_rgb(pixels: np.ndarray, white: float | None = None) -> np.ndarray:
    """(H, W, 3) uint8 from grey or RGB pixels of any depth. `white` is the source's, or else their own."""
    if pixels.dtype != np.uint8:
        white = white or white_of([pixels]) or 1
        scaled = np.nan_to_num(pixels.astype(np.float32) * np.float32(256 / white))
        pixels = scaled.clip(0, 255).astype(np.uint8)
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=2)
