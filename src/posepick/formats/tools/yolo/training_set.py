"""Merges frames into a YOLO set: a picture and a text file for each, on one side of the split."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from posepick.core.errors import PosepickError
from posepick.core.progress import steps
from posepick.formats.model import ANY_SUFFIX, Export, ExportedFrame, Key, Row, Written
from posepick.formats.probe import checking
from posepick.formats.reading.records import as_record
from posepick.formats.tools.yolo.dataset import SPLITS, swapped
from posepick.formats.tools.yolo.lines import Lines
from posepick.formats.writing import splits
from posepick.formats.writing.outgoing import OTHER_POSES, update_text
from posepick.formats.writing.pictures import FLAT, check_names, copy_image, has_room

_PLAN = ".posepick-sides.json"
"""Each picture's side, while an export is under way. After a kill, the next one splits in the same way."""


def yaml_text(spec: dict[str, Any]) -> str:
    return yaml.safe_dump(spec, sort_keys=False, default_flow_style=None)


def save_frames(export: Export, path: Path, lines: Lines, written: Written) -> None:
    root, queue = path.parent, export.what == "queue"
    texts = {item.key: lines.labels(item.poses, item.size) for item in export.items}
    items, unfit = {}, []
    for item in export.items:
        # With no line, a frame is taught as background, which is right only if it was labelled so.
        empty = item.complete and not len(item.poses)
        if texts[item.key] or queue or empty or (item.row and not item.stale):
            items[item.key] = item
        else:
            unfit.append(item)
    lines.losses.add("frames with nothing that it can hold were left out", len(unfit))
    dropped = [*export.dropped, *(item.row for item in unfit if item.row)]
    if not items and not dropped and not path.exists():
        raise PosepickError("No labelled frame has anything that YOLO can hold. Export as coco.")
    if not queue and items and not path.exists() and all(item.audit for item in items.values()):
        raise PosepickError(
            "YOLO would train on the audit frames, since there are no others. Label more, or export as coco."
        )
    check_names([f"{_stem(item)}.png" for item in items.values()], root / "images")
    sides = dict.fromkeys(items, "queue") if queue else _sides(export, items, root, lines, written)
    update_text(root / _PLAN, json.dumps({_stem(item): sides[key] for key, item in items.items()}))
    _describe(path, lines.spec(export.what), set(sides.values()))
    for row in dropped:
        if picture := _picture_of(row, root):
            picture.unlink(missing_ok=True)  # It goes first, and comes last: alone, it would be background.
            _label_of(picture).unlink(missing_ok=True)
    for key, item in steps(items.items(), "Saving images", len(items)):
        picture = _picture_of(item.row, root)
        _save(item, texts[key], picture or root / "images" / sides[key] / f"{_stem(item)}.png", written)
    written.held = dict.fromkeys(written.held, path)
    (root / _PLAN).unlink()


def _save(item: ExportedFrame, text: str, picture: Path, written: Written) -> None:
    label = _label_of(picture)
    if not item.row and not has_room(picture, item, written):
        return
    if not item.row and label.exists() and label.read_bytes().split() != text.encode().split():
        written.refuse(item, OTHER_POSES)
        return
    if item.stale or not item.row:
        if text or item.complete:
            update_text(label, text)
        else:
            label.unlink(missing_ok=True)
    copy_image(item, picture)
    written.held[item.key] = label


def _stem(item: ExportedFrame) -> str:
    return item.source_name + FLAT + (Path(item.file_name).stem if item.file_name else f"{item.frame:06d}")


def _label_of(picture: Path) -> Path:
    return swapped(picture.parent, "images", "labels") / f"{picture.stem}.txt"


def _picture_of(row: Row | None, root: Path) -> Path | None:
    """Where a row's picture is or, if only its text file is there, should be."""
    if row is None or row.image is None:
        return None
    if not row.image.endswith(ANY_SUFFIX):
        return Path(row.image)
    pictures = (root / "images" / side / f"{Path(row.image).stem}.png" for side in (*SPLITS, "queue"))
    return next((picture for picture in pictures if _label_of(picture).exists()), None)


def _sides(
    export: Export, items: dict[Key, ExportedFrame], root: Path, lines: Lines, written: Written
) -> dict[Key, str]:
    lines.losses.labels(items.values())
    with checking(plan := root / _PLAN):
        planned = as_record(json.loads(plan.read_bytes())) if plan.exists() else {}
    earlier = {key: planned[_stem(item)] for key, item in items.items() if planned.get(_stem(item)) in SPLITS}
    for key, item in items.items():
        picture = _picture_of(item.row, root)
        usual = [root / "images" / side / f"{_stem(item)}.png" for side in SPLITS]
        for there in [picture] if picture else usual:
            if there.parent.name in SPLITS and _label_of(there).exists():
                earlier[key] = there.parent.name
    sides, notes = splits.split(replace(export, items=list(items.values())), earlier)
    written.notes += notes
    return sides


def _describe(path: Path, ours: dict[str, Any], sides: set[str]) -> None:
    """Write data.yaml, or add the new sides and classes to it. All else that it says stays."""
    for side in sides:
        (path.parent / "images" / side).mkdir(parents=True, exist_ok=True)
    folders = {side: f"images/{side}" for side in SPLITS if (path.parent / "images" / side).is_dir()}
    # Ultralytics opens no set that lacks `train` or `val`.
    only = next(iter(folders.values()), "images/queue")
    there = yaml.safe_load(path.read_bytes()) if path.exists() else {}
    spec = {"train": only, "val": only} | folders | ours | there
    if spec["train"] == spec["val"]:
        spec |= folders
    if len(spec["names"]) < len(ours["names"]):
        spec |= {key: ours[key] for key in ("names", "kpt_names")}
    if spec != there:
        update_text(path, yaml_text(spec))
