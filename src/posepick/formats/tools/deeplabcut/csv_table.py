"""A DeepLabCut table in a CSV file: its heading rows, its rows' names and its values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.cells import from_text
from posepick.formats.probe import MAX_ROWS, Probe, check_size, checking
from posepick.formats.reading.csv_file import MANY_CELLS, CsvFile, Line, Numbers, find_table, misfit
from posepick.formats.reading.left_out import LeftOut, batches
from posepick.formats.tools.deeplabcut.table import VISIBLE, Table, block_rows, heading, pose_columns

_SCORERS, _BELOW_SCORERS = (
    re.compile(rf'(?im)^[,;\t| "]*({word})s?[" ]*[,;\t|]') for word in ("scorer", "individual|bodypart")
)
_JOINED = re.compile(r'(?im)^[,;\t| "]*coords[" ]*[,;\t|][ "]*[^,;\t|\n]+_x\b')
"""SimBA keeps these heading rows, but says all in the last: `coords,Nose_1_x,Nose_1_y,Nose_1_p`."""
_LEVELS = [
    [*scorer, *who, "bodypart", "coord"] for scorer in (["scorer"], []) for who in (["individual"], [])
]
_WORD = re.compile(r"[^\W\d]+( [^\W\d]+)?:?")
_AFTER_X = ("y", "likelihood", VISIBLE)
_MOST_FAULTS = 1000
_FRAME = re.compile(r"-?[0-9]+(?=([.,]0+)?$)")


@dataclass(frozen=True)
class Headings:
    file: CsvFile
    levels: int
    margin: int
    """Empty columns on the left."""
    index: int
    """Columns before the first of values."""
    heads: list[tuple[str, ...]]

    def body(self) -> Iterator[Line]:
        return dropwhile(self._names_the_index, islice(self.file.rows(), self.levels, None))

    def _names_the_index(self, row: Line) -> bool:
        """pandas gives the name of the first column, such as `frame`, a line of its own."""
        is_word = re.fullmatch(r"[^\W\d][\w /]*", self.row_name(row[1]))
        return bool(is_word) and not any(self.file.cells(row[1])[self.index :])

    def row_name(self, text: str) -> str:
        return "/".join(map(from_text, filter(None, self.file.cells(text, self.index)[self.margin :])))


def has_heading_words(probe: Probe) -> bool:
    """Whether a text file was meant as such a table, though its heading rows may be out of order."""
    return not _JOINED.search(probe.text) and all(
        re.search(rf'(?im)(^|[,;\t])"?{word}"?([,;\t]|$)', probe.text) for word in ("scorer", "coords")
    )


def header(probe: Probe) -> Headings | None:
    """The heading rows, under any title; None for a file that has none."""
    if _JOINED.search(probe.text):
        return None
    return find_table(probe, _SCORERS if _SCORERS.search(probe.text) else _BELOW_SCORERS, _headings)


def _headings(file: CsvFile) -> Headings | None:
    rows = [file.cells(text) for _, text in islice(file.rows(), len(_LEVELS[0]))]
    margin = next((i for i, cell in enumerate(rows[0]) if cell), 0)
    words = ["".join(row[margin : margin + 1]).lower().removesuffix("s") for row in rows]
    if not (levels := next((len(each) for each in _LEVELS if each == words[: len(each)]), 0)):
        return None
    # People often remove the row of scorers.
    rows = rows[:levels] if words[0] == "scorer" else [[], *rows[:levels]]
    width = max(i + 1 for row in rows for i, cell in enumerate(row) if cell)
    check_size(0, width)
    rows = [[from_text(heading(cell)) for cell in row] for row in rows]
    rows = [(row + [""] * width)[:width] for row in rows]
    index = next((i for i in range(margin + 1, width) if rows[-1][i]), width)
    for row in rows[:-1]:  # Merged cells name only their first column.
        for i in range(index + 1, width):
            row[i] = row[i] or row[i - 1]
    return Headings(file, levels, margin, index, list(zip(*(row[index:] for row in rows), strict=True)))


class _RowNames:
    """Frame numbers where the first row has one, or else images' paths.

    With `left_out`, a line that cannot be read is recorded there and costs only itself.
    """

    def __init__(self, head: Headings, places: list[int], left_out: LeftOut | None) -> None:
        self.head, self.places, self.left_out = head, places, left_out
        self.unused: set[int] = set()
        """The numbers of the lines that give no row."""
        self.asides: list[str] = []
        self._digits = f"0123456789.eE+-\n{head.file.separator}".encode()
        self._width = head.index + len(head.heads)
        later = (i for i, names in enumerate(head.heads, head.index) if names[-1].lower() in _AFTER_X)
        self._inside_point = {*range(head.index), *later}
        self.numbered = bool(_FRAME.match(next((head.row_name(text) for _, text in head.body()), "")))
        names = self._names()
        self.names = np.fromiter(map(int, names), np.int64) if self.numbered else list(names)
        if len(self.asides) > len(self.names):
            raise self._no_name(min(self.unused), self.asides[0])

    def _names(self) -> Iterator[str]:
        for number, text in islice(self.head.body(), MAX_ROWS + 1):
            if frame := self._plain_frame(text):
                yield frame
                continue
            name = self.head.row_name(text)
            if self.left_out and _WORD.fullmatch(name):  # Such as a spreadsheet's Total.
                self.asides.append(name)
                self.unused.add(number)
                continue
            try:
                yield self._checked(number, text, name)
            except PosepickError as error:
                # A file that ends inside a line was cut off, and has lost more than that line.
                if not (self.left_out and text.endswith("\n")) or len(self.unused) >= _MOST_FAULTS:
                    raise
                self.left_out.add(str(error))
                self.unused.add(number)

    def _is_plain(self, text: str) -> bool:
        """A whole row of nothing but digits needs no closer look."""
        is_whole = text.count(self.head.file.separator) == self._width - 1
        return is_whole and not text.encode().translate(None, self._digits)

    def _plain_frame(self, text: str) -> str | None:
        """The frame number of a row as a program writes it, which nearly all of a long file's are."""
        frame = text[: text.find(self.head.file.separator)]
        if not (self.numbered and self.head.index == 1 and frame.isdecimal() and self._is_plain(text)):
            return None
        if self.left_out:
            self.left_out.sound += 1
        return frame

    def _checked(self, number: int, text: str, name: str) -> str:
        frame, file = _FRAME.match(name), self.head.file
        if not (frame if self.numbered else re.search(r"\.[A-Za-z]\w*$|[/\\]", name)):
            raise self._no_name(number, name)
        if not self._is_plain(text):
            if fault := misfit(text, file.cells(text), self._width, self._inside_point):
                raise PosepickError(f"{file.path}, line {number} {fault}")
            if self.left_out:
                Numbers(file, self.places).of_row((number, text))
        if self.left_out:
            self.left_out.sound += 1
        return frame[0] if frame and self.numbered else name

    def _no_name(self, number: int, name: str) -> PosepickError:
        wanted = "a frame number" if self.numbered else "a frame number or an image's path"
        return PosepickError(
            f"{self.head.file.path}, line {number} starts with {name[:60]!r} where {wanted} belongs. "
            "Mend or remove that line."
        )


def read_csv(head: Headings, left_out: LeftOut | None = None) -> Table:
    """Without `left_out`, a line that is no row refuses the file: writing it back would lose that line."""
    columns, skipped = pose_columns(head.heads)
    places = [head.index + column for column in columns]
    rows = _RowNames(head, places, left_out)
    if left_out:
        left_out.check()
    check_size(len(rows.names), len(columns))

    def blocks() -> Iterator[np.ndarray]:
        numbers = Numbers(head.file, places, exact=not rows.numbered)
        used = (row for row in head.body() if row[0] not in rows.unused)
        step, at_once = block_rows(len(head.heads)), MANY_CELLS // max(places) + 1
        with checking(head.file.path):
            # A block's text is larger than its numbers, so only a part of it is held at a time.
            for _ in range(0, len(rows.names), step):
                yield np.concatenate(list(map(numbers.of_rows, batches(islice(used, step), at_once))))
            numbers.finish()

    spread = head.index - head.margin > 1
    partial = bool(skipped or rows.unused)
    return Table(list(columns.values()), rows.names, blocks, spread, partial, (*skipped, *rows.asides))
