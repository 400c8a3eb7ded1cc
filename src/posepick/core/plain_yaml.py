"""YAML that a user hands over, read within limits."""

from pathlib import Path
from typing import Any

from posepick.core.errors import PosepickError

MAX_BYTES = 1 << 22
MAX_DEPTH = 50
MAX_VALUES = 1_000_000
"""With every alias written out, since a few lines of aliases can stand for billions of values."""


def read_text(path: Path) -> str:
    """The text of a YAML file, with its line endings as they are."""
    if path.stat().st_size > MAX_BYTES:
        raise PosepickError(f"{path} is past the limit of 4 MiB for a YAML file.")
    return path.read_bytes().decode()


def load(text: str) -> Any:
    """Only text, lists and dicts, so that a keypoint named 1 or "no" keeps its name. Raises ValueError."""
    import yaml

    class Loader(yaml.BaseLoader):
        depth = values = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            alias, before = self.check_event(yaml.AliasEvent), self.values
            self.depth += 1
            if self.depth > MAX_DEPTH:
                raise ValueError(f"it is nested past the limit of {MAX_DEPTH} levels")
            node = super().compose_node(parent, index)
            self.depth -= 1
            # An alias inside its own anchor has no size yet, and stands for values without end.
            self.values += sizes.get(id(node), MAX_VALUES) if alias else 1
            if self.values > MAX_VALUES:
                raise ValueError(f"with its aliases it is past the limit of {MAX_VALUES:,} values")
            sizes[id(node)] = self.values - before
            return node

    sizes: dict[int, int] = {}
    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
