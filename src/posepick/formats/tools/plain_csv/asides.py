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
