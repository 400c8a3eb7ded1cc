"""The training and validation files that go with an export of labels."""

import json
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.outgoing import updating
from posepick.formats.probe import Probe, checking
from posepick.formats.records import Record, identity

_SIDES = ("train", "val")


def split_paths(folder: Path) -> dict[str, Path]:
    """Where each side goes. They are made anew each time, so a file of the user's there is refused."""
    paths = {side: folder / "annotations" / f"{side}.json" for side in _SIDES}
    for side, path in paths.items():
        if path.exists():
            with checking(path):
                data = Probe(path).json
                if not isinstance(data, dict) or (data.get("info") or {}).get("split") != side:
                    raise PosepickError("It is not ours, and was left alone. Export to a new folder.")
    return paths


def save_splits(data: Record, paths: dict[str, Path]) -> None:
    """Images' names are from the export's own folder, as trainers expect with a `data_root`."""
    for side, path in paths.items():
        images = [image for image in data["images"] if image.get("split") == side]
        ids = {identity(image["id"]) for image in images}
        annotations = [record for record in data["annotations"] if identity(record["image_id"]) in ids]
        part = data | {"info": data["info"] | {"split": side}, "images": images, "annotations": annotations}
        with updating(path) as scratch:
            scratch.write_text(json.dumps(part, sort_keys=True), encoding="utf-8")
