"""The shapes on one picture in CVAT's XML, as subjects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from posepick.core.errors import PosepickError
from posepick.core.poses import Visibility
from posepick.formats.reading.subjects import UNLABELLED, Box, DrawnSubject, Point, coordinate, upright


@dataclass(frozen=True, slots=True)
class Shape:
    element: Element
    owner: Element
    """Its track, or itself: what has the label, the group and the source."""

    @property
    def label(self) -> str:
        return self.owner.attrib["label"]

    @property
    def group(self) -> int:
        return int(self.owner.get("group_id", 0))

    def by_hand(self, part: Element) -> bool:
        """Whether a person placed this shape, or this point of it."""
        is_keyframe = self.owner is self.element or _flag(part, "keyframe", needed=True)
        return is_keyframe and self.owner.get("source") != "auto"


Marks = dict[str, tuple[Point, bool]]
"""Points by name, each with whether a person placed it."""


def _flag(element: Element, name: str, needed: bool = False) -> bool:
    value = element.attrib[name] if needed else element.get(name, "0")
    if (word := value.strip().lower()) not in ("0", "1", "false", "true"):
        raise ValueError(f"`{name}` is {value!r}, which is not 0 or 1")
    return word in ("1", "true")


def count_loose_boxes(shapes: Sequence[Shape]) -> int:
    """The boxes that `subjects_of` gives to no subject."""
    groups = Counter(s.group for s in shapes if s.element.tag == "box" and not _flag(s.element, "outside"))
    posed = {shape.group for shape in shapes if shape.element.tag != "box"} - {0}
    return sum(count for group, count in groups.items() if count > 1 or group not in posed)


def subjects_of(
    shapes: Sequence[Shape], declared: Mapping[str, Sequence[str]], run_names: Sequence[str]
) -> tuple[list[DrawnSubject], list[DrawnSubject]]:
    """The subjects that a person placed, and those that CVAT interpolated or detected.

    `declared` gives each skeleton's keypoints, and `run_names` those of a run of points.
    """
    drawn: list[tuple[DrawnSubject, int, Marks]] = []
    loose: dict[int, Marks] = {}
    boxes: dict[int, list[Shape]] = {}
    for shape in shapes:
        element = shape.element
        if _flag(element, "outside") and (element.tag != "points" or shape.owner is not element):
            continue
        if element.tag == "box":
            boxes.setdefault(shape.group, []).append(shape)
        elif element.tag == "skeleton" or run_names:
            subject = DrawnSubject(shape.label, _attribute(element, "identity") or shape.owner.get("id"))
            drawn.append((subject, shape.group, _marks(shape, declared.get(shape.label, ()), run_names)))
        else:
            marks = loose.setdefault(shape.group, {})
            _add(marks, shape.label, _points(element, 1)[0], shape.by_hand(element))
    drawn += [(DrawnSubject(), group, marks) for group, marks in loose.items()]

    by_hand: list[DrawnSubject] = []
    by_machine: list[DrawnSubject] = []
    for subject, group, marks in drawn:
        subject.points = {name: point if placed else UNLABELLED for name, (point, placed) in marks.items()}
        if group and len(held := boxes.get(group, [])) == 1:
            subject.category = subject.category or held[0].label
            subject.box = _box(held[0].element) if held[0].by_hand(held[0].element) else None
        if subject.is_placed:
            by_hand.append(subject)
            continue
        subject.points = {name: point for name, (point, _) in marks.items()}
        if subject.is_placed:
            by_machine.append(subject)
    return by_hand, by_machine


def _marks(shape: Shape, names: Sequence[str], run_names: Sequence[str]) -> Marks:
    """Those of a skeleton whose keypoints are `names`, or of a run of points."""
    element = shape.element
    if element.tag == "points":
        points = zip(run_names, _points(element, len(run_names)), strict=True)
        return {name: (point, shape.by_hand(element)) for name, point in points}
    marks: Marks = {}
    for part in element.iterfind("points"):
        _add(marks, part.attrib["label"], _points(part, 1)[0], shape.by_hand(part))
    for name in (names[int(index)] for index in _attribute(element, "unlabelled").split()):
        if name not in marks or not marks[name][0][2]:
            marks[name] = UNLABELLED, True
    return marks


def _add(marks: Marks, name: str, point: Point, by_hand: bool) -> None:
    if name in marks:
        raise PosepickError(
            f"A subject has two points named {name}. In CVAT, group each subject's points, or draw skeletons."
        )
    marks[name] = point, by_hand


def _points(element: Element, count: int) -> list[Point]:
    if _flag(element, "outside"):
        return [(0, 0, Visibility.ABSENT)] * count
    state = Visibility.OCCLUDED if _flag(element, "occluded") else Visibility.VISIBLE
    text = element.attrib["points"]
    pairs = [pair.split(",") for pair in text.split(";")]
    if len(pairs) != count or any(len(pair) != 2 for pair in pairs):
        raise ValueError(f"{text[:80]!r} is not {'one x,y pair' if count == 1 else f'{count} x,y pairs'}")
    return [(coordinate(x), coordinate(y), state) for x, y in pairs]


def _box(element: Element) -> Box:
    left, top, right, bottom = (coordinate(element.attrib[side]) for side in ("xtl", "ytl", "xbr", "ybr"))
    middle = (left + right) / 2, (top + bottom) / 2
    return upright((left, top, right - left, bottom - top), coordinate(element.get("rotation", 0)), middle)


def _attribute(element: Element, name: str) -> str:
    return next((a.text or "" for a in element.iterfind("attribute") if a.get("name") == name), "").strip()
