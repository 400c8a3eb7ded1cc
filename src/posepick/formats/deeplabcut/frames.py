"""Puts frames under labeled-data, and their poses in a table, for DeepLabCut and Lightning Pose alike."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.progress import steps
from posepick.formats.deeplabcut.sheet import Sheet, Slots
from posepick.formats.model import Item
from posepick.formats.outgoing import Losses, check_names, copy_image, png_name


def image_names(folder: Path, items: list[Item]) -> list[str]:
    """`img<frame>.png` at the width that the folder uses, or an image's own name."""
    there = (re.fullmatch(r"img([0-9]+)\.png", path.name) for path in sorted(folder.glob("img*.png")))
    digits = {int(found[1]): found[1] for found in there if found}
    width = min(map(len, digits.values()), default=math.ceil(math.log10(max(items[0].source_frames, 1))))

    def name(item: Item) -> str:
        if item.file_name is None:
            return f"img{digits.get(item.frame) or str(item.frame).zfill(width)}.png"
        return item.file_name if (folder / item.file_name).is_file() else png_name(item.file_name)

    names = [name(item) for item in items]
    check_names(names, folder)
    return names


def labelled_in(labels: Sheet, root: Path, items: list[Item]) -> list[Item]:
    """Those of one source's frames that a table has points for."""
    folder = root / "labeled-data" / items[0].source_name
    rows = (f"labeled-data/{folder.name}/{name}" for name in image_names(folder, items))
    return [item for item, row in zip(items, rows, strict=True) if labels.rows.get(row)]


@dataclass
class Frames:
    """An export of frames that is worked out in full before anything is written."""

    root: Path
    slots: Slots
    losses: Losses
    queue: bool
    images: dict[Path, Item] = field(default_factory=dict)
    kept: int = 0
    resized: int = 0
    crowded: int = 0

    def add(self, items: list[Item], sheet: Sheet, scorer: str, labels: Sheet) -> None:
        """Put one source's frames in `sheet`, but for those that `labels` already has."""
        from posepick.media import image_size

        folder = self.root / "labeled-data" / items[0].source_name
        columns = self.slots.columns(sheet.columns[0].scorer if sheet.columns else scorer, self.queue)
        many = {bool(column.individual) for column in (*columns, *sheet.columns)}
        if len(many) > 1 or any((c.coord == "likelihood") > self.queue for c in sheet.columns):
            raise PosepickError(
                f"The table that is already there for {folder} has other levels of columns than the "
                "project's, so it cannot be added to safely. Convert it, or export to a new folder."
            )
        for item, name in zip(items, image_names(folder, items), strict=True):
            path, row = folder / name, f"labeled-data/{folder.name}/{name}"
            if path.exists() and tuple(image_size(path)) != tuple(item.size):
                self.resized += 1
                continue
            values, crowded = self.slots.fill(item.poses.with_frames(0), np.zeros(1, int), self.losses)
            if crowded[0] and not self.queue:
                self.crowded += 1
                continue
            self.losses.add("frames had more animals than columns, and kept the most confident", crowded[0])
            self.images[path] = item
            if not self.queue:
                self.losses.labels([item])
                self.losses.add(
                    "frames with no subject became rows that are not labelled", not len(item.poses)
                )
            labelled = self.queue and labels.rows.get(row)
            self.kept += bool(labelled) or not sheet.put(row, columns, values[0, :, : 2 + self.queue].ravel())

    def save_images(self) -> None:
        if self.crowded and not self.images:
            raise PosepickError(
                f"Every frame has more animals than {self.root} has individuals. "
                "Export to a new DeepLabCut project, or as sleap or coco."
            )
        for path, item in steps(self.images.items(), "Saving images", len(self.images)):
            copy_image(item, path)

    def notes(self) -> list[str]:
        counts = {
            "already had other points there, which were kept": self.kept,
            "were left out: their image is there at another size, as after cropping": self.resized,
            "were left out: they have more animals than the project has individuals": self.crowded,
        }
        return [f"{count:,} frames {what}." for what, count in counts.items() if count] + self.losses.notes()
