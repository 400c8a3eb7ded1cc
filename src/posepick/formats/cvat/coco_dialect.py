"""COCO Keypoints as CVAT writes it, put into the words of our COCO reader."""

from posepick.formats.frame_keys import is_partial, key_in
from posepick.formats.records import Record, identity, truth

DEFAULT_CLASS = "subject"
"""What a subject with no class is called in a tool that needs a name."""


def plain_coco(data: Record) -> Record:
    """`data` with what CVAT keeps in `attributes` and in our pictures' names moved to our own fields.

    Any other COCO file comes back as it was.
    """
    names = {identity(image["id"]): str(image.get("file_name")) for image in data["images"]}
    ours = {key for key, name in names.items() if key_in(name)}
    annotations = [
        _annotation(record, identity(record["image_id"]) in ours) for record in data["annotations"]
    ]
    posed = {identity(record["image_id"]) for record in annotations}
    # A picture with nothing on it may just not have been reached yet.
    images = [
        {"complete": key in posed and not is_partial(names[key])} | image if key in ours else image
        for image in data["images"]
        for key in [identity(image["id"])]
    ]
    categories = [
        category | {"default": True} if ours and category.get("name") == DEFAULT_CLASS else category
        for category in data.get("categories") or []
    ]
    return data | {"images": images, "annotations": annotations, "categories": categories}


def _annotation(record: Record, ours: bool) -> Record:
    if not isinstance(given := record.get("attributes"), dict):
        return record
    fields: Record = {"derived": ["bbox", "area"]} if ours else {}  # CVAT works both out from the points.
    if (name := str(given.get("identity") or "").strip() or given.get("track_id")) is not None:
        fields["track_id"] = name
    if ours:
        fields["unlabelled"] = str(given.get("unlabelled") or "").split()
    if "keyframe" in given and not truth(given["keyframe"]):
        fields |= {"score": 1, "keypoint_scores": [], "derived": ["score"]}
    return fields | record
