"""Rows of a plain CSV that hold no poses: totals, units and remarks."""

import re
from collections.abc import Sequence

from posepick.formats.tools.plain_csv.columns import Header

_TOTAL = re.compile(
    r"(?i)((grand|sub)[ -]?)?(totals?|totale|sum|summe|gesamt|合计|合計|mean|average)\s*:?|.+ total"
)
_SUMMARY = re.compile(r"(?i)(avg|median|min|max|minimum|maximum|std|sd|stdev|count|n)\s*:?")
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
    is_picture = bool(re.search(r"\.\w{2,4}$", image) or re.fullmatch(r"\w\S*", image))
    places = "".join(row[point[axis]] for point in head.points.values() for axis in "xy")
    # With no picture, no number for a frame and none for a point, it has nothing to lose.
    is_title = sum(bool(cell.strip()) for cell in row) == 1 and not re.fullmatch(r"[-0-9.,]+", first)
    return not is_picture and (is_title or not re.search("[0-9]", frame + places))
