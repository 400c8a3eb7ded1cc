"""Reads a table from CSV, as the tools write it and as spreadsheets save it again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.cells import Decimals, from_text, split
from posepick.formats.probe import MAX_ROWS, Probe, checking, lines
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.tools.deeplabcut.table import (
    Table,
    block_rows,
    check_size,
    heading,
    other_columns,
    pose_columns,
)

_STARTS = [
    re.compile(rf'(?im)^[,;\t| "]*(?:{word})s?[" ]*([,;\t|])') for word in ("scorer", "individual|bodypart")
]
_LEVELS = [
    [*scorer, *who, "bodypart", "coord"] for scorer in (["scorer"], []) for who in (["individual"], [])
]
_WORDS = ("scorer", "coords")
_WORD = re.compile(r"[^\W\d]+( [^\W\d]+)?:?")
_MOST_FAULTS = 1000
_FRAME = re.compile(r"-?[0-9]+(?=([.,]0+)?$)")


@dataclass(frozen=True)
class Headings:
    separator: str
    end: int
    """The number of its last line."""
    margin: int
    """Empty columns on the left."""
    index: int
    """Columns before the first of values."""
    heads: list[tuple[str, ...]]

    def cells(self, line: str) -> list[str]:
        return split(line, self.separator)


def has_heading_words(probe: Probe) -> bool:
    """Whether a text file was meant as such a table, though its heading rows may be out of order."""
    return all(re.search(rf'(?im)(^|[,;\t])"?{word}"?([,;\t]|$)', probe.text) for word in _WORDS)


def header(probe: Probe) -> Headings | None:
    """The heading rows, under any title; None for a file that has none."""
    found = next(filter(None, (start.search(probe.text) for start in _STARTS)), None)
    if not found or b"\0" in probe.head:
        return None
    rows: list[list[str]] = []
    for end, line in enumerate(lines(probe.path), 1):
        if (rows or found.re.match(line)) and any(cells := split(line, found[1])):
            rows.append(cells)
            margin = next(i for i, cell in enumerate(rows[0]) if cell)
            levels = ["".join(row[margin : margin + 1]).lower().removesuffix("s") for row in rows]
            if levels in _LEVELS:
                # People often remove the row of scorers.
                return _header(rows if levels[0] == "scorer" else [[], *rows], found[1], end, margin)
            if len(rows) == len(_LEVELS[0]):
                break
    return None


def _header(rows: list[list[str]], separator: str, end: int, margin: int) -> Headings:
    width = max(i + 1 for row in rows for i, cell in enumerate(row) if cell)
    check_size(0, width)
    rows = [[from_text(heading(cell)) for cell in row] for row in rows]
    rows = [(row + [""] * width)[:width] for row in rows]
    index = next((i for i in range(margin + 1, width) if rows[-1][i]), width)
    for row in rows[:-1]:  # Merged cells name only their first column.
        for i in range(index + 1, width):
            row[i] = row[i] or row[i - 1]
    return Headings(separator, end, margin, index, list(zip(*(row[index:] for row in rows), strict=True)))


def _body(path: Path, head: Headings) -> Iterator[tuple[int, str]]:
    """The lines under the header that are not empty, with their numbers."""
    blank = f' \t\n"{head.separator}'
    rest = islice(enumerate(lines(path), 1), head.end, None)
    body = ((number, line) for number, line in rest if line.lstrip(blank))
    return dropwhile(lambda row: _names_the_index(row[1], head), body)


def _names_the_index(line: str, head: Headings) -> bool:
    """pandas gives the name of the first column, such as `frame`, a line of its own."""
    name = _row_name(line, head)
    return bool(re.fullmatch(r"[^\W\d][\w /]*", name)) and not any(head.cells(line)[head.index :])


def _row_name(line: str, head: Headings) -> str:
    cells = head.cells(line) if '"' in line else line.split(head.separator, head.index)
    return "/".join(from_text(name) for cell in cells[head.margin : head.index] if (name := cell.strip()))


class _Rows:
    """Finds the rows' names: frame numbers where the first row has one, or else images' paths.

    With `left_out`, a line that cannot be read is recorded there and costs only itself.
    """

    def __init__(self, path: Path, head: Headings, places: list[int], left_out: LeftOut | None) -> None:
        self.path, self.head, self.places, self.left_out = path, head, places, left_out
        self.unused: set[int] = set()
        """The numbers of the lines that give no row."""
        self.asides: list[str] = []
        self._digits = re.compile(rf"[0-9.eE+\-\n{head.separator}]*")
        self.numbered = bool(_FRAME.match(next((_row_name(line, head) for _, line in _body(path, head)), "")))
        names = self._names()
        self.names = np.fromiter(map(int, names), np.int64) if self.numbered else list(names)
        if len(self.asides) > len(self.names):
            raise self._no_name(min(self.unused), self.asides[0])

    def _names(self) -> Iterator[str]:
        for number, line in islice(_body(self.path, self.head), MAX_ROWS + 1):
            name = _row_name(line, self.head)
            if self.left_out and _WORD.fullmatch(name):  # Such as a spreadsheet's Total.
                self.asides.append(name)
                self.unused.add(number)
                continue
            try:
                yield self._checked(number, line, name)
            except PosepickError as error:
                # A file that ends inside a line was cut off, and has lost more than that line.
                if not (self.left_out and line.endswith("\n")) or len(self.unused) >= _MOST_FAULTS:
                    raise
                self.left_out.add(str(error))
                self.unused.add(number)

    def _checked(self, number: int, line: str, name: str) -> str:
        frame = _FRAME.match(name)
        if not (frame if self.numbered else re.search(r"\.[A-Za-z]\w*$|[/\\]", name)):
            raise self._no_name(number, name)
        if self.left_out:
            head = self.head
            whole = line.count(head.separator) == head.index + len(head.heads) - 1
            if not (whole and self._digits.fullmatch(line)):
                _Numbers(self.path, head, self.places).row(number, line)
            self.left_out.sound += 1
        return frame[0] if frame and self.numbered else name

    def _no_name(self, number: int, name: str) -> PosepickError:
        wanted = "a frame number" if self.numbered else "a frame number or an image's path"
        return PosepickError(
            f"{self.path}, line {number} starts with {name[:60]!r} where {wanted} belongs. "
            "Mend or remove that line."
        )


class _Numbers(Decimals):
    """Turns lines into values."""

    def __init__(self, path: Path, head: Headings, places: list[int]) -> None:
        super().__init__(path)
        self.head, self.places = head, [head.index + place for place in places]
        self.width = head.index + len(head.heads)

    def block(self, rows: list[tuple[int, str]]) -> np.ndarray:
        values = self._plain([line for _, line in rows])
        return np.array([self.row(*row) for row in rows]) if values is None else values

    def _plain(self, texts: list[str]) -> np.ndarray | None:
        """The quick way, for lines just as the tools write them; None for any others."""
        if self.head.separator != "," or any(t.count(",") != self.width - 1 or '"' in t for t in texts):
            return None
        filled = (t.rstrip("\n").replace(",,", ",nan,").replace(",,", ",nan,") for t in texts)
        try:
            return np.loadtxt(
                [t + "nan" if t.endswith(",") else t for t in filled],
                delimiter=",",
                comments=None,
                usecols=self.places,
                ndmin=2,
            )
        except ValueError:
            return None

    def row(self, number: int, line: str) -> list[float]:
        cells = self.head.cells(line)
        # Spreadsheets leave out a row's empty last cells. A cut-off file ends inside a point or a line.
        cut = len(cells) < self.width and (
            not line.endswith("\n") or len(cells) < self.head.index or self._inside_point(cells)
        )
        if cut or any(cells[self.width :]):
            raise PosepickError(
                f"{self.path}, line {number} has {len(cells)} cells where the header has {self.width}. "
                "Mend that line, or export the file again."
            )
        return [self.number(cells[i], number) if i < len(cells) else np.nan for i in self.places]

    def _inside_point(self, cells: list[str]) -> bool:
        return bool(cells[-1]) and self.head.heads[len(cells) - self.head.index][-1].lower() in (
            "y",
            "likelihood",
            "visible",
        )


def read_csv(path: Path, head: Headings, left_out: LeftOut | None = None) -> Table:
    """Without `left_out`, a line that is no row refuses the file: writing it back would lose that line."""
    columns = pose_columns(head.heads)
    rows = _Rows(path, head, list(columns), left_out)
    if left_out:
        left_out.check()
    check_size(len(rows.names), len(columns))

    def blocks() -> Iterator[np.ndarray]:
        numbers = _Numbers(path, head, list(columns))
        rest = (row for row in _body(path, head) if row[0] not in rows.unused)
        with checking(path):
            while some := list(islice(rest, block_rows(len(head.heads)))):
                yield numbers.block(some)
            numbers.finish()

    spread = head.index - head.margin > 1
    skipped = other_columns(head.heads, columns)
    partial = bool(skipped or rows.unused)
    return Table(list(columns.values()), rows.names, blocks, spread, partial, (*skipped, *rows.asides))
