"""What CVAT's "COCO Keypoints" export says in its own way."""

import re
from pathlib import Path

from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.model import DEFAULT_CLASS
from posepick.formats.paths import forward
from posepick.formats.records import Record, identity, truth


def plain(data: Record, path: Path) -> tuple[Record, tuple[str, ...]]:
    """The annotations as plain COCO, and a note of any frames that were left out."""
    data = _of_our_archive(data)
    annotations, interpolated = [], set()
    for record in data["annotations"]:
        said = record.get("attributes")
        if isinstance(said, dict) and record.get("keypoints"):
            record = {"track_id": said.get("track_id")} | record
            if not truth(said.get("keyframe", True)):
                interpolated.add(identity(record["image_id"]))
        annotations.append(record)
    images = [
        _in_subset(image, path) for image in data["images"] if identity(image["id"]) not in interpolated
    ]
    annotations = [record for record in annotations if identity(record["image_id"]) not in interpolated]
    note = f"{path}: left out {len(interpolated):,} frames with a pose that CVAT interpolated."
    return data | {"images": images, "annotations": annotations}, (note,) if interpolated else ()


def _of_our_archive(data: Record) -> Record:
    """With what our archive says through attributes and pictures' names, which are all that CVAT keeps."""
    names = {identity(image["id"]): str(image.get("file_name")) for image in data["images"]}
    if not (ours := {key for key, name in names.items() if key_in(name)}):
        return data
    annotations = [
        _annotation(record) if identity(record["image_id"]) in ours else record
        for record in data["annotations"]
    ]
    posed = {identity(record["image_id"]) for record in annotations}
    # A picture with nothing on it may just not have been reached yet.
    images = [
        {"complete": key in posed and not is_partial(names[key])} | image if key in ours else image
        for image in data["images"]
        for key in [identity(image["id"])]
    ]
    categories = [
        category | {"default": True} if category.get("name") == DEFAULT_CLASS else category
        for category in data.get("categories") or []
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
            named = f"{folder}/{forward(image.get('file_name') or '')}"
            if (path.absolute().parent.parent / named).is_file():
                return image | {"file_name": named}
    return image
