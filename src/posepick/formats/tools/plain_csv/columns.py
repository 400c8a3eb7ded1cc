"""The header of a plain CSV: which column says what, under any of its usual names."""

import re
from collections import Counter
from dataclasses import dataclass

from posepick.core.errors import PosepickError
from posepick.formats.cells import from_text
from posepick.formats.probe import Probe, check_size
from posepick.formats.reading.csv_file import CsvFile, find_table
from posepick.formats.reading.detections import BOXES_ONLY
from posepick.formats.tools.deeplabcut.csv_table import has_heading_words, header
from posepick.formats.tools.plain_csv import mediapipe

_OF_ROW = {
    "frame": "frame frames frameid frameidx frameindex framenumber framenum frameno fnum",
    "video": "video videoname videopath videofile source",
    "image": "image img imagename imagepath imagefile filename file path",
    "instance": "instance instanceid instanceidx",
    "track": "track trackid individual individuals identity animal animalid person personid subject",
    "class": "class category",
    "keypoint": "keypoint keypoints keypointname bodypart bodyparts node joint landmark point part",
    "instance_score": "instancescore",
    "box_left": "boxleft boxx bboxx",
    "box_top": "boxtop boxy bboxy",
    "box_width": "boxwidth boxw bboxw bboxwidth",
    "box_height": "boxheight boxh bboxh bboxheight",
    **{name: name for name in ("area", "crowd", "complete", "kind", "model", "copy", "picture")},
}
_POINT = "(keypoint|kp|bodypart|node|joint|landmark|lm|point|part|marker)"
_OF_LONG_ROW = (
    ("keypoint", re.compile(f"{_POINT}(name|label)")),
    ("keypoint", re.compile(f"{_POINT}s?(id|idx|index|number|num|no)?")),
    ("instance", re.compile("(hand|pose|face|person)(id|idx|index|number|num|no)?")),
    ("class", re.compile("handedness|handlabel")),
    ("group", re.compile("(landmark)?(type|group)")),
)
"""Further names in a file with a row for each point. Each counts only where no column before it does."""
_VAGUE = ("name", "label", "index", "idx", "id")
"""Names of the points' column where z or visibility shows that the rows are MediaPipe's."""
_IN_PIXELS = ("px", "pix", "pixel", "pixels", "abs")
_NORMALISED = ("norm", "normalized", "normalised", "rel", "relative")
_OF_POINT = {
    **{name: name for name in ("x", "y", "z", "depth")},
    "confidence": "confidence conf likelihood score prob probability c p",
    "visibility": "visibility visible vis flag v",
}
_ROW_FIELD = {word: field for field, words in _OF_ROW.items() for word in words.split()}
_POINT_FIELD = {word: field for field, words in _OF_POINT.items() for word in words.split()}
_ANY = "|".join(_POINT_FIELD)
_WIDE = (
    re.compile(rf"(?is)(?P<name>.+?)\s*[._ :/-]\s*(?P<field>{_ANY})"),
    re.compile(rf"(?is)(?P<field>{_ANY})\s*[._ :/-]\s*(?!(min|max)$)(?P<name>.+)"),
    re.compile(rf"(?i)(?P<field>{_ANY})(?P<name>[0-9]+)"),
)
_INDEX = ("", "unnamed0", "scorer", "coords")
"""What SimBA's first column, of frame numbers, is called."""
_BOX_NAMES = {"x1", "y1", "x2", "y2", "xcenter", "ycenter", "xcentre", "ycentre"}
BOX = ("box_left", "box_top", "box_width", "box_height")
_NAMES_X = re.compile(r"(?i)(?<![a-z])x(?![a-z])")


@dataclass(frozen=True)
class Header:
    file: CsvFile
    names: list[str]
    fields: dict[str, int]
    """The columns that speak of a whole row."""
    points: dict[str | None, dict[str, int]]
    """Each keypoint's columns. In the long layout there is one entry, under None."""
    twice: list[str]
    """Columns that say the same as an earlier one."""
    normalised: bool = False
    """The headings say that x and y are fractions."""

    @property
    def unused(self) -> list[str]:
        used = {*self.fields.values(), *(i for point in self.points.values() for i in point.values())}
        return [name for i, name in enumerate(self.names) if name and i not in used]

    @property
    def is_scored(self) -> bool:
        """Whether the headings alone show that it holds predictions in a picture."""
        if spatial := [point for point in self.points.values() if "z" in point]:  # MediaPipe's, or in space.
            return any("visibility" in point for point in spatial) or len(spatial) in mediapipe.COUNTS
        return "instance_score" in self.fields or any("confidence" in p for p in self.points.values())

    @property
    def is_simbas(self) -> bool:
        """Whether a column with no name of its own numbers the frames, before a point's x, y and p."""
        index, *first = (name.lower() for name in self.names[:4])
        if _key(index) not in _INDEX or self.fields.keys() & {"frame", "image", "track", "instance"}:
            return False
        endings = [name.rpartition("_")[2] for name in first if "_" in name]
        return endings[:2] == ["x", "y"] and (endings[2:] == ["p"] or index == "coords")

    def check(self) -> None:
        if self.twice:
            raise PosepickError(f"Its column {self.twice[0]!r} means the same as another. Keep one of them.")
        if not self.fields.keys() & {"frame", "image"}:
            raise PosepickError(
                "It has no column `frame` (counted from 0) or `image`, and a row's position is not taken "
                "for its frame. Add one."
            )
        if None in self.points and "keypoint" not in self.fields:
            raise PosepickError("It has the columns x and y, but no column `keypoint` that names the point.")
        places = (point[axis] for point in self.points.values() for axis in point.keys() & {"x", "y"})
        if all(_key(self.names[column]) in _BOX_NAMES for column in places):
            raise PosepickError(BOXES_ONLY)
        if any(re.match(r"inst[0-9]+\.", name or "") for name in self.points):
            raise PosepickError("It has several subjects in one row. Export it with a row for each instance.")
        for name, columns in self.points.items():
            if not columns.keys() >= {"x", "y"}:
                raise PosepickError(f"It lacks the x or y column of {name!r}. Add it.")


def find_header(probe: Probe) -> Header | None:
    """The first line that names x and y columns, under any title."""
    if re.match(r"\s*[<{\[]", probe.text) or probe.path.suffix.lower() in (".yaml", ".yml"):
        return None
    return None if probe.once(header) or has_heading_words(probe) else find_table(probe, _NAMES_X, _header)


def _key(name: str) -> str:
    """`Frame #` is `frame`, and `X (px)` is `x`."""
    return re.sub(r"[\W_]", "", _bare(name).lower())


def _bare(name: str) -> str:
    return re.sub(r"(?i) ?[(\[](px|pixels?)[)\]]$", "", name)


def _header(file: CsvFile) -> Header | None:
    names = [from_text(cell) for cell in file.cells(next(file.rows())[1])]
    check_size(0, len(names))
    said = {i: _ROW_FIELD[key] for i, name in enumerate(names) if (key := _key(name)) in _ROW_FIELD}
    counts = Counter(said.values())
    whole = counts.keys() >= set(BOX)
    if not whole or counts["box_left"] > 1 or counts["box_top"] > 1:  # Then `box_x` is a keypoint's.
        said = {i: f for i, f in said.items() if f not in BOX or (whole and _key(names[i])[-1] not in "xy")}
    rest = {i: _bare(name) for i, name in enumerate(names) if i not in said}
    long = [(None, _POINT_FIELD[key], i) for i, name in rest.items() if (key := _key(name)) in _POINT_FIELD]
    wide = max((_wide(form, rest) for form in _WIDE), key=len)
    further = _further(rest, set(said.values()))
    pointed = "keypoint" in (*said.values(), *further.values())
    normalised = False
    if pointed and not _has_place(long) and (system := _system(wide)):  # Such as `x_px`, or `Normalized_X`.
        long += [(None, field, i) for name, field, i in wide if name == system]
        normalised = _key(system) in _NORMALISED
    is_long = _has_place(long) and (pointed or not wide)
    if is_long:
        said |= further
        if not pointed and {"z", "visibility"} & {field for _, field, _ in long}:
            vague = [i for word in _VAGUE for i, name in rest.items() if _key(name) == word]
            said |= dict.fromkeys(vague[:1], "keypoint")
    else:
        taken = {i for _, _, i in wide}
        said |= {i: "instance_score" for _, field, i in long if field == "confidence" and i not in taken}
    if "track" not in said.values():
        said |= {i: "track" for i, name in rest.items() if _key(name) == "id" and i not in said}
    fields: dict[str, int] = {}
    points: dict[str | None, dict[str, int]] = {}
    twice = [names[i] for i, field in said.items() if fields.setdefault(field, i) != i]
    for name, field, i in long if is_long else wide:
        twice += [names[i]] if points.setdefault(name, {}).setdefault(field, i) != i else []
    if not any(columns.keys() >= {"x", "y"} for columns in points.values()):
        return None
    return Header(file, names, fields, points, twice, normalised)


def _has_place(columns: list[tuple[None, str, int]]) -> bool:
    return {"x", "y"} <= {field for _, field, _ in columns}


def _further(names: dict[int, str], given: set[str]) -> dict[int, str]:
    found: dict[str, int] = {}
    for field, form in _OF_LONG_ROW:
        for i, name in names.items():
            if field not in given and form.fullmatch(_key(name)):
                found.setdefault(field, i)
    return {i: field for field, i in found.items()}


def _system(wide: list[tuple[str | None, str, int]]) -> str | None:
    """The "keypoint" that is no more than a word for the units of x and y. Pixels come first."""
    names = {_key(name): name for name, _, _ in wide if name}
    return next((names[word] for word in (*_IN_PIXELS, *_NORMALISED) if word in names), None)


def _wide(form: re.Pattern[str], names: dict[int, str]) -> list[tuple[str | None, str, int]]:
    """(keypoint, field, column) for each column of a keypoint that has an x or a y."""
    matches = ((found, i) for i, name in names.items() if len(name) < 300 and (found := form.fullmatch(name)))
    columns = [(found["name"], _POINT_FIELD.get(found["field"].lower(), ""), i) for found, i in matches]
    placed = {name for name, field, _ in columns if field in ("x", "y")}
    return [column for column in columns if column[0] in placed]
