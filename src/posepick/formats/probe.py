"""A file on its way in: what readers look at to recognise it, each part read once."""

import csv
import errno
import io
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
from posepick.formats import hdf5
from posepick.formats.model import ReadOptions

T = TypeVar("T")
MAX_JSON_BYTES = 1 << 30
MAX_LINE_CHARS = 1 << 24
MAX_ROWS = 100_000_000
MAX_COLUMNS = 30_000
MAX_FILES = 2_000_000
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_HEAD_BYTES = 1 << 16
# h5py raises RuntimeError for a damaged index.
DAMAGE = (OSError, ValueError, LookupError, OverflowError, RuntimeError, csv.Error)


@contextmanager
def checking(path: Path, part: str = "it") -> Iterator[None]:
    """Turn what a damaged or mis-shaped file raises into a message that names the file and the part.

    A TypeError or AttributeError is our own bug, and passes through. So check the kind of each value where
    it is read: `reading/records.py` does that for JSON and YAML, and `hdf5.py` for HDF5.
    """
    try:
        yield
    except PosepickError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error
    except (*DAMAGE, MemoryError) as error:
        raise PosepickError(_message(path, part, error)) from error


def _message(path: Path, part: str, error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        if path.suffix.lower() in (".h5", ".nwb", ".slp"):
            return f"{path} holds damaged text{_near(error)}. Restore it from a backup."
        return f"{path} is not UTF-8 text{_near(error)}. Save it again as UTF-8."
    if isinstance(error, RecursionError):
        return f"{path} is nested too deeply to be a file of poses."
    if isinstance(error, MemoryError):
        return f"{path} does not fit in the memory that is free. Split it, or use a machine with more."
    if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
        return _refused_by_the_system(path, error)
    return (
        f"{path}: cannot read {part}: {_cause(error)[:300].rstrip('.')}. Mend the file, or export it again."
    )


def _near(error: UnicodeDecodeError) -> str:
    start = error.object[max(error.start - 20, 0) : error.start].splitlines()[-1:]
    text = b"".join(start).decode(errors="ignore")
    return f", just after {text!r}" if text.strip() and text.isprintable() else ""


def _refused_by_the_system(path: Path, error: OSError) -> str:
    """The file is not at fault."""
    other = error.filename and Path(error.filename) != path
    subject = f"{error.filename}, which {path} needs," if other else str(path)
    if isinstance(error, FileNotFoundError):
        return f"{subject} does not exist. Check the path."
    if isinstance(error, PermissionError):
        return f"{subject} may not be opened. Check its permissions, and close any program that has it open."
    return f"{subject} cannot be read: {os.strerror(error.errno or 0)}. Check the path and its disk."


def _cause(error: Exception) -> str:
    """In the user's terms. A reader words its own causes as a ValueError, or a KeyError of what it lacks."""
    said = str(error)
    if isinstance(error, json.JSONDecodeError):
        place = f"line {error.lineno}, column {error.colno}"
        if error.pos >= len(error.doc.rstrip()) or said.startswith("Unterminated string"):
            return f"its JSON ends too early, at {place}, so it was probably cut off"
        return f"its JSON is broken at {place}, where it has {error.doc[error.pos : error.pos + 20]!r}"
    if re.search(r"line [0-9]+ column [0-9]+ \(char", said):  # From sleap-io's own parser.
        return "the JSON inside it is broken"
    if isinstance(error, KeyError):
        name = re.search(r"(?:object|attribute:) ('[^']*')", said)  # h5py puts it in a sentence.
        if name or "Unable to " not in said:
            return f"{name[1] if name else said} is missing"
    if number := re.match(r"(?:could not convert string to float|invalid literal for int.*?): (.*)", said):
        return f"{number[1]} stands where a number belongs"
    if isinstance(error, OverflowError) or re.match("cannot convert float|Exceeds the limit", said):
        return "it has a number that is too large, or not finite"
    if isinstance(error, IndexError) or re.search("inhomogeneous|reshape|broadcast|to unpack|zip\\(", said):
        return "a list has more or fewer values than the format needs"
    if re.search("^.?(Can't|Unable to) ", said):
        return "its HDF5 data is damaged"
    return said


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise PosepickError(
            f"It is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns. Split it."
        )


def decoded(start: bytes) -> str:
    """The start of a file as text to recognise it by, with a newline for each line ending."""
    return io.TextIOWrapper(io.BytesIO(start), "utf-8-sig", "replace").read()


def lines(path: Path) -> Iterator[str]:
    """A text file's lines, whatever their endings."""
    with path.open(encoding="utf-8-sig") as text:
        while line := text.readline(MAX_LINE_CHARS):
            if len(line) == MAX_LINE_CHARS:
                raise PosepickError(f"{path} has a line past the limit of {MAX_LINE_CHARS:,} characters.")
            yield line


def check_json_size(path: Path) -> None:
    if path.stat().st_size > MAX_JSON_BYTES:
        raise PosepickError(f"{path} is past the limit of 1 GiB for a JSON file. Split it.")


def load_json(path: Path) -> Any:
    check_json_size(path)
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

    def __init__(self, path: Path, options: ReadOptions | None = None) -> None:
        self.path, self.options = path, options or ReadOptions()
        self._found: dict[Callable[..., Any], Any] = {}
        with path.open("rb") as file:
            self.head = file.read(_HEAD_BYTES)
        self.text = decoded(self.head)

    def once(self, look: Callable[["Probe"], T]) -> T:
        """`look(self)`, worked out once however many readers ask."""
        if look not in self._found:
            self._found[look] = look(self)
        found: T = self._found[look]
        return found

    @cached_property
    def h5_names(self) -> frozenset[str]:
        """The top-level names of an HDF5 file; none for another file."""
        if not self.head.startswith(hdf5.SIGNATURE):
            return frozenset()
        with hdf5.open_h5(self.path, whole=False) as file:
            return frozenset(file)

    @cached_property
    def json(self) -> Any:
        """A JSON file's value, or the first value of JSON lines; None for another file."""
        start = self.text.lstrip()
        if not JSON_START.match(start):
            return None
        if re.match(r"\{.*\}\s*\n\s*\{", start):
            return json.loads(start.partition("\n")[0])
        return load_json(self.path)
