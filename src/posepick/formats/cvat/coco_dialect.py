"""What our archive for CVAT says through attributes and pictures' names, which are all that CVAT keeps."""

from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.records import Record, identity
from posepick.formats.subjects import DEFAULT_CLASS


def plain_coco(data: Record) -> Record:
    """`data` with those facts in the fields of our COCO reader. Another COCO file comes back as it was."""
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
