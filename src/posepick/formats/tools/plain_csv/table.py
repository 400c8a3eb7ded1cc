"""The rows of a plain CSV as arrays: a number for each number, and a code for each text."""

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Visibility
from posepick.core.skeleton import name_key
from posepick.formats.cells import MISSING, Decimals, NotANumberError, from_text
from posepick.formats.probe import MAX_ROWS, lines
from posepick.formats.tools.plain_csv.asides import is_aside
from posepick.formats.tools.plain_csv.columns import BOX, Header

MAX_BYTES = 1 << 30
POINT_VALUES = ("x", "y", "depth", "confidence", "visibility", "z")
WORD = 10
"""Added to a flag that is given as a word, and so cannot be a yes or no that is spelt 1 or 0."""
_NUMBERS = ("frame", "instance_score", "area", *BOX)
_FLAGS = {flag.name.lower(): flag + WORD for flag in Visibility} | {
    **dict.fromkeys(("true", "yes"), Visibility.VISIBLE + WORD),
    **dict.fromkeys(("false", "no"), Visibility.ABSENT + WORD),
    "unlabeled": Visibility.UNLABELLED + WORD,
}
_BLOCK_CELLS = 500_000


class PlainTable:
    """`points` is (rows, keypoints in a row, POINT_VALUES). A column that the file lacks is NaN or empty."""

    def __init__(self, path: Path, head: Header) -> None:
        if path.stat().st_size > MAX_BYTES:
            raise PosepickError("It is past the limit of 1 GiB for a plain CSV. Split it by video.")
        self._path, self._head, self._decimals = path, head, Decimals(path)
        self.faults: dict[int, str] = {}
        """What is wrong with each line that cannot be used."""
        self.asides: list[int] = []
        """The lines that hold a total, units or a remark."""
        self._words: dict[str, dict[str, int]] = {f: {"": 0} for f in head.fields if f not in _NUMBERS}
        blocks = [self._block([], []), *(self._block(*block) for block in self._blocks(path))]
        self._decimals.finish()
        self._columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        self.lines, self.points = self._columns["lines"], self._columns["points"]

    def __len__(self) -> int:
        return len(self.lines)

    def numbers(self, field: str) -> np.ndarray:
        return self._columns.get(field, np.broadcast_to(np.nan, len(self)))

    def codes(self, field: str) -> np.ndarray:
        """An index into `words` for each row. 0 is an empty cell."""
        return self._columns.get(field, np.broadcast_to(0, len(self)))

    def words(self, field: str) -> list[str]:
        return list(self._words.get(field, [""]))

    def check_spelling(self, field: str) -> None:
        """Refuse `nose` beside `Nose`, which would pass for two keypoints, or split a subject in two."""
        seen: dict[str, str] = {}
        for code, word in enumerate(self.words(field)):
            if (other := seen.setdefault(name_key(word).removesuffix("."), word)) not in (word, ""):
                self.refuse(self.codes(field) == code, f"has {word!r} where others have {other!r}. Use one.")

    def refuse(self, wrong: np.ndarray, why: str) -> None:
        """Name the first line of the rows that are `wrong`, if any is."""
        if wrong.any():
            raise PosepickError(f"Line {self.lines[wrong.argmax()]} {why}")

    def fault(self, wrong: np.ndarray, why: str) -> None:
        for line in self.lines[wrong].tolist():
            self._fault(line, why)

    def _fault(self, line: int, why: str) -> None:
        self.faults.setdefault(line, f"{self._path}: Line {line} {why}")

    def _blocks(self, path: Path) -> Iterator[tuple[list[int], list[list[str]]]]:
        rows, done = self._rows(path), 0
        while some := list(islice(rows, _BLOCK_CELLS // len(self._head.names) + 1)):
            if (done := done + len(some)) > MAX_ROWS:
                raise PosepickError(f"It is past the limit of {MAX_ROWS:,} rows. Split it by video.")
            yield [number for number, _ in some], [row for _, row in some]

    def _rows(self, path: Path) -> Iterator[tuple[int, list[str]]]:
        head, width = self._head, len(self._head.names)
        rest = islice(lines(path), head.line, None)
        reader = csv.reader(rest, delimiter=head.separator, skipinitialspace=True, strict=True)
        ends = {columns["x"] + 1 for columns in head.points.values()}
        places = {head.fields.get(field) for field in ("frame", "video", "image")}
        last: tuple[int, list[str]] | None = None

        def padded(row: list[str]) -> list[str]:
            return row[:width] + [""] * (width - len(row))

        def ragged(number: int, row: list[str], cut: bool) -> list[str]:
            """Only its frame can be trusted, unless the line ends there."""
            self._fault(
                number,
                f"has {len(row)} cells where the header has {width}. Mend it, or export the file again.",
            )
            return padded([cell if i in places else "" for i, cell in enumerate(row[: len(row) - cut])])

        def checked(number: int, row: list[str]) -> tuple[int, list[str]]:
            # Spreadsheets may leave out a row's empty last cells. A cut-off line ends inside a point.
            if "".join(row[width:]).strip() or (len(row) < width and len(row) in ends and row[-1]):
                return number, ragged(number, row, cut=False)
            return number, padded(row)

        try:
            for row in reader:
                number = head.line + reader.line_num
                if not "".join(row[:width]).strip() or (row[-1:] == head.names[-1:] and row == head.names):
                    continue
                if is_aside(padded(row), head):
                    self.asides.append(number)
                    continue
                if last:
                    yield checked(*last)
                last = number, row
        except csv.Error as error:
            raise ValueError(f"line {head.line + reader.line_num}: {error}") from error
        if last:
            cut = min(ends) <= len(last[1]) < width and last[0] == number and not _ends_a_line(path)
            yield (last[0], ragged(*last, cut=True)) if cut else checked(*last)

    def _block(self, numbers: list[int], rows: list[list[str]]) -> dict[str, np.ndarray]:
        cells = list(zip(*rows, strict=False)) or [()] * len(self._head.names)
        block = {"lines": np.array(numbers, np.int64)}
        if "group" in self._head.fields and "keypoint" in self._head.fields:
            groups, point = cells[self._head.fields["group"]], self._head.fields["keypoint"]
            cells[point] = tuple(map(_in_group, cells[point], groups))
        for field, column in self._head.fields.items():
            if field in _NUMBERS:
                block[field] = self._values(cells[column], numbers)
            else:
                known = self._words[field]
                spelt = {cell: _word(cell, field) for cell in dict.fromkeys(cells[column])}
                codes = {cell: known.setdefault(word, len(known)) for cell, word in spelt.items()}
                block[field] = np.array([codes[cell] for cell in cells[column]], np.int32)
        points = np.full((len(rows), len(self._head.points), len(POINT_VALUES)), np.nan, np.float32)
        for k, columns in enumerate(self._head.points.values()):
            for field, column in columns.items():
                read = self._flags if field == "visibility" else self._values
                with np.errstate(over="ignore"):
                    points[:, k, POINT_VALUES.index(field)] = read(cells[column], numbers)
        for row in np.flatnonzero(np.isinf(points).any(axis=(1, 2))):
            self._fault(numbers[row], "has a number that is infinite, or too large. Mend it.")
        points[np.isinf(points)] = np.nan
        return block | {"points": points}

    def _values(self, cells: Sequence[str], numbers: list[int]) -> np.ndarray:
        if self._head.separator == "," and "," not in self._decimals.marks:
            try:  # The quick way, for numbers just as programs write them.
                values = np.array([cell or "nan" for cell in cells], float)
            except ValueError:
                pass
            else:
                if (dotted := next((i for i, cell in enumerate(cells) if "." in cell), None)) is not None:
                    self._decimals.number(cells[dotted].strip(), numbers[dotted])
                return values
        return np.array([self._number(cell, line) for cell, line in zip(cells, numbers, strict=True)])

    def _number(self, cell: str, line: int) -> float:
        try:
            return self._decimals.number(cell.strip(), line)
        except NotANumberError as error:
            self.faults.setdefault(line, str(error))
            return np.nan

    def _flags(self, cells: Sequence[str], numbers: list[int]) -> np.ndarray:
        flags = {cell: _flag(cell.strip().lower()) for cell in dict.fromkeys(cells)}
        for cell, line in zip(cells, numbers, strict=True) if None in flags.values() else ():
            if flags[cell] is None:
                self._fault(
                    line,
                    f"has the visibility {cell[:60]!r}. Write 0, 1 or 2, or absent, occluded or visible. "
                    "If it is a confidence, call the column so.",
                )
        return np.array([flags[cell] for cell in cells], float)


def _flag(word: str) -> float | None:
    """A flag, or a visibility from 0 to 1; None for anything else."""
    if word in _FLAGS or word in MISSING or word == "nan":
        return _FLAGS.get(word, np.nan)
    try:
        value = float(word.replace(",", "."))
    except ValueError:
        return None
    return value if 0 <= value <= 1 or value == Visibility.VISIBLE else None


def _in_group(point: str, group: str) -> str:
    """MediaPipe numbers the landmarks of the body, the face and each hand from 0."""
    return f"{group.strip()}_{point.strip()}" if group.strip() and point.strip().isdecimal() else point


def _word(cell: str, field: str) -> str:
    text = cell.strip()
    if field in ("instance", "track") and (whole := re.fullmatch(r"([0-9]+)[.,]0+", text)):
        return whole[1]  # pandas writes the numbers of a column with gaps so.
    if text.lower() in ("nan", "na", "n/a", "#n/a", "null", "<na>") or (field, text) == ("track", "-1"):
        return text if field == "keypoint" else ""
    text = from_text(text, numbers=True)
    # A path is left as it is spelt, since it must open.
    return unicodedata.normalize("NFC", text) if field in ("keypoint", "class", "track") else text


def _ends_a_line(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, 2)
        return file.read() in b"\r\n"
