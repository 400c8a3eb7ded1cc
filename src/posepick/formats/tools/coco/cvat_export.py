"""What CVAT's "COCO Keypoints" export says in its own way."""

import re
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.model import DEFAULT_CLASS
from posepick.formats.paths import forward
from posepick.formats.reading.records import Record, identity, optional, truth


def is_from_cvat(data: Record) -> bool:
    """CVAT gives each shape attributes of its own, and the pictures that we sent to it keep their keys."""
    if any(_attributes(record).keys() & {"occluded", "keyframe"} for record in data["annotations"]):
        return True
    ours = isinstance(data.get("info"), dict) and "posepick" in data["info"]
    return not ours and any(key_in(str(image.get("file_name"))) for image in data["images"])


def plain(data: Record, path: Path) -> tuple[Record, tuple[str, ...]]:
    """The annotations as plain COCO, and a note of any poses that were left out."""
    data = _of_our_archive(data)
    by_hand, interpolated = [], []
    for record in data["annotations"]:
        said = _attributes(record) if record.get("keypoints") else {}
        tracked = said.get("track_id") is not None
        # A shape that is in no track is never a keyframe, and was drawn by hand.
        if tracked and not truth(said.get("keyframe", True)):
            interpolated.append(record)
        else:
            by_hand.append({"track_id": said["track_id"]} | record if tracked else record)
    posed = {identity(record["image_id"]) for record in by_hand if record.get("keypoints")}
    if interpolated and not posed:
        raise PosepickError(
            f"CVAT interpolated all its {len(interpolated):,} poses, and only keyframes are labels. "
            "Export the frames that a person labelled."
        )
    short = {identity(record["image_id"]) for record in interpolated}
    images = [
        _in_subset(image, path) | ({"partial": True} if key in short else {})
        for image in data["images"]
        if (key := identity(image["id"])) in posed or key not in short
    ]
    gone = short - posed
    annotations = [record for record in by_hand if identity(record["image_id"]) not in gone]
    note = f"{path}: left out the poses that CVAT interpolated ({len(interpolated):,}). Keyframes are labels."
    return data | {"images": images, "annotations": annotations}, (note,) if interpolated else ()


def _attributes(record: Record) -> Record:
    return said if isinstance(said := record.get("attributes"), dict) else {}


def _of_our_archive(data: Record) -> Record:
    """With what our archive says through attributes and pictures' names, which are all that CVAT keeps."""
    names = {identity(image["id"]): str(image.get("file_name")) for image in data["images"]}
    if not (ours := {key for key, name in names.items() if key_in(name)}):
        return data
    annotations = [_annotation(r) if identity(r["image_id"]) in ours else r for r in data["annotations"]]
    posed = {identity(record["image_id"]) for record in annotations}
    # A picture with nothing on it may just not have been reached yet.
    usual = {key: {"complete": key in posed and not is_partial(names[key])} for key in ours}
    images = [usual.get(identity(image["id"]), {}) | image for image in data["images"]]
    categories = [
        category | {"default": True} if category.get("name") == DEFAULT_CLASS else category
        for category in optional(data, "categories", list, of=dict)
    ]
    return data | {"images": images, "annotations": annotations, "categories": categories}


def _annotation(record: Record) -> Record:
    if not isinstance(given := record.get("attributes"), dict):
        return record
    # CVAT works out the box and the area from the points.
    usual = {"derived": ["bbox", "area"], "unlabelled": str(given.get("unlabelled") or "").split()}
    name = identity(given.get("identity", "")).strip()
    return usual | record | ({"track_id": name} if name else {})


def _in_subset(image: Record, path: Path) -> Record:
    """The pictures of `annotations/person_keypoints_<subset>.json` lie in `images/<subset>` or `<subset>`."""
    if subset := re.fullmatch(r"person_keypoints_(.+)\.json", path.name):
        for folder in (f"images/{subset[1]}", subset[1]):
            named = f"{folder}/{forward(optional(image, 'file_name', str))}"
            if (path.absolute().parent.parent / named).is_file():
                return image | {"file_name": named}
    return image
