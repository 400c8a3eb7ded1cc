"""Writes an archive in CVAT's COCO Keypoints 1.0, with its pictures, and the labels that it needs."""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np

from posepick.core.files import replacing
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Writer
from posepick.formats.model import DEFAULT_CLASS, Export, Written
from posepick.formats.origin import to_corner
from posepick.formats.reading.records import Record
from posepick.formats.tools.coco.entries import annotation_entries, category_entry, image_facts
from posepick.formats.tools.cvat.archive import Archive
from posepick.formats.writing.batches import Batch, classes_of, colours, save_beside, viewable

_STANDARD = ("keypoints", "num_keypoints", "bbox", "area", "iscrowd", "segmentation")


def write(export: Export, dest: Path) -> Written:
    first = WRITER.file(export.what, dest)
    batch = Batch(export, first, "CVAT", lambda path: Archive(path).names)
    if not batch.items:
        return batch.written
    document = _document(export, batch)
    classes = [category["name"] for category in document["categories"]]
    unlabelled = any("unlabelled" in record["attributes"] for record in document["annotations"])
    spec = _label_spec(export.skeleton, classes, ["identity", *["unlabelled"] * unlabelled])
    labels = save_beside(first.with_name("skeleton.json"), json.dumps(spec, indent=1, ensure_ascii=False))
    with replacing(batch.path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        text = json.dumps(document)
        archive.writestr("annotations/person_keypoints_default.json", text, zipfile.ZIP_DEFLATED)
        for name, item in steps(batch.items.items(), "Saving images", len(batch.items)):
            archive.writestr(f"images/default/{name}", viewable(item))

    written = batch.written
    written.files += [batch.path, labels]
    written.notes += batch.losses.notes()
    # CVAT cuts long names short, and looks for a name unescaped in the drawing.
    if odd := [name for name in export.skeleton.names if len(name) > 64 or _escaped(name) != name]:
        written.notes.append(
            f'CVAT cannot draw a keypoint whose name has & < > " or over 64 characters: {", ".join(odd)}. '
            "Change it with `posepick skeleton --rename`, and export to a new folder."
        )
    written.notes.append(
        f"Next, make a CVAT project with {labels} pasted into its Raw labels, and import {batch.path} into "
        "it as a dataset in COCO Keypoints 1.0. "
        "Afterwards export the task as CVAT for images 1.1, and import that."
    )
    return written


WRITER = Writer(
    write, (".zip",), ("queue.zip", "labels.zip", ""), batched=True, remade=True, training="never"
)


def _document(export: Export, batch: Batch) -> Record:
    classes, losses = classes_of(export), batch.losses
    categories = [
        {"id": number, **category_entry(None if name == DEFAULT_CLASS else name, export.skeleton)}
        for number, name in enumerate(classes, 1)
    ]
    images: list[Record] = []
    annotations: list[Record] = []
    for name, item in batch.items.items():
        image = {"id": len(images) + 1, "file_name": name, "width": item.size[0], "height": item.size[1]}
        poses = to_corner(losses.drawable(item.poses))
        losses.add("boxes will be dropped when it imports them", np.isfinite(poses.box).all(axis=1).sum())
        losses.add("empty frames will look unlabelled", item.complete and not len(poses))
        records: list[Record] = []
        for entry, subject in zip(annotation_entries(poses, export.what), poses.to_records(), strict=True):
            attributes = {"identity": subject["track"] or ""}
            if export.what == "labels" and "unlabelled" in entry:
                attributes["unlabelled"] = " ".join(map(str, entry["unlabelled"]))
            records.append(
                {
                    "id": len(annotations) + len(records) + 1,
                    "image_id": image["id"],
                    "category_id": classes.index(subject["category"] or DEFAULT_CLASS) + 1,
                    **{key: entry[key] for key in _STANDARD},
                    "derived": entry.get("derived", []),
                    "attributes": attributes,
                }
            )
        images.append(image | image_facts(export.what, item, records))
        annotations += records
    return {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }


def _label_spec(skeleton: Skeleton, classes: Iterable[str], attributes: Iterable[str]) -> list[Record]:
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
