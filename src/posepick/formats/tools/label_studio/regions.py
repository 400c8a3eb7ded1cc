"""The regions of one Label Studio annotation, as subjects."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Visibility
from posepick.formats.reading.records import Record
from posepick.formats.reading.subjects import UNLABELLED, DrawnSubject, coordinate, upright

OCCLUDED = "occluded"
IDENTITY = "identity"
_UNMOVED = 0.01
_SHAPES = {"keypointlabels": "point", "keypoint": "point", "rectanglelabels": "box", "rectangle": "box"}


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


def count_boxes(results: list[Record]) -> int:
    return sum(_SHAPES.get(result["type"]) == "box" for result in results)


def is_other_shape(result: Record) -> bool:
    return str(result["type"]).startswith(("polygon", "ellipse", "brush", "bitmask", "vector", "video"))


def size_of(results: list[Record], sent: Record) -> tuple[int, int] | None:
    """The width and height of the picture that the shapes were drawn on."""
    shapes = (result for result in results if result["type"] in _SHAPES)
    sizes = ((shape["original_width"], shape["original_height"]) for shape in shapes)
    size = sent.get("size") or next(sizes, None)
    return (round(coordinate(size[0])), round(coordinate(size[1]))) if size else None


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
        x, y = _meant(key, point, sent)
        subject.points[name] = x, y, Visibility.OCCLUDED if point.occluded else Visibility.VISIBLE
    for key, subject in boxes.items():
        if subject.points:
            unsaid = sent.get("unlabelled", {}).get(key, ())
        else:  # A drawn box is a subject that nobody has got to. A stand-in is what is left of a deleted one.
            unsaid = sent.get("keypoints", ()) if subject.box else ()
        subject.points = dict.fromkeys(map(str, unsaid), UNLABELLED) | subject.points
    return [subject for subject in (*boxes.values(), boxless) if subject.points]


def _holds(box: Region, point: Region) -> bool:
    (left, top, width, height), (x, y) = box.at, point.at
    return bool(left <= x <= left + width and top <= y <= top + height)


def _meant(key: str, region: Region, sent: Record) -> Any:
    """Where a region is. One that we could not show as it was, and that nobody moved, is as it was."""
    shown, meant = sent.get("stand_ins", {}).get(key, (None, None))
    if shown is None or not np.allclose(region.at, shown, rtol=0, atol=_UNMOVED):
        return region.at
    return meant and tuple(map(coordinate, meant))


def _regions(results: list[Record], sent: Record) -> dict[str, Region]:
    shapes = [result for result in results if result["type"] in _SHAPES]
    if len({(result.get("to_name"), result.get("item_index")) for result in shapes}) > 1:
        raise PosepickError("It has shapes on several images. Label one image a task.")
    regions: dict[str, Region] = {}
    for number, result in enumerate(results):
        kind, value = result["type"], result.get("value") or {}
        region = regions.setdefault(str(result.get("id") or f"number {number}"), Region())
        if "keypointlabels" in value and kind != "keypointlabels":
            raise ValueError(f"a point has the type {kind!r}, and not 'keypointlabels'")
        if kind in _SHAPES:
            if region.shape:
                raise ValueError(f"two shapes have the id {result['id']}")
            region.shape, region.at = _SHAPES[kind], _in_pixels(result, sent)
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
    size = sent.get("size") or (result["original_width"], result["original_height"])
    across, down = (coordinate(side) / 100 for side in size)
    if min(across, down) <= 0.01:  # Label Studio writes 1 by 1 for a picture that had not loaded.
        raise ValueError("it does not give its picture's size")
    value = result["value"]
    x, y = coordinate(value["x"]) * across, coordinate(value["y"]) * down
    if _SHAPES[result["type"]] == "point":
        return x, y
    box = x, y, coordinate(value["width"]) * across, coordinate(value["height"]) * down
    return upright(box, coordinate(value.get("rotation") or 0), (x, y))
