"""What CVAT's "COCO Keypoints" export says in its own way."""

import re
from pathlib import Path

from posepick.formats.paths import forward
from posepick.formats.records import Record, identity, truth


def plain(data: Record, path: Path) -> tuple[Record, tuple[str, ...]]:
    """The annotations as plain COCO, and a note of any frames that were left out."""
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


def _in_subset(image: Record, path: Path) -> Record:
    """The pictures of `annotations/person_keypoints_<subset>.json` lie in `images/<subset>` or `<subset>`."""
    if subset := re.fullmatch(r"person_keypoints_(.+)\.json", path.name):
        for folder in (f"images/{subset[1]}", subset[1]):
            named = f"{folder}/{forward(image.get('file_name') or '')}"
            if (path.absolute().parent.parent / named).is_file():
                return image | {"file_name": named}
    return image
