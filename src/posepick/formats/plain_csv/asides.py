"""Rows of a plain CSV that hold no poses: totals, units and remarks."""

import re
from collections.abc import Sequence

from posepick.formats.cells import MISSING
from posepick.formats.plain_csv.columns import Header

_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|合计|合計)\s*:?|.+ total")
_SUMMARY = re.compile(r"(?i)(mean|average|avg|median|min|max|minimum|maximum|std|sd|stdev|count|n)\s*:?")
_UNIT = re.compile(r"[(\[]?[^\W\d]*[#%-]?[)\]]?")
_MISSING = MISSING | {"nan"}
_FRAME = re.compile(r"[0-9]+([.,]0*)?")


def is_aside(row: Sequence[str], head: Header) -> bool:
    """`row` has a cell for each column, and something in one."""
    frame = row[head.fields["frame"]].strip() if "frame" in head.fields else ""
    first = next(cell.strip() for cell in row if cell.strip())
    if _TOTAL.fullmatch(first) or _TOTAL.fullmatch(frame):
        return True
    if _FRAME.fullmatch(frame):
        return False
    if _SUMMARY.fullmatch(first) or _SUMMARY.fullmatch(frame):
        return True
    image = row[head.fields["image"]].strip() if "image" in head.fields else ""
    places = [row[point[axis]].strip() for point in head.points.values() for axis in "xy"]
    if any(places):
        return all(cell.lower() not in _MISSING and _UNIT.fullmatch(cell) for cell in places if cell)
    is_remark = not image or (" " in image and not re.search(r"\.\w{2,4}$", image))
    return is_remark and sum(bool(cell.strip()) for cell in row) == 1
