"""The queue of Lightning Pose's app: a line of JSON for each frame to label, with any pre-label."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.poses import rounded
from posepick.formats.model import ExportedFrame
from posepick.formats.probe import checking, lines
from posepick.formats.reading.records import as_record, needed, optional
from posepick.formats.tools.deeplabcut.labeled_data import LabeledData
from posepick.formats.tools.deeplabcut.table import row_name
from posepick.formats.writing.outgoing import SCORER, Losses, update_text


def update_queue(labels: Path, frames: LabeledData, queued: dict[str, ExportedFrame]) -> list[Path]:
    """Add `queued`, and take out what is labelled or no longer queued. The app's own entries stay."""
    path = labels.with_suffix(".unlabeled.jsonl")
    with checking(path):
        listed = [json.loads(line) for line in lines(path) if line.strip()] if path.exists() else []
        entries = {row_name(needed(as_record(entry), "frame_path", str)): entry for entry in listed}
        prelabels = {image: optional(entry, "predictions", dict) for image, entry in entries.items()}
    gone = {row_name(row.image or "") for row in frames.export.dropped if row.path.stem == "machinelabels"}
    gone |= set(filter(frames.sheet(labels).has_points, entries))
    entries = {image: entry for image, entry in entries.items() if image not in gone}
    for image, item in queued.items():
        if item.row in frames.export.edited:
            continue
        there = prelabels[image] if image in entries else {}
        points = _points(item, frames)
        if not points and (item.audit or image not in entries):
            entries[image] = {"frame_path": image, "predictions": None}
        elif (not there or there.get("model_name") == SCORER) and there.get("predictions") != points:
            made = {"model_name": SCORER, "date_time": int(1000 * time.time()), "predictions": points}
            entries[image] = {"frame_path": image, "predictions": made}
    if list(entries.values()) != listed:
        update_text(path, "".join(f"{json.dumps(entry)}\n" for entry in entries.values()))
    return [path] if queued else []


def _points(item: ExportedFrame, frames: LabeledData) -> list[dict[str, Any]]:
    """The same pre-label as the table of machine labels has."""
    values, _ = frames.slots.fill(item.poses.with_frames(0), np.zeros(1, int), Losses(""))
    named = zip(frames.slots.bodyparts, rounded(values[0, :, :2]), strict=True)
    return [{"keypoint_name": name, "x": x, "y": y} for name, (x, y) in named if x is not None]
