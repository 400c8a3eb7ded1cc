"""Names as cells of a CSV file that stay text in a spreadsheet."""

import re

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
