"""Writes into a Lightning Pose data folder, whose tables have room for one animal."""

import tempfile
from pathlib import Path

from posepick.core.errors import UsageError
from posepick.formats.deeplabcut.frames import Frames, labelled_in
from posepick.formats.deeplabcut.sheet import Slots, load_sheet, prediction_blocks, save_csv
from posepick.formats.model import Bundle, Written
from posepick.formats.outgoing import Losses, by_source, joined, safe_name, same_bytes, updating

_PRELABELS = "posepick_tracker"


def write(bundle: Bundle, dest: Path) -> Written:
    if dest.is_file():
        raise UsageError(f"{dest} is a file. Give a Lightning Pose data folder, or a new one.")
    return (
        _predictions(bundle, dest / "video_preds") if bundle.what == "predictions" else _frames(bundle, dest)
    )


def _frames(bundle: Bundle, root: Path) -> Written:
    queue, written = bundle.what == "queue", Written()
    path = root / "CollectedData.csv"
    sheet = labels = load_sheet([path], split=False)
    slots = Slots(tuple(dict.fromkeys(column.bodypart for column in labels.columns)) or bundle.skeleton.names)
    bundle = bundle.for_skeleton(slots.skeleton)
    joined(bundle.skeleton, slots.skeleton, path, written)
    if queue:
        sheet = load_sheet([path := root / "machinelabels.csv"], split=False)
    frames = Frames(root, slots, Losses("Lightning Pose"), queue)
    for items in by_source(bundle).values():
        frames.add(items, sheet, _PRELABELS if queue else "posepick", labels)
    for items in by_source(bundle, withheld=True).values():
        written.already += labelled_in(labels, root, items)
    frames.save_images()
    if sheet.changed:
        save_csv(path, sheet.columns, [sheet.block()])
    written.files += [path] if sheet.rows else []
    written.notes += frames.notes()
    if queue:
        written.notes.append(
            f"Next, label the images under {root / 'labeled-data'} and add them to CollectedData.csv. "
            "The pre-labels are in machinelabels.csv, which Lightning Pose does not train on."
        )
    return written


def _predictions(bundle: Bundle, folder: Path) -> Written:
    written, losses, slots = Written(), Losses("Lightning Pose"), Slots(bundle.skeleton.names)
    folder.mkdir(parents=True, exist_ok=True)
    for sequence in bundle.sequences:
        scorer = sequence.model.removesuffix("_tracker") + "_tracker"
        path = folder / f"{sequence.source_name}.csv"
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch_folder:
            made = Path(scratch_folder) / "table.csv"
            save_csv(made, slots.columns(scorer, True), prediction_blocks(sequence, slots, losses))
            if path.exists() and not same_bytes(made, path):
                theirs, path = path, path.with_suffix(f".posepick_{safe_name(sequence.model)}.csv")
                written.notes.append(
                    f"{theirs} holds other predictions and was kept; ours are in {path.name}."
                )
            with updating(path) as scratch:
                made.replace(scratch)
        written.files.append(path)
    written.notes += losses.notes()
    return written
