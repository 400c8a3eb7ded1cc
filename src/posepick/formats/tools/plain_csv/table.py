"""The rows of a plain CSV as arrays: a number for each number, and a code for each text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Visibility
from posepick.core.skeleton import name_key
from posepick.formats.cells import from_text
from posepick.formats.probe import MAX_ROWS, check_size
from posepick.formats.reading.csv_file import MISSING, Line, Numbers, misfit
from posepick.formats.reading.left_out import batches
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
_BLOCK_CELLS = 100_000
_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|合计|合計|mean|average)\s*:?|.+ total"
)
_SUMMARY = re.compile(r"(?i)(avg|median|min|max|minimum|maximum|std|sd|stdev|count|n)\s*:?")
_FRAME = re.compile(r"[0-9]+([.,]0*)?")


class PlainTable:
    """`points` is (rows, keypoints in a row, POINT_VALUES). A column that the file lacks is NaN or empty."""

    def __init__(self, head: Header) -> None:
        if head.file.path.stat().st_size > MAX_BYTES:
            raise PosepickError("It is past the limit of 1 GiB for a plain CSV. Split it by video.")
        self.head = head
        self.faults: dict[int, str] = {}
        """What is wrong with each line that cannot be used."""
        self.asides: list[int] = []
        """The lines that hold a total, units or a remark."""
        self._words: dict[str, dict[str, int]] = {f: {"": 0} for f in head.fields if f not in _NUMBERS}
        self._numeric = [column for field, column in head.fields.items() if field in _NUMBERS]
        self._numeric += [i for point in head.points.values() for f, i in point.items() if f != "visibility"]
        self._numbers = Numbers(head.file, self._numeric)
        step = _BLOCK_CELLS // len(head.names) + 1
        blocks = [self._block([]), *map(self._block, batches(islice(self._rows(), MAX_ROWS + 1), step))]
        self._numbers.finish()
        self._columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        self.lines, self.points = self._columns["lines"], self._columns["points"]
        check_size(len(self), len(head.names))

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

    def refuse(self, rows: np.ndarray, why: str) -> None:
        """Name the line of the first of these rows, if there is one."""
        if len(lines := self.lines[rows]):
            raise PosepickError(f"Line {lines[0]} {why}")

    def fault(self, wrong: np.ndarray, why: str) -> None:
        for line in self.lines[wrong].tolist():
            self._fault(line, why)

    def _fault(self, line: int, why: str) -> None:
        self.faults.setdefault(line, f"{self.head.file.path}: Line {line} {why}")

    def _rows(self) -> Iterator[tuple[Line, list[str]]]:
        """Each row that may hold a pose, with a cell for each column."""
        head, file, width = self.head, self.head.file, len(self.head.names)
        after_x = {columns["x"] + 1 for columns in head.points.values()}
        places = {head.fields.get(field) for field in ("frame", "video", "image")}
        for number, text in islice(file.rows(), 1, None):
            given = file.cells(text)
            cells = given[:width] + [""] * (width - len(given))
            if not any(cells) or given == head.names:
                continue
            if _is_aside(cells, head):
                self.asides.append(number)
                continue
            if len(given) != width and (fault := misfit(text, given, width, after_x)):
                self._fault(number, fault)
                # Only its frame can be trusted, unless the file ends there.
                whole = len(given) - (not text.endswith("\n"))
                cells = [cell if i in places and i < whole else "" for i, cell in enumerate(cells)]
                text = file.unquoted(cells)
            yield (number, text), cells

    def _block(self, rows: list[tuple[Line, list[str]]]) -> dict[str, np.ndarray]:
        head, lines = self.head, [number for (number, _), _ in rows]
        values = self._numbers.of_rows([line for line, _ in rows], self.faults)
        numbers = dict(zip(self._numeric, values.T, strict=True))

        def texts(column: int) -> list[str]:
            return [cells[column] for _, cells in rows]

        block = {"lines": np.array(lines, np.int64)}
        for field, column in head.fields.items():
            if field in _NUMBERS:
                block[field] = numbers[column].copy()
            elif field == "keypoint" and "group" in head.fields:
                names = list(map(_in_group, texts(column), texts(head.fields["group"])))
                block[field] = self._coded(field, names)
            else:
                block[field] = self._coded(field, texts(column))
        points = np.full((len(rows), len(head.points), len(POINT_VALUES)), np.nan, np.float32)
        for k, columns in enumerate(head.points.values()):
            for field, column in columns.items():
                given = self._flags(texts(column), lines) if field == "visibility" else numbers[column]
                with np.errstate(over="ignore"):
                    points[:, k, POINT_VALUES.index(field)] = given
        for row in np.flatnonzero(np.isinf(points).any(axis=(1, 2))):
            self._fault(lines[row], "has a number that is infinite, or too large. Mend it.")
        points[np.isinf(points)] = np.nan
        return block | {"points": points}

    def _coded(self, field: str, cells: list[str]) -> np.ndarray:
        known = self._words[field]
        codes = {cell: known.setdefault(_word(cell, field), len(known)) for cell in dict.fromkeys(cells)}
        return np.array([codes[cell] for cell in cells], np.int32)

    def _flags(self, cells: list[str], lines: list[int]) -> np.ndarray:
        flags = {cell: _flag(cell.lower()) for cell in dict.fromkeys(cells)}
        for cell, line in zip(cells, lines, strict=True) if None in flags.values() else ():
            if flags[cell] is None:
                self._fault(
                    line,
                    f"has the visibility {cell[:60]!r}. Write 0, 1 or 2, or absent, occluded or visible. "
                    "If it is a confidence, call the column so.",
                )
        return np.array([flags[cell] for cell in cells], float)


def _is_aside(row: Sequence[str], head: Header) -> bool:
    """Whether it holds a total, units or a remark. `row` has a cell for each column, and something in one."""
    frame = row[head.fields["frame"]] if "frame" in head.fields else ""
    first = next(filter(None, row))
    if _FRAME.fullmatch(frame):
        return first != frame and bool(_TOTAL.fullmatch(first))
    if any(form.fullmatch(cell) for form in (_TOTAL, _SUMMARY) for cell in (first, frame)):
        return True
    image = row[head.fields["image"]] if "image" in head.fields else ""
    is_picture = bool(re.search(r"\.\w{2,4}$", image) or re.fullmatch(r"\w\S*", image))
    places = "".join(row[point[axis]] for point in head.points.values() for axis in "xy")
    # With no picture, no number for a frame and none for a point, it has nothing to lose.
    is_title = sum(map(bool, row)) == 1 and not re.fullmatch(r"[-0-9.,]+", first)
    return not is_picture and (is_title or not re.search("[0-9]", frame + places))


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
    return f"{group}_{point}" if group and point.isdecimal() else point


def _word(text: str, field: str) -> str:
    if field in ("instance", "track") and (whole := re.fullmatch(r"([0-9]+)[.,]0+", text)):
        return whole[1]  # pandas writes the numbers of a column with gaps so.
    if text.lower() in ("nan", "na", "n/a", "#n/a", "null", "<na>") or (field, text) == ("track", "-1"):
        return text if field == "keypoint" else ""
    text = from_text(text, numbers=True)
    # A path is left as it is spelt, since it must open.
    return unicodedata.normalize("NFC", text) if field in ("keypoint", "class", "track") else text
