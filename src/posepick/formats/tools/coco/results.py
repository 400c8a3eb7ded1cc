"""COCO results: a JSON list of detections, each with the id of its image."""

import re

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.declarations import Addressing, Reader
from posepick.formats.model import Clip, PoseFile
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import detections, guessed_skeleton, refuse_boxes
from posepick.formats.reading.json_lists import entries, first_records, is_list_of, poses_in
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import Record, identity, whole_in
from posepick.formats.tools import alphapose
from posepick.formats.tools.coco import wholebody


def recognises(probe: Probe) -> bool:
    return bool(re.fullmatch(r"\s*\[\s*\]\s*", probe.text)) or is_list_of(probe, _is_detection)


def _is_detection(record: Record) -> bool:
    # AlphaPose has the same fields, with a file's name for the id.
    image = record.get("image_id", "")
    numbered = image is None or identity(image).isdecimal()
    return numbered and "score" in record and ("keypoints" in record or "bbox" in record)


def read(probe: Probe) -> PoseFile:
    first = first_records(probe)
    refuse_boxes(first)
    in_parts = wholebody.has_parts(first)
    skeleton = wholebody.SKELETON if in_parts else guessed_skeleton(first)

    def convert(records: list[Record]) -> Poses:
        # With --eval, AlphaPose numbers its images.
        records = [alphapose.as_coco(record) if "idx" in record else record for record in records]
        records = list(map(wholebody.joined, records)) if in_parts else records
        return detections(skeleton, [whole_in(record, "image_id") for record in records], records)

    left_out = LeftOut(probe.path, "detection")
    poses = poses_in(entries(probe.path) if first else (), convert, left_out)
    left_out.check()
    if len(poses) and not poses.placed.any() and any(np.any(r.get("keypoints")) for r in first):
        raise PosepickError("Every keypoint has confidence 0, which means undetected. Write 1 for unknown.")
    clip = Clip("predictions", chunked(poses), np.unique(poses.frame))
    return left_out.onto(PoseFile(probe.path, "coco-results", skeleton, (clip,), named=in_parts))


READER = Reader(recognises, read, rows=Addressing("image ids"))
