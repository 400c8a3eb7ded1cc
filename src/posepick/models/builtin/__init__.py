"""The built-in model. Its modules need PyTorch, and this one does not."""

from importlib.util import find_spec


def available() -> bool:
    return all(find_spec(package) for package in ("torch", "timm", "safetensors"))
