"""AlphaPose: a JSON list of detections, each with its image's name. A video's frame N is `N.jpg`."""

import re

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.records import BOXES_ONLY, Record, chunked, detections, guessed_skeleton

_FRAME = re.compile(r"(0|[1-9][0-9]{0,8})\.jpg")


def recognises(probe: Probe) -> bool:
    first = probe.first_record
    image = first.get("image_id")
    return isinstance(image, str) and not image.isdecimal() and first.keys() >= {"keypoints", "score"}


def read(probe: Probe) -> PoseFile:
    records = [record | {"bbox": record.get("box"), "track_id": _track(record)} for record in probe.json]
    if not any(record["keypoints"] for record in records):
        raise PosepickError(BOXES_ONLY)
    skeleton = guessed_skeleton(records)
    shown = [forward(record["image_id"]) for record in records]
    images = sorted(set(shown), key=natural_key)
    filmed = all(map(_FRAME.fullmatch, images))
    numbers = {name: int(name.partition(".")[0]) if filmed else i for i, name in enumerate(images)}
    chunks = chunked(detections(skeleton, [numbers[name] for name in shown], records))
    frames = np.array(list(numbers.values()), np.int64)
    if filmed:
        clip = Clip("predictions", chunks, frames, step=1, stills={n: name for name, n in numbers.items()})
    else:
        clip = Clip("predictions", chunks, frames, images=tuple(images))
    return PoseFile(probe.path, "alphapose", skeleton, (clip,), named=False)


def _track(record: Record) -> float | None:
    """A tracker's ids count from 1. Without one, `idx` is 0 or a nested list of zeros."""
    ids = np.ravel(np.array(record.get("idx") or 0, float))
    return float(ids[0]) if len(ids) == 1 and ids[0] > 0 else None
