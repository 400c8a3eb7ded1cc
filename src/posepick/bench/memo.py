"""Finished steps of a benchmark, kept on disk so that it resumes and so that strategies share them."""

import inspect
import json
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from posepick.core.files import replacing

T = TypeVar("T")
_PACKAGE = Path(__file__).parents[1]


@cache
def code_digest(*parts: str, salt: str = "") -> str:
    """Changes whenever the source of these packages or modules of ours does, and with `salt`."""
    files = [file for part in parts for file in sorted(_PACKAGE.glob(f"{part}/**/*.py")) or [_PACKAGE / part]]
    return sha256(b"".join(file.read_bytes() for file in files) + salt.encode()).hexdigest()


def source_digest(function: Callable[..., object]) -> str:
    """Changes whenever the file that defines a plug-in does."""
    module = inspect.getmodule(function)
    path = getattr(module, "__file__", None)
    return sha256(Path(path).read_bytes()).hexdigest() if path else ""


class Memo:
    def __init__(self, folder: Path, *terms: object) -> None:
        """`terms` are all that every step depends on."""
        self._folder, self._terms = folder, terms

    def get(self, key: tuple[Any, ...], work: Callable[[], T]) -> T:
        """The stored result for `key`, or else that of `work`, which JSON must be able to hold."""
        path = self._folder / f"{sha256(repr((self._terms, key)).encode()).hexdigest()[:32]}.json"
        if not path.exists():
            result = json.dumps(work())
            with replacing(path) as scratch:
                scratch.write_text(result)
        stored: T = json.loads(path.read_text())
        return stored
