"""AlphaPose: a JSON list of detections, each with its image's name. A video's frame N is `N.jpg`."""

import re
from collections.abc import Iterator

import numpy as np

from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.presets import LAYOUTS
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import detections, guessed_skeleton, refuse_boxes
from posepick.formats.reading.json_lists import entries, first_records, is_list_of, json_object, poses_in
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import Record, needed, numbers_in, optional

_FRAME = re.compile(r"(0|[1-9][0-9]{0,8})\.jpg")


def recognises(probe: Probe) -> bool:
    first = next(iter(json_object(probe).values()), None)
    by_image = isinstance(first, dict) and str(first.get("version")).startswith("AlphaPose")
    return by_image or is_list_of(probe, _is_detection)


def _is_detection(record: Record) -> bool:
    image = record.get("image_id")
    return isinstance(image, str) and not image.isdecimal() and record.keys() >= {"keypoints", "score"}


def read(probe: Probe) -> PoseFile:
    by_image, first = json_object(probe), first_records(probe)
    refuse_boxes(first)
    skeleton = LAYOUTS["openpose-18"] if by_image else guessed_skeleton(first)
    seen: dict[str, int] = {}

    def convert(records: list[Record]) -> Poses:
        shown = [seen.setdefault(forward(needed(record, "image_id", str)), len(seen)) for record in records]
        return detections(skeleton, shown, list(map(as_coco, records)))

    left_out = LeftOut(probe.path, "detection")
    poses = poses_in(_people(by_image) if by_image else entries(probe.path), convert, left_out)
    names = list(seen)
    images = sorted((names[i] for i in np.unique(poses.frame)), key=natural_key)
    filmed = all(map(_FRAME.fullmatch, images))
    numbers = {name: int(name.partition(".")[0]) if filmed else i for i, name in enumerate(images)}
    chunks = chunked(poses.with_frames([numbers[names[i]] for i in poses.frame.tolist()]))
    frames = np.array(list(numbers.values()), np.int64)
    if filmed:
        clip = Clip("predictions", chunks, frames, step=1, stills={n: name for name, n in numbers.items()})
    else:
        clip = Clip("predictions", chunks, frames, images=tuple(images))
    return left_out.onto(PoseFile(probe.path, "alphapose", skeleton, (clip,), named=bool(by_image)))


def _people(by_image: Record) -> Iterator[Record]:
    """The detections that `--format open` and `--format cmu` write, with OpenPose's 18 points."""
    for image in by_image:
        found = needed(by_image, image, dict)
        for person in optional(found, "people" if found.get("people") else "bodies", list, of=dict):
            yield {"image_id": image, "keypoints": person.get("pose_keypoints_2d") or person.get("joints")}


def as_coco(record: Record) -> Record:
    """A tracker's ids count from 1. Without one, `idx` is 0 or a nested list of zeros."""
    ids = numbers_in(record, "idx") if record.get("idx") else np.zeros(1)
    track = float(ids[0]) if len(ids) == 1 and ids[0] > 0 else None
    return {"bbox": record.get("box"), "track_id": track} | record
