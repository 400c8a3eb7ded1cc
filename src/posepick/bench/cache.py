"""Finished steps of a benchmark, kept on disk so that it resumes and so that strategies share them."""

import inspect
import json
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from posepick.core.files import replacing, user_cache
from posepick.strategies import resolve

T = TypeVar("T")
_PACKAGE = Path(__file__).parents[1]


@cache
def code_digest(*parts: str, salt: str = "") -> str:
    """Changes whenever the source of these packages or modules of ours does, and with `salt`."""
    files = [file for part in parts for file in sorted((_PACKAGE / part).rglob("*.py")) or [_PACKAGE / part]]
    return sha256(b"".join(file.read_bytes() for file in files) + salt.encode()).hexdigest()


def strategy_digest(spec: str) -> str:
    """Changes with the code of a pick, the file that defines the strategy, and a file that it reads."""
    strategy = resolve(spec)
    path = getattr(inspect.getmodule(strategy), "__file__", None)
    own = sha256(Path(path).read_bytes()).hexdigest() if path else ""
    shared = "strategies", "signals", "tracking", "loop/picking", "project", "bench/replay.py"
    return code_digest(*shared, salt=own + getattr(strategy, "fingerprint", ""))


class StepCache:
    def __init__(self, *terms: object) -> None:
        """`terms` are all that every step depends on."""
        self._folder, self._terms = user_cache() / "bench", terms

    def path(self, key: tuple[Any, ...]) -> Path:
        return self._folder / sha256(repr((self._terms, key)).encode()).hexdigest()[:32]

    def get(self, key: tuple[Any, ...], work: Callable[[], T]) -> T:
        """The stored result for `key`, or else that of `work`, which JSON must be able to hold."""
        path = self.path(key).with_suffix(".json")
        if not path.exists():
            result = json.dumps(work())
            with replacing(path) as scratch:
                scratch.write_text(result)
        stored: T = json.loads(path.read_text())
        return stored
