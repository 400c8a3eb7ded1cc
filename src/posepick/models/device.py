"""Which device the user allows the built-in model. Nothing here needs PyTorch."""

import os

from posepick.core.errors import PosepickError

DEVICES = ("auto", "cpu", "cuda", "mps")
passed_over: dict[str, str] = {}
"""The accelerators that this process has found and does not use, each with a note for the user."""


def requested() -> str:
    device = os.environ.get("POSEPICK_DEVICE", "").strip().lower() or "auto"
    if device not in DEVICES:
        raise PosepickError(f"POSEPICK_DEVICE is {device!r}. Give one of: {', '.join(DEVICES)}.")
    return device


def device_notes() -> list[str]:
    return list(passed_over.values())
