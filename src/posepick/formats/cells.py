"""The cells of CSV files: text that stays text in a spreadsheet, and numbers as spreadsheets save them."""

import csv
import re
import unicodedata
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError

MAX_COLUMNS = 30_000
MISSING = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "-"}
_GROUPED = re.compile(r"-?[0-9]{1,3}([ ,.'\u2019][0-9]{3})+([.,][0-9]+)?")
_FORMULA = r"[=+\-@\t\r]"
_NUMBER = r"(?!(0|[1-9][0-9]{0,14})$)[0-9][0-9eE.,:/\-]*$"  # Such as 007, 1e5 and 1-2, but not 7.
_VALUE = r"(?i:nan?|#?n/a|null|<na>|true|false)$"


def as_text(name: str, *, numbers: bool = False) -> str:
    """A name as a cell that no spreadsheet takes for a formula or, with `numbers`, for another value."""
    return f"'{name}" if re.match(f"'*({_risky(numbers)})", name) else name


def from_text(cell: str, *, numbers: bool = False) -> str:
    return cell[1:] if cell.startswith("'") and re.match(f"'+({_risky(numbers)})", cell) else cell


def _risky(numbers: bool) -> str:
    return f"{_FORMULA}|{_NUMBER}|{_VALUE}" if numbers else _FORMULA


def split(line: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(error) from error


class NotANumberError(PosepickError):
    """A cell that holds no number however it is read, so that the fault is its row's and not the file's."""


class Decimals:
    """Turns cells into numbers, and holds the whole file to one decimal mark."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks: dict[str, str] = {}
        self.only_thousands = True

    def number(self, cell: str, line: int) -> float:
        if cell.lower() in MISSING:
            return np.nan
        try:
            cell = unicodedata.normalize("NFKC", cell)
            value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise (PosepickError if _GROUPED.fullmatch(cell) else NotANumberError)(
                f"{self.path}, line {line}: {cell[:60]!r} is not a plain number. "
                "Save numbers without units or thousands separators."
            ) from None
        if (mark := "," if "," in cell else "." if "." in cell else "") and mark not in self.marks:
            self.marks[mark] = f"{cell!r} on line {line}"
            if len(self.marks) > 1:
                raise PosepickError(
                    f"{self.path} has both {' and '.join(self.marks.values())}, so the decimal mark is "
                    "unclear. Save it with one decimal mark and no thousands separators."
                )
        if mark and self.only_thousands:
            self.only_thousands = bool(re.fullmatch(r"[1-9],[0-9]{3}", cell))
        return value

    def finish(self) -> None:
        if "," in self.marks and self.only_thousands:
            raise PosepickError(
                f"{self.path}: {self.marks[',']} may have a decimal comma or a thousands separator. "
                "Save it with decimal points and no thousands separators."
            )
