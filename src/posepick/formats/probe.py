"""A file on its way in: what readers look at to recognise it, each part read once."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from posepick.core.errors import PosepickError
from posepick.formats.model import Hints

T = TypeVar("T")
MAX_JSON_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 24
MAX_ROWS = 100_000_000
MAX_FILES = 2_000_000
_HEAD_BYTES = 1 << 16
# h5py raises RuntimeError for a damaged index.
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, OverflowError, RuntimeError)


@contextmanager
def checking(path: Path, part: str = "it") -> Iterator[None]:
    """Turn what a damaged or mis-shaped file raises into a message that names the file and the part."""
    try:
        yield
    except PosepickError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error
    except UnicodeError as error:
        raise PosepickError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except RecursionError as error:
        raise PosepickError(f"{path} is nested too deeply to be a file of poses.") from error
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise PosepickError(
            f"{path}: cannot read {part}: {cause[:300].rstrip('.')}. Mend the file, or export it again."
        ) from error


def lines(path: Path) -> Iterator[str]:
    """A text file's lines, whatever their endings."""
    with path.open(encoding="utf-8-sig") as text:
        while line := text.readline(MAX_LINE_CHARS):
            if len(line) == MAX_LINE_CHARS:
                raise PosepickError(f"{path} has a line past the limit of {MAX_LINE_CHARS:,} characters.")
            yield line


def load_json(path: Path) -> Any:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise PosepickError(f"{path} is past the limit of 1 GiB for a JSON file. Split it.")
    return json.loads(path.read_bytes())


def files_in(folder: Path) -> list[Path]:
    """A folder's own visible files, in no order."""
    with os.scandir(folder) as entries:
        names = [e.name for e in islice(entries, MAX_FILES + 1) if e.is_file() and e.name[0] != "."]
        if next(entries, None) or len(names) > MAX_FILES:
            raise PosepickError(f"{folder} is past the limit of {MAX_FILES:,} files. Split it by video.")
    return [folder / name for name in names]


class Probe:
    """The file at `path`, and what the user said of it."""

    def __init__(self, path: Path, hints: Hints | None = None) -> None:
        self.path, self.hints = path, hints or Hints()
        self._found: dict[Callable[..., Any], Any] = {}
        with path.open("rb") as file:
            self.head = file.read(_HEAD_BYTES)

    def once(self, look: Callable[["Probe"], T]) -> T:
        """`look(self)`, worked out once however many readers ask."""
        if look not in self._found:
            self._found[look] = look(self)
        found: T = self._found[look]
        return found

    @cached_property
    def h5_names(self) -> frozenset[str]:
        """The top-level names of an HDF5 file; none for another file."""
        if not self.head.startswith(b"\x89HDF\r\n\x1a\n"):
            return frozenset()
        import h5py

        with h5py.File(self.path, "r") as file:
            return frozenset(file)

    @cached_property
    def json(self) -> Any:
        """A JSON file's value, or the first value of JSON lines; None for another file."""
        start = self.head.decode("utf-8-sig", "replace").replace("\r", "\n").lstrip()
        if not re.match(r'\{\s*["}]|\[\s*[\[{\]]', start):
            return None
        if re.match(r"\{.*\}\s*\n\s*\{", start):
            return json.loads(start.partition("\n")[0])
        return load_json(self.path)

    @property
    def first_record(self) -> dict[str, Any]:
        """The first object of a JSON list of objects; empty for another file."""
        value = self.json
        return value[0] if isinstance(value, list) and value and isinstance(value[0], dict) else {}
