"""The skeleton labels that a CVAT project must have before it takes an archive."""

import math
from collections.abc import Iterable, Iterator
from xml.sax.saxutils import escape

from posepick.core.skeleton import Skeleton
from posepick.formats.reading.records import Record
from posepick.formats.writing.batches import colours


def label_spec(skeleton: Skeleton, classes: Iterable[str], attributes: Iterable[str]) -> list[Record]:
    """What goes in the Raw tab of CVAT's label editor. Each of `attributes` holds text."""
    text = {"input_type": "text", "mutable": False, "values": [""], "default_value": ""}
    shared = {
        "type": "skeleton",
        "attributes": [{"name": name, **text} for name in attributes],
        "sublabels": [
            {"name": name, "type": "points", "color": colour, "attributes": []}
            for name, colour in zip(skeleton.names, colours(len(skeleton)), strict=True)
        ],
        "svg": "\n".join(_drawing(skeleton)),
    }
    return [{"name": name, **shared} for name in classes]


def troublesome(names: Iterable[str]) -> list[str]:
    """Names that CVAT cuts short, or fails to find in the drawing, where it looks for them unescaped."""
    return [name for name in names if len(name) > 64 or _escaped(name) != name]


def _escaped(name: str) -> str:
    return escape(name, {'"': "&quot;"})


def _drawing(skeleton: Skeleton) -> Iterator[str]:
    """The keypoints in a ring, on CVAT's canvas of 100 by 100."""
    angles = (2 * math.pi * k / len(skeleton) for k in range(len(skeleton)))
    at = [(round(50 + 40 * math.sin(angle), 2), round(50 - 40 * math.cos(angle), 2)) for angle in angles]
    for a, b in skeleton.edges:
        yield (
            f'<line x1="{at[a][0]}" y1="{at[a][1]}" x2="{at[b][0]}" y2="{at[b][1]}" data-type="edge" '
            f'data-node-from="{a + 1}" data-node-to="{b + 1}"></line>'
        )
    for node, (name, (x, y)) in enumerate(zip(skeleton.names, at, strict=True), 1):
        yield (
            f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{node}" '
            f'data-node-id="{node}" data-label-name="{_escaped(name)}"></circle>'
        )
