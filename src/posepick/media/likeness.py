"""Telling whether two pictures show the same thing, however each was stored."""

import numpy as np
from PIL import Image

_OTHER_DECODER = 10
"""Grey levels by which two decoders may differ in the worst 8x8 block of one video frame."""


def same_picture(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two pictures differ by no more than their decoders or compression may."""
    if ours.shape != theirs.shape:
        return False
    a, b = (np.asarray(Image.fromarray(rgb).convert("F").reduce(8)).ravel() for rgb in (ours, theirs))
    # Decoders disagree on whether black is 0 or 16, so allow for a little gain and an offset.
    gain = np.clip((a.std() + 1) / (b.std() + 1), 0.85, 1.18)
    worst = np.abs((a - a.mean()) - gain * (b - b.mean())).max()
    return bool(worst <= _OTHER_DECODER and abs(a.mean() - b.mean()) <= 20)
