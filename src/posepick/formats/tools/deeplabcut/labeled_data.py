"""Puts frames under labeled-data, and their poses in tables, for DeepLabCut and Lightning Pose alike."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.progress import steps
from posepick.formats.model import Export, ExportedFrame, Written
from posepick.formats.tools.deeplabcut.sheet import CROWDED, Sheet, Slots
from posepick.formats.tools.deeplabcut.table import VISIBLE, Column, row_name
from posepick.formats.writing.outgoing import OTHER_POSES, Losses, by_source
from posepick.formats.writing.pictures import check_names, copy_image, has_room, png_name

_FLAGS = {Visibility.UNLABELLED: 0, Visibility.ABSENT: 1, Visibility.OCCLUDED: 1, Visibility.VISIBLE: 2}
"""Lightning Pose's `visible`."""


def image_names(folder: Path, items: list[ExportedFrame]) -> list[str]:
    """`img<frame>.png` at the width that the folder uses, or an image's own name."""
    there = (re.fullmatch(r"img([0-9]+)\.png", path.name) for path in sorted(folder.glob("img*.png")))
    digits = {int(found[1]): found[1] for found in there if found}
    width = min(map(len, digits.values()), default=math.ceil(math.log10(max(items[0].source_frames, 1))))

    def name(item: ExportedFrame) -> str:
        if item.file_name is None:
            return f"img{digits.get(item.frame) or str(item.frame).zfill(width)}.png"
        return item.file_name if (folder / item.file_name).is_file() else png_name(item.file_name)

    names = [name(item) for item in items]
    check_names(names, folder)
    return names


def _under(aliases: dict[str, str], item: ExportedFrame) -> ExportedFrame:
    names = tuple(aliases.get(name, name) for name in item.poses.track_names)
    return replace(item, poses=replace(item.poses, track_names=names)) if aliases else item


@dataclass
class LabeledData:
    """An export of frames that is worked out in full before anything is written."""

    export: Export
    root: Path
    slots: Slots
    losses: Losses
    load: Callable[[Path], Sheet]
    written: Written = field(default_factory=Written)
    sheets: dict[Path, Sheet] = field(default_factory=dict)
    """By the table's path without its suffix."""
    images: dict[str, ExportedFrame] = field(default_factory=dict)
    """By the picture's path from `root`."""
    labelled: int = 0

    def sheet(self, path: Path) -> Sheet:
        if (stem := path.with_suffix("")) not in self.sheets:
            self.sheets[stem] = self.load(path)
        return self.sheets[stem]

    def add(self, table_of: Callable[[str], Path], labels_of: Callable[[str], Path], scorer: str) -> None:
        """Merge the export. The two functions give a source's table for it, and its table of labels."""
        aliases = self.slots.aliases(item.poses for item in self.export.items)
        for row in self.export.dropped:
            self.sheet(row.path).drop(row_name(row.image or ""))
        for source, items in sorted(by_source(self.export).items()):
            names = image_names(self.root / "labeled-data" / source, items)
            for item, name in zip(items, names, strict=True):
                image = row_name(item.row.image or "") if item.row else f"labeled-data/{source}/{name}"
                table = item.row.path if item.row else table_of(source)
                if not item.row and not has_room(self.root / image, item, self.written):
                    continue
                if self.export.what == "queue" and self.sheet(labels_of(source)).has_points(image):
                    self.labelled += 1
                elif self._put(_under(aliases, item), image, table, scorer):
                    self.images[image], self.written.held[item.key] = item, table
        if aliases:
            told = ", ".join(f"{ours} is {theirs}" for ours, theirs in aliases.items())
            self.written.notes.append(f"{self.root} has other names for its individuals, so {told}.")
        self.written.files += dict.fromkeys(self.written.held.values())

    def _put(self, item: ExportedFrame, image: str, table: Path, scorer: str) -> bool:
        """Whether the table has the frame now."""
        sheet, queue = self.sheet(table), self.export.what == "queue"
        columns = self.slots.columns(sheet.columns[0].scorer if sheet.columns else scorer, queue)
        if len({bool(column.individual) for column in (*columns, *sheet.columns)}) > 1:
            raise PosepickError(
                f"{table} has other levels of columns than the project's, so it cannot be added to safely. "
                "Convert it, or export to a new folder."
            )
        if item.row and not item.stale:
            return True
        values, crowded = self.slots.fill(item.poses.with_frames(0), np.zeros(1, int), self.losses)
        if item.row:
            sheet.drop(image)
        if crowded[0] and not queue:
            self.losses.add("frames with more animals than it has individuals were left out")
            return False
        self.losses.add(CROWDED, crowded[0])
        if not queue:
            self.losses.labels([item])
            self.losses.add("frames with no subject became rows that are not labelled", not len(item.poses))
        cells = dict(zip(columns, values[0, :, : 2 + queue].ravel().tolist(), strict=True))
        if not sheet.put(image, cells | self._flags(item.poses, sheet.columns)):
            self.written.refuse(item, OTHER_POSES)
            return False
        return True

    def _flags(self, poses: Poses, columns: list[Column]) -> dict[Column, float]:
        flagged = [column for column in columns if column.coord == VISIBLE]
        if not flagged or not len(poses):
            return {}
        skeleton = self.slots.skeleton
        flags = poses.with_skeleton(skeleton).visibility[0]
        return {column: _FLAGS[flags[skeleton.index(column.bodypart)]] for column in flagged}

    def clear_labelled(self, machine_tables: dict[Path, Path]) -> None:
        """Take what is labelled out of each table of machine labels, given with its table of labels.

        napari-deeplabcut saves all the machine labels that it shows over those that a person made.
        """
        for machine, labels in machine_tables.items():
            edited = {row_name(row.image or "") for row in self.export.edited if row.path == machine}
            for image in list(self.sheet(machine).rows):
                if self.sheet(labels).has_points(image) and image not in edited:
                    self.sheet(machine).drop(image)

    def save_images(self) -> None:
        handled = self.images or self.labelled or self.written.refused or self.export.dropped
        if self.export.items and not handled:
            raise PosepickError(
                f"Every frame has more animals than {self.root} has individuals. "
                "Export to a new DeepLabCut project, or as sleap or coco."
            )
        for image, item in steps(self.images.items(), "Saving images", len(self.images)):
            if image.startswith("labeled-data/") and ".." not in image.split("/"):
                copy_image(item, self.root / image)
        if self.labelled:
            self.written.notes.append(
                f"{self.labelled:,} of the queued frames are labelled in {self.root} already. Import it."
            )
        self.written.notes += self.losses.notes()
