"""Writes into a Lightning Pose data folder, whose tables have room for one animal."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from posepick.core.errors import PosepickError, UsageError
from posepick.core.progress import steps
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedFrame, ExportedPredictions, Written
from posepick.formats.registry import skeleton_in
from posepick.formats.tools.deeplabcut.labeled_data import LabeledData
from posepick.formats.tools.deeplabcut.lightning_queue import update_queue
from posepick.formats.tools.deeplabcut.saving import write_csv
from posepick.formats.tools.deeplabcut.sheet import Slots, load_sheet
from posepick.formats.writing.each_video import write_each
from posepick.formats.writing.outgoing import SCORER, Losses, added_keypoints, joined, safe_name
from posepick.formats.writing.whole_files import NotOursError, remaking
from posepick.media import save_png

_LABELS, _MACHINE_LABELS = "CollectedData.csv", "machinelabels.csv"
_PRELABELS = "posepick_tracker"
_CONTEXT = (-2, -1, 1, 2)
"""The neighbours that a context model reads with each labelled frame."""


def write(export: Export, dest: Path) -> Written:
    if export.what == "predictions" and WRITER.is_one_file(dest):
        return write_each(WRITER, "Lightning Pose", export, dest, partial(_save, export))
    if dest.is_file() or WRITER.is_one_file(dest):
        raise UsageError(f"{dest} is a file. Give a Lightning Pose data folder, or a new one.")
    if export.what != "predictions":
        return _frames(export, dest)
    written, losses = Written(), Losses("Lightning Pose")
    for predicted in export.sequences:
        _predictions(export, predicted, dest, losses, written)
    written.notes += losses.notes()
    return written


def _tables(what: str, dest: Path) -> list[Path]:
    if what == "queue":
        return [dest / _MACHINE_LABELS]
    return [dest / _LABELS, *sorted(dest.glob("CollectedData_*.csv"))]


def _names(dest: Path, source: str, model: str) -> tuple[Path, Path]:
    """The video's own name, and ours for when Lightning Pose's predictions have that."""
    usual = dest / "video_preds" / f"{source}.csv"
    return usual, usual.with_suffix(f".posepick_{safe_name(model)}.csv")


def _predicted_in(dest: Path, source: str, model: str) -> list[Path]:
    usual, beside = _names(dest, source, model)
    return [beside if usual.exists() else usual]


WRITER = Writer(
    write,
    find=_tables,
    prelabels="machine labels",
    training="on all",
    skeleton_at=lambda dest: skeleton_in(dest / _LABELS),
    one_video=(".csv",),
    predicted_in=_predicted_in,
)


def _frames(export: Export, root: Path) -> Written:
    queue = export.what == "queue"
    labels, machine = root / _LABELS, root / _MACHINE_LABELS
    load = partial(load_sheet, split=False)
    columns = load(labels).columns or load(machine).columns
    slots = Slots(tuple(dict.fromkeys(column.bodypart for column in columns)) or export.skeleton.names)
    if columns and columns[0].scorer in (SCORER, _PRELABELS):
        slots = Slots((*slots.bodyparts, *added_keypoints(export, slots.skeleton)))
    export = export.for_skeleton(slots.skeleton)
    frames = LabeledData(export, root, slots, Losses("Lightning Pose"), load)
    written = frames.written
    joined(export.skeleton, slots.skeleton, labels, written)
    frames.add(lambda _: machine if queue else labels, lambda _: labels, _PRELABELS if queue else SCORER)
    frames.clear_labelled({machine: labels})
    frames.save_images()
    _save_context(export, root, frames.images, written)
    written.files += update_queue(labels, frames, frames.images if queue else {})
    for sheet in frames.sheets.values():
        sheet.save()
    if queue:
        written.notes.append(
            f"Next, label the frames in Lightning Pose's app, and import {labels}. "
            "Without the app, correct the pre-labels in machinelabels.csv, and import that."
        )
    return written


def _save_context(export: Export, root: Path, images: dict[str, ExportedFrame], written: Written) -> None:
    wanted: dict[str, dict[int, Path]] = {}
    for image, item in images.items():
        paths = wanted.setdefault(item.source_name, {})
        paths |= {frame: path for frame, path in _neighbours(root, image, item) if not path.exists()}
    for source, paths in wanted.items():
        try:
            if paths and export.read_frames:
                decoded = export.read_frames(source, list(paths))
                for frame, pixels in steps(decoded, "Saving context", len(paths)):
                    save_png(pixels, paths[frame])
        except PosepickError as error:
            written.notes.append(
                f"Context models need the frames round each label, which are missing. {error}"
            )


def _neighbours(root: Path, image: str, item: ExportedFrame) -> Iterator[tuple[int, Path]]:
    """Lightning Pose finds them by the number in the picture's name, at the same width."""
    named = re.fullmatch(r"(labeled-data/[^/.][^/]*/img)([0-9]+)\.png", image)
    if named and item.file_name is None and int(named[2]) == item.frame:
        for frame in (item.frame + step for step in _CONTEXT):
            if 0 <= frame < item.source_frames:
                yield frame, root / f"{named[1]}{str(frame).zfill(len(named[2]))}.png"


def _save(export: Export, predicted: ExportedPredictions, paths: list[Path], losses: Losses) -> None:
    slots = Slots(export.skeleton.names)
    columns = slots.columns(predicted.model.removesuffix("_tracker") + "_tracker", True)
    with remaking(paths[0], export) as scratch:
        write_csv(scratch, columns, slots.blocks(predicted, losses))


def _predictions(
    export: Export, predicted: ExportedPredictions, dest: Path, losses: Losses, written: Written
) -> None:
    usual, beside = _names(dest, predicted.source_name, predicted.model)
    for path in (usual, beside):
        try:
            _save(export, predicted, [path], losses if path == usual else Losses(""))
        except NotOursError as error:
            written.problems += [] if path == usual else [str(error)]
            continue
        if path != usual:
            written.notes.append(f"{usual} holds other predictions and was kept; ours are in {path.name}.")
        written.files.append(path)
        return
