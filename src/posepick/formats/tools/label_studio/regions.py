"""The regions of one Label Studio annotation, as subjects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Visibility
from posepick.formats.reading.records import Record, optional
from posepick.formats.reading.subjects import UNLABELLED, DrawnSubject, coordinate, upright

OCCLUDED = "occluded"
IDENTITY = "identity"
_UNMOVED = 0.01
SHAPES = {"keypointlabels": "point", "keypoint": "point", "rectanglelabels": "box", "rectangle": "box"}
OTHER_SHAPES = ("polygon", "ellipse", "brush", "bitmask", "vector", "video")


@dataclass
class Region:
    """Results that share an id: a shape, and what other controls say of it."""

    shape: str = ""
    at: Any = None
    """x and y in pixels, and a box's width and height."""
    labels: list[str] = field(default_factory=list)
    parent: str | None = None
    occluded: bool = False
    identity: str | None = None


def size_of(results: list[Record], sent: Record) -> tuple[int, int] | None:
    """The width and height of the picture that the shapes were drawn on."""
    shape = next((result for result in results if result["type"] in SHAPES), None)
    if not (shape or sent.get("size")):
        return None
    width, height = _size(shape or {}, sent)
    return round(width), round(height)


def _size(shape: Record, sent: Record) -> tuple[float, float]:
    width, height = optional(sent, "size", list) or (shape["original_width"], shape["original_height"])
    return coordinate(width), coordinate(height)


def subjects_of(results: list[Record], sent: Record) -> list[DrawnSubject]:
    """`sent` is what our export noted in the task's data; it is empty for another task."""
    regions = _regions(results, sent)
    boxes = {
        key: DrawnSubject(next(iter(region.labels), None), region.identity, _meant(key, region, sent))
        for key, region in regions.items()
        if region.shape == "box"
    }
    related: dict[str, set[str]] = {}
    for result in results:
        if result["type"] == "relation":
            for a, b in ((result["from_id"], result["to_id"]), (result["to_id"], result["from_id"])):
                related.setdefault(str(a), set()).update({str(b)} & boxes.keys())
    points = {key: region for key, region in regions.items() if region.shape == "point"}
    if len(points) * len(boxes) > 10_000_000:
        raise PosepickError("It is past the limit of 10,000,000 for its points times its boxes.")
    boxless = DrawnSubject()
    # Points that name their box go first, which narrows the choice for the others.
    for key, point in sorted(points.items(), key=lambda pair: pair[1].parent not in boxes):
        if len(point.labels) != 1:
            raise PosepickError(f"A point has {len(point.labels)} labels. Give each point one.")
        name = point.labels[0]
        homes = [point.parent] if point.parent in boxes else list(related.get(key) or boxes)
        if len(homes) > 1:
            homes = [box for box in homes if _holds(regions[box], point) and name not in boxes[box].points]
        if (boxes and len(homes) != 1) or name in (subject := boxes[homes[0]] if boxes else boxless).points:
            raise PosepickError(
                f"Cannot tell which subject a point named {name} belongs to. In Label Studio, give each "
                "subject a box, and drag its points onto the box in the list of regions."
            )
        x, y = _meant(key, point, sent) or point.at
        subject.points[name] = x, y, Visibility.OCCLUDED if point.occluded else Visibility.VISIBLE
    for key, subject in boxes.items():
        if subject.points:
            unsaid = optional(optional(sent, "unlabelled", dict), key, list)
        else:  # A drawn box is a subject that nobody has got to. A stand-in is what is left of a deleted one.
            unsaid = optional(sent, "keypoints", list) if subject.box else []
        subject.points = dict.fromkeys(map(str, unsaid), UNLABELLED) | subject.points
    return [subject for subject in (*boxes.values(), boxless) if subject.points]


def _holds(box: Region, point: Region) -> bool:
    (left, top, width, height), (x, y) = box.at, point.at
    return bool(left <= x <= left + width and top <= y <= top + height)


def _meant(key: str, region: Region, sent: Record) -> Any:
    """Where a region is. One that we could not show as it was, and that nobody moved, is as it was."""
    places = optional(optional(sent, "stand_ins", dict), key, list) or (None, None)
    shown, meant = (tuple(map(coordinate, place)) if isinstance(place, list) else None for place in places)
    return meant if shown and np.allclose(region.at, shown, rtol=0, atol=_UNMOVED) else region.at


def _regions(results: list[Record], sent: Record) -> dict[str, Region]:
    shapes = [result for result in results if result["type"] in SHAPES]
    if len({str((result.get("to_name"), result.get("item_index"))) for result in shapes}) > 1:
        raise PosepickError("It has shapes on several images. Label one image a task.")
    regions: dict[str, Region] = {}
    for number, result in enumerate(results):
        kind, value = result["type"], result["value"]
        region = regions.setdefault(str(result.get("id") or f"number {number}"), Region())
        if "keypointlabels" in value and kind != "keypointlabels":
            raise ValueError(f"a point has the type {kind!r}, and not 'keypointlabels'")
        if kind in SHAPES:
            if region.shape:
                raise ValueError(f"two shapes have the id {result['id']}")
            region.shape, region.at = SHAPES[kind], _in_pixels(result, sent)
            region.parent = str(result["parentID"]) if result.get("parentID") else None
        if kind in ("keypointlabels", "rectanglelabels", "labels"):
            region.labels += _texts(value.get(kind))
        elif kind == "choices":
            region.occluded |= OCCLUDED in (choice.casefold() for choice in _texts(value.get("choices")))
        elif kind == "textarea" and result.get("from_name") == IDENTITY:
            region.identity = " ".join(_texts(value.get("text"))).strip() or None
    return regions


def _texts(value: Any) -> list[str]:
    return [] if value is None else [str(each) for each in (value if isinstance(value, list) else [value])]


def _in_pixels(result: Record, sent: Record) -> tuple[float, ...]:
    across, down = (side / 100 for side in _size(result, sent))
    if min(across, down) <= 0.01:  # Label Studio writes 1 by 1 for a picture that had not loaded.
        raise ValueError("it does not give its picture's size")
    value = result["value"]
    x, y = coordinate(value["x"]) * across, coordinate(value["y"]) * down
    if SHAPES[result["type"]] == "point":
        return x, y
    box = x, y, coordinate(value["width"]) * across, coordinate(value["height"]) * down
    return upright(box, coordinate(value.get("rotation") or 0), (x, y))
