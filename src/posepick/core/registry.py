"""Named implementations: ours, and those that other packages add through entry points."""

from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Generic, TypeVar

from posepick.core.errors import PosepickError, UsageError

T = TypeVar("T")


class Registry(Generic[T]):
    """Maps names to `module:attribute` targets, and imports one only when it is asked for."""

    def __init__(self, noun: str, group: str, ours: dict[str, str]) -> None:
        self._noun, self._group, self._ours = noun, group, ours

    def _targets(self) -> dict[str, str]:
        added = {point.name: point.value for point in entry_points(group=self._group)}
        return self._ours | {name: target for name, target in added.items() if name not in self._ours}

    def names(self) -> list[str]:
        return list(self._targets())

    def is_ours(self, name: str) -> bool:
        return name in self._ours

    def get(self, name: str) -> T:
        target = self._ours.get(name) or self._targets().get(name)
        if target is None:
            raise UsageError(f"There is no {self._noun} {name!r}. Choose from: {', '.join(self.names())}.")
        try:
            found: T = resolve_name(target)
        except Exception as error:  # Another package's code may raise anything.
            raise PosepickError(
                f"The {self._noun} {name} cannot be imported: {error}. Reinstall it."
            ) from error
        return found
