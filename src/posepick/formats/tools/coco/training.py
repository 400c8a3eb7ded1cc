"""The training and validation files that go with an export of labels."""

import json
from hashlib import sha256
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.model import Written
from posepick.formats.probe import Probe, checking
from posepick.formats.reading.records import Record, as_record, identity, needed
from posepick.formats.writing.outgoing import update_text

_SIDES = ("train", "val")


def split_paths(folder: Path, data: Record, overwrite: bool, written: Written) -> dict[str, Path]:
    """Where each side may go, given the labels as they stand. A file that someone changed is kept."""
    paths = {side: folder / "annotations" / f"{side}.json" for side in _SIDES}
    for side, path in list(paths.items()):
        if path.exists() and not overwrite and not _is_ours(path, _part(data, side)):
            written.problems.append(
                f"{paths.pop(side)} is not as an export left it, so it was kept and is not up to date. "
                "To take its labels, import it. Then remove it, or export with --overwrite."
            )
    return paths


def _is_ours(path: Path, part: Record) -> bool:
    """Whether it is as its own checksum says, or just what the labels beside it give."""
    try:
        with checking(path):
            there = as_record(Probe(path).json)
            check = needed(there, "info", dict).pop("check", None)
    except PosepickError:
        return False
    return _check(there) in (check, _check(part))


def _check(part: Record) -> str:
    return sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:16]


def _part(data: Record, side: str) -> Record:
    images = [image for image in data["images"] if image.get("split") == side]
    ids = {identity(image["id"]) for image in images}
    annotations = [record for record in data["annotations"] if identity(record["image_id"]) in ids]
    return data | {"info": data["info"] | {"split": side}, "images": images, "annotations": annotations}


def save_splits(data: Record, paths: dict[str, Path]) -> None:
    """Images' names are from the export's own folder, as trainers expect with a `data_root`."""
    for side, path in paths.items():
        part = _part(data, side)
        part["info"]["check"] = _check(part)
        update_text(path, json.dumps(part, sort_keys=True))
