"""The labelling config of a Label Studio project."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.formats.tools.label_studio.regions import IDENTITY, OCCLUDED
from posepick.formats.writing.batches import colours

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def labelling_config(skeleton: Skeleton, classes: Sequence[str]) -> str:
    view = Element("View")
    SubElement(view, "Header", value="Label every subject: a box, and its points.", size="5")
    boxes = SubElement(view, "RectangleLabels", name="subjects", toName="image", fillOpacity="0")
    for name, colour in zip(classes, colours(len(classes)), strict=True):
        _label(boxes, name, colour)
    points = SubElement(view, "KeyPointLabels", name="keypoints", toName="image")
    for k, (name, colour) in enumerate(zip(skeleton.names, colours(len(skeleton)), strict=True)):
        _label(points, name, colour).set("model_index", str(k))
    SubElement(view, "Image", name="image", value="$image", zoom="true", zoomControl="true")
    each = {"toName": "image", "perRegion": "true"}
    flags = SubElement(
        _for_selected(view, "keypoints"), "Choices", each, name="visibility", choice="multiple"
    )
    SubElement(flags, "Choice", value=OCCLUDED)
    one_line = {"placeholder": "Identity", "rows": "1", "maxSubmissions": "1", "editable": "true"}
    SubElement(_for_selected(view, "subjects"), "TextArea", each | one_line, name=IDENTITY)
    indent(view)
    return tostring(view, encoding="unicode")


def _for_selected(view: Element, control: str) -> Element:
    return SubElement(view, "View", visibleWhen="region-selected", whenTagName=control)


def _label(control: Element, name: str, colour: str) -> Element:
    if _NOT_IN_XML.search(name):
        raise PosepickError(
            f"Label Studio cannot show the name {name!r}. Rename it without control characters."
        )
    # `$word` in a value stands for a task's data. An alias is taken as it is, and is what results carry.
    shown = {"value": name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}"), "alias": name} if "$" in name else {}
    return SubElement(control, "Label", {"value": name, "background": colour} | shown)
