"""Writes a wide CSV: a row for each instance, or one with no points for a frame that has none."""

from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.core.progress import steps
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, Written
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.plain_csv.columns import find_header
from posepick.formats.tools.plain_csv.table import MAX_BYTES
from posepick.formats.tools.plain_csv.wide_table import WideTable
from posepick.formats.writing.outgoing import closing_notes, same_bytes, updating
from posepick.formats.writing.pictures import copy_image, has_room, picture_names
from posepick.formats.writing.whole_files import remaking


def write(export: Export, dest: Path) -> Written:
    path = WRITER.file(export.what, dest)
    table, written = WideTable(export, path), Written([path], remade=True)
    if export.what == "predictions":
        with remaking(path, export) as scratch, scratch.open("wb") as file:
            file.write(table.heading())
            for predicted in export.sequences:
                file.writelines(table.of_predictions(predicted))
    else:
        _write_frames(export, path, table, written)
    written.notes += closing_notes(export, path, MAX_BYTES)
    return written


def _write_frames(export: Export, path: Path, table: WideTable, written: Written) -> None:
    named = picture_names(export, path.parent).items()
    pictures = {copy: item for copy, item in named if has_room(path.parent / copy, item, written)}
    if any(item.row for items in written.refused.values() for item in items):
        raise PosepickError(f"Another picture has the name of one in {path}. Export to a new folder.")
    with updating(path) as scratch:
        with scratch.open("wb") as file:
            file.write(table.heading())
            file.writelines(table.of_item(item, copy) for copy, item in pictures.items())
        if path.exists() and not (export.overwrite or same_bytes(scratch, path)):
            _check_nothing_is_lost(path, export)
        for copy, item in steps(pictures.items(), "Saving images", len(pictures)):
            copy_image(item, path.parent / copy)
    written.held = {item.key: path for item in pictures.values()}
    if any(item.camera for item in export.items):
        written.notes.append("CSV cannot hold everything: the camera was left out. COCO keeps it all.")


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
