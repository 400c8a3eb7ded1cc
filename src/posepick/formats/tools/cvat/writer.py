"""Writes an archive in CVAT's COCO Keypoints 1.0, with its pictures, and the labels that it needs."""

import json
import zipfile
from pathlib import Path

import numpy as np

from posepick.core.files import replacing
from posepick.core.progress import steps
from posepick.formats.declarations import Writer
from posepick.formats.model import DEFAULT_CLASS, Export, Written
from posepick.formats.origin import to_corner
from posepick.formats.reading.records import Record
from posepick.formats.tools.coco.entries import annotation_entries, category_entry
from posepick.formats.tools.coco.reader import check_of
from posepick.formats.tools.cvat.archive import Archive
from posepick.formats.tools.cvat.label_spec import label_spec, troublesome
from posepick.formats.writing.batches import Batch, classes_of, save_beside, viewable
from posepick.formats.writing.outgoing import Losses

_STANDARD = ("keypoints", "num_keypoints", "bbox", "area", "iscrowd", "segmentation")


def write(export: Export, dest: Path) -> Written:
    first = WRITER.file(export.what, dest)
    batch = Batch.next(export, first, "CVAT", lambda path: Archive(path).names)
    if not batch.items:
        return batch.written
    losses = Losses("CVAT")
    document = _document(export, batch, losses)
    classes = [category["name"] for category in document["categories"]]
    unlabelled = any("unlabelled" in record["attributes"] for record in document["annotations"])
    spec = label_spec(export.skeleton, classes, ["identity", *["unlabelled"] * unlabelled])
    labels = save_beside(first.with_name("skeleton.json"), json.dumps(spec, indent=1, ensure_ascii=False))
    with replacing(batch.path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        text = json.dumps(document)
        archive.writestr("annotations/person_keypoints_default.json", text, zipfile.ZIP_DEFLATED)
        for name, item in steps(batch.items.items(), "Saving images", len(batch.items)):
            archive.writestr(f"images/default/{name}", viewable(item))

    written = batch.written
    written.files += [batch.path, labels]
    written.notes += losses.notes()
    if odd := troublesome(export.skeleton.names):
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


def _document(export: Export, batch: Batch, losses: Losses) -> Record:
    classes = classes_of(export)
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
        facts = (
            {"complete": item.complete} if export.what == "labels" else {"prelabel_check": check_of(records)}
        )
        images.append(image | facts)
        annotations += records
    return {
        "info": {},
        "licenses": [],
        "categories": categories,
        "images": images,
        "annotations": annotations,
    }
