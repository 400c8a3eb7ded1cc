"""Writes a wide CSV: a row for each instance, or one with no points for a frame that has none."""

import csv
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility, rounded
from posepick.core.progress import steps
from posepick.formats.cells import as_text
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedFrame, ExportedPredictions, Written
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.plain_csv.columns import BOX, find_header
from posepick.formats.tools.plain_csv.table import MAX_BYTES
from posepick.formats.writing.outgoing import closing_notes, relative, same_bytes, updating
from posepick.formats.writing.pictures import copy_image, has_room, picture_digest, picture_names
from posepick.formats.writing.whole_files import remaking

_KINDS = {"labels": "label", "queue": "prelabel", "predictions": "prediction"}
# Visible and absent go without saying, so that filling in or clearing x and y is all that a correction takes.
_FLAGS = {Visibility.OCCLUDED: "occluded", Visibility.UNLABELLED: "unlabelled"}
Cells = dict[str, Any]


def write(export: Export, dest: Path) -> Written:
    path = WRITER.file(export.what, dest)
    table, written = _WideTable(export, path), Written([path], remade=True)
    named = picture_names(export, path.parent).items()
    pictures = {copy: item for copy, item in named if has_room(path.parent / copy, item, written)}
    if any(item.row for items in written.refused.values() for item in items):
        raise PosepickError(f"Another picture has the name of one in {path}. Export to a new folder.")
    with remaking(path, export) if export.sequences else updating(path) as scratch:
        # Spreadsheets take text beyond ASCII for UTF-8 only after a byte-order mark.
        with scratch.open("w", encoding=table.encoding, newline="") as file:
            out = csv.DictWriter(file, table.columns, extrasaction="ignore", lineterminator="\n")
            out.writerow({name: as_text(name) for name in table.columns})
            out.writerows(row for copy, item in pictures.items() for row in table.of_item(item, copy))
            out.writerows(row for predicted in export.sequences for row in table.of_predictions(predicted))
        if path.exists() and not (export.sequences or export.overwrite or same_bytes(scratch, path)):
            _check_nothing_is_lost(path, export)
        for copy, item in steps(pictures.items(), "Saving images", len(pictures)):
            copy_image(item, path.parent / copy)
    written.held = {item.key: path for item in pictures.values()}
    if any(item.camera for item in export.items):
        written.notes.append("CSV cannot hold everything: the camera was left out. COCO keeps it all.")
    written.notes += closing_notes(export, path, MAX_BYTES)
    return written


WRITER = Writer(write, (".csv",), ("queue.csv", "labels.csv", "predictions.csv"), remade=True)


def _check_nothing_is_lost(path: Path, export: Export) -> None:
    """The file is made anew, so it must hold no row or column that the export lacks."""
    remedy = "and was left alone. Choose another name, or add --overwrite."
    if path not in export.accounted:
        raise PosepickError(f"{path} has rows that this export would lose, {remedy}")
    with checking(path):
        head = find_header(Probe(path))
    assert head is not None
    if added := head.unused:
        raise PosepickError(f"{path} has the column {added[0]!r}, which this export would lose, {remedy}")


def _text(name: str) -> str:
    return as_text(name, numbers=True)


class _WideTable:
    def __init__(self, export: Export, path: Path) -> None:
        self.relative = cache(partial(relative, file=path))
        self.kind, self.names, scored = _KINDS[export.what], export.skeleton.names, bool(export.sequences)
        first = [item.poses for item in export.items] + [next(s.chunks()) for s in export.sequences]
        self.fields = ["x", "y", "confidence" if scored else "visibility"]
        self.fields += ["depth"] if any(poses.dims == 3 for poses in first) else []
        self.columns = [
            *("video", "image", "frame", "instance", "track", "class"),
            *(f"{name}_{field}" for name in self.names for field in self.fields),
            *(*BOX, "area", "crowd", "kind"),
            *(("instance_score", "model") if scored else ("complete", "copy", "picture")),
        ]
        self.names_at: dict[Path, set[str]] = {}
        outgoing: list[ExportedFrame | ExportedPredictions] = [*export.items, *export.sequences]
        for each in outgoing:
            self.names_at.setdefault(each.source, set()).add(each.source_name)
        sources = [*map(self.relative, self.names_at), *(each.source_name for each in outgoing)]
        named = [name for poses in first for name in (*poses.track_names, *poses.category_names)]
        named += [item.file_name or "" for item in export.items]
        self.encoding = "utf-8" if all(map(str.isascii, (*self.names, *sources, *named))) else "utf-8-sig"

    def of_item(self, item: ExportedFrame, copy: str) -> Iterator[Cells]:
        common = self._place(item, item.file_name, item.frame) | {"copy": _text(copy)}
        common["picture"] = picture_digest(item.image)
        if self.kind == "label":
            common["complete"] = int(item.complete)
        return (common | row for row in list(self._instances(item.poses)) or [{}])

    def of_predictions(self, predicted: ExportedPredictions) -> Iterator[Cells]:
        names, model, done = predicted.file_names, _text(predicted.model), 0

        def place(frame: int) -> Cells:
            return self._place(predicted, names and names[frame], frame) | {"model": model}

        for poses in predicted.chunks():
            for frame, row in zip(poses.frame.tolist(), self._instances(poses), strict=True):
                yield from map(place, range(done, frame))
                yield place(frame) | row
                done = frame + 1
        yield from map(place, range(done, predicted.source_frames))

    def _place(self, of: ExportedFrame | ExportedPredictions, file_name: Any, frame: int) -> Cells:
        source = of.source
        if not file_name and len(self.names_at[source]) > 1:  # One recording has replaced another.
            source = source.with_stem(of.source_name)
        if file_name:
            return {"image": _text(f"{self.relative(source)}/{file_name}"), "kind": self.kind}
        return {"video": _text(self.relative(source)), "frame": frame, "kind": self.kind}

    def _instances(self, poses: Poses) -> Iterator[Cells]:
        number = np.arange(len(poses)) - np.searchsorted(poses.frame, poses.frame)
        tracks, classes = ([*map(_text, names), ""] for names in (poses.track_names, poses.category_names))
        values = np.dstack([poses.with_dims(3).points, poses.confidence])
        heads = [f"{name}_{field}" for name in self.names for field in ("x", "y", "depth", "confidence")]
        whole = np.column_stack([poses.box, poses.area, poses.score])
        for i in range(len(poses)):
            row = dict(zip(heads, rounded(values[i].ravel()), strict=True))
            row |= zip((*BOX, "area", "instance_score"), rounded(whole[i]), strict=True)
            if "visibility" in self.fields:
                flags = zip(self.names, poses.visibility[i].tolist(), strict=True)
                row |= {f"{name}_visibility": _FLAGS.get(flag) for name, flag in flags}
            yield row | {
                "instance": number[i],
                "track": tracks[poses.track[i]],
                "class": classes[poses.category[i]],
                "crowd": 1 if poses.crowd[i] else None,
            }
