"""The built-in model. Its modules need PyTorch, and this one does not."""

import os
from importlib.util import find_spec

passed_over: dict[str, str] = {}
"""The accelerators that this process has found and does not use, each with a note for the user."""


def device_notes() -> list[str]:
    return list(passed_over.values())


def requested_device() -> str:
    return os.environ.get("POSEPICK_DEVICE", "").strip().lower() or "auto"


def available() -> bool:
    return all(find_spec(package) for package in ("torch", "timm", "safetensors"))
