"""The one reader of CSV files, as programs write them and as spreadsheets save them again.

The csv module splits a row and NumPy converts its numbers. pandas' parser is quicker, but importing it takes
longer than reading most files, and it does not tell a cut-off row from one with empty cells. So it gets only
long runs of predictions whose rows have been checked.
"""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.probe import Probe, lines

T = TypeVar("T")
Line = tuple[int, str]
"""A row's line number, and its text."""
MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}
_SEPARATORS = ",;\t|"
_MOST_TRIED = 50
MANY_CELLS = 500_000
"""From this many, pandas is worth its import."""
_GROUPED = re.compile(r"-?[0-9]{1,3}([ ,.'\u2019][0-9]{3})+([.,][0-9]+)?")


@dataclass(frozen=True)
class CsvFile:
    path: Path
    separator: str
    title_lines: int

    @cached_property
    def _dialect(self) -> Any:
        return csv.reader([], delimiter=self.separator, skipinitialspace=True).dialect

    def rows(self) -> Iterator[Line]:
        """The rows under the title that are not empty."""
        blank = f' \t\n"{self.separator}'
        rest = islice(enumerate(lines(self.path), 1), self.title_lines, None)
        for number, text in rest:
            # A quoted cell may hold line breaks, and the csv module finds its end.
            if '"' in text and text.count('"') % 2:
                looked_at, taken = tee(chain([text], (more for _, more in rest)))
                reader = csv.reader(looked_at, self._dialect, strict=True)
                try:
                    next(reader)
                except csv.Error as error:
                    raise csv.Error(f"line {number} has a quotation mark that is not closed") from error
                text = "".join(islice(taken, reader.line_num))
            if text.lstrip(blank):
                yield number, text

    def cells(self, text: str, most: int | None = None) -> list[str]:
        """A row's cells, or its first `most`."""
        if '"' in text:
            cells = next(csv.reader([text], self._dialect))
        else:
            cells = text.split(self.separator, most or -1)
        return list(map(str.strip, cells[:most]))

    def unquoted(self, cells: Sequence[str]) -> str:
        """A row's text with each cell in its place, for a parser that knows no quotation marks."""
        return self.separator.join([cell.replace(self.separator, "?") for cell in cells])


def find_table(probe: Probe, mark: re.Pattern[str], header_of: Callable[[CsvFile], T | None]) -> T | None:
    """The first header that starts on a line with `mark`, whatever the title above it and the separator."""
    if "\0" in probe.text or not mark.search(probe.text):
        return None
    marked = ((above, line) for above, line in enumerate(probe.text.split("\n")) if mark.search(line))
    for above, line in islice(marked, _MOST_TRIED):
        for separator in sorted(filter(line.count, _SEPARATORS), key=line.count, reverse=True):
            with suppress(csv.Error):
                if header := header_of(CsvFile(probe.path, separator, above)):
                    return header
    return None


def misfit(text: str, cells: list[str], width: int, inside_point: Container[int]) -> str | None:
    """What is wrong with a row's length. `inside_point` holds the lengths that would split a point."""
    # Spreadsheets may leave out a row's empty last cells. A cut-off row ends inside a point or a line.
    cut = len(cells) < width and (not text.endswith("\n") or (len(cells) in inside_point and cells[-1]))
    if cut or any(cells[width:]):
        return f"has {len(cells)} cells where the header has {width}. Mend it, or export the file again."
    return None


class NotANumberError(PosepickError):
    """A cell that holds no number however it is read, so that the fault is its row's and not the file's."""


class Numbers:
    """Reads the numbers in some columns, and holds the whole file to one decimal mark."""

    def __init__(self, file: CsvFile, columns: Sequence[int], *, exact: bool = True) -> None:
        """Unless `exact`, a number's sixteenth digit may be off, and the rows' lengths must be sound."""
        self._exact = exact
        self._file, self._columns, self._width = file, columns, max(columns) + 1
        self._marks: dict[str, str] = {}
        self._only_thousands = True

    def of_rows(self, rows: Sequence[Line], faults: dict[int, str] | None = None) -> np.ndarray:
        """With `faults`, a cell that holds no number is NaN, and is told there under its line's number."""
        if not rows:
            return np.empty((0, len(self._columns)))
        is_long = not self._exact and len(rows) * self._width >= MANY_CELLS
        try:
            values = self._by_pandas(rows) if is_long else self._by_numpy(rows)
        except ValueError:  # Decimal commas, words for a missing value, or a fault to find.
            return np.array([self.of_row(row, faults) for row in rows])
        if "." not in self._marks:
            self.of_row(rows[int(np.modf(values)[0].any(axis=1).argmax())])  # Notes the decimal point.
        return values

    def _by_numpy(self, rows: Sequence[Line]) -> np.ndarray:
        texts, columns = (self._filled(text) for _, text in rows), [i + 1 for i in self._columns]
        return np.loadtxt(texts, delimiter=self._file.separator, comments=None, usecols=columns, ndmin=2)

    def _by_pandas(self, rows: Sequence[Line]) -> np.ndarray:
        import pandas as pd

        content, columns = io.BytesIO("".join([text for _, text in rows]).encode()), list(self._columns)
        table = pd.read_csv(content, sep=self._file.separator, header=None, usecols=columns, dtype=float)
        return np.asarray(table[columns])

    def _filled(self, text: str) -> str:
        """A row after one more separator, with `nan` for R's `NA` and for each empty or lacking cell."""
        mark = self._file.separator
        if '"' in text:
            quoted = "".join(text.split('"')[1::2])
            text = self._file.unquoted(self._file.cells(text)) if mark in quoted else text.replace('"', "")
        text = mark + text.rstrip("\n").replace("NA", "nan") + mark * max(self._width - text.count(mark), 1)
        return text.replace(2 * mark, f"{mark}nan{mark}").replace(2 * mark, f"{mark}nan{mark}")

    def of_row(self, row: Line, faults: dict[int, str] | None = None) -> list[float]:
        line, text = row
        cells, values = self._file.cells(text) + [""] * self._width, []
        for column in self._columns:
            try:
                values.append(self._number(cells[column], line))
            except NotANumberError as error:
                if faults is None:
                    raise
                faults.setdefault(line, str(error))
                values.append(np.nan)
        return values

    def _number(self, cell: str, line: int) -> float:
        if cell.lower() in MISSING:
            return np.nan
        try:
            cell = unicodedata.normalize("NFKC", cell)
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise (PosepickError if _GROUPED.fullmatch(cell) else NotANumberError)(
                f"{self._file.path}, line {line}: {cell[:60]!r} is not a plain number. "
                "Save numbers without units or thousands separators."
            ) from None
        if (mark := "," if "," in cell else "." if "." in cell else "") and mark not in self._marks:
            self._marks[mark] = f"{cell!r} on line {line}"
            if len(self._marks) > 1:
                raise PosepickError(
                    f"{self._file.path} has both {' and '.join(self._marks.values())}, so the decimal mark "
                    "is unclear. Save it with one decimal mark and no thousands separators."
                )
        if mark and self._only_thousands:
            self._only_thousands = bool(re.fullmatch(r"[1-9],[0-9]{3}", cell))
        return value

    def finish(self) -> None:
        if "," in self._marks and self._only_thousands:
            raise PosepickError(
                f"{self._file.path}: {self._marks[',']} may have a decimal comma or a thousands separator. "
                "Save it with decimal points and no thousands separators."
            )
