"""The files that a user's commands get and give: labels and images out, and COCO results back."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.probe import MAX_JSON_BYTES
from posepick.formats.reading.detections import detections
from posepick.formats.reading.records import whole
from posepick.models.base import Example, Picture

_SHAPE = 'a JSON list of {"image_id": 0, "keypoints": [x, y, confidence, ...]}'


def write_picture(picture: Picture, folder: Path, number: int) -> tuple[Path, tuple[int, int]]:
    """The PNG, and its width and height."""
    folder.mkdir(exist_ok=True)
    image, path = Image.fromarray(picture.load()), folder / f"{number:06d}.png"
    image.save(path, compress_level=1)
    return path, image.size


def write_labels(examples: Sequence[Example], skeleton: Skeleton, format: str, folder: Path) -> Path:
    """Export the examples, as if from one folder of images, to a new folder inside `folder`."""
    source, items = folder / "frames", []
    for number, example in enumerate(steps(examples, "Saving images", len(examples))):
        path, size = write_picture(example.picture, source, number)
        poses = example.poses.with_skeleton(skeleton).with_frames(number)
        items.append(
            formats.ExportedFrame(
                source, source.name, len(examples), number, path.name, size, path, poses, example.complete
            )
        )
    labels = folder / "labels"
    labels.mkdir()
    formats.write(format, formats.Export("labels", skeleton, items), labels)
    return labels


def read_results(path: Path, skeleton: Skeleton, count: int) -> Poses:
    """The poses of `count` images. A ValueError says what the command did instead of writing them."""
    if not path.is_file():
        raise ValueError("wrote no file at {out}")
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ValueError("wrote over 1 GiB")
    try:
        records = json.loads(path.read_bytes())
        if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
            raise TypeError("it is not a list of objects")
        frames = [whole(record["image_id"]) for record in records]
        if odd := {np.size(record["keypoints"]) for record in records} - {3 * len(skeleton)}:
            raise TypeError(f"a subject has {min(odd)} numbers for {len(skeleton)} keypoints")
        if strays := [frame for frame in frames if not 0 <= frame < count]:
            raise TypeError(f"it has the image_id {strays[0]}, and the images are 0 to {count - 1}")
        kept = [{key: record.get(key) for key in ("keypoints", "score", "bbox")} for record in records]
        with np.errstate(over="ignore"):
            poses = detections(skeleton, frames, kept)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, PosepickError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:300].rstrip(".")
        raise ValueError(f"did not write {_SHAPE}: {cause.removesuffix('. Mend it')}") from error
    if len(poses) and not poses.placed.any():
        raise ValueError("gave no keypoint a place and a confidence other than 0, which means undetected")
    if (poses.confidence < 0).any() or np.isinf(poses.confidence).any() or np.isinf(poses.score).any():
        raise ValueError("gave a confidence that is negative or infinite")
    if poses.placed.sum() > 2 and np.nanmax(np.abs(poses.xy)) <= 1:
        raise ValueError("gave only coordinates up to 1, where pixels are needed")
    return poses[np.flatnonzero(poses.placed.any(axis=1))]
