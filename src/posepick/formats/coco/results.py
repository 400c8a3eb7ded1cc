"""COCO results: a JSON list of detections, each with the id of its image."""

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.model import Clip, PoseFile
from posepick.formats.probe import Probe
from posepick.formats.records import BOXES_ONLY, chunked, detections, guessed_skeleton, identity, whole


def recognises(probe: Probe) -> bool:
    first = probe.first_record
    # AlphaPose has the same fields, with a file's name for the id.
    numbered = identity(first.get("image_id")).isdecimal()
    return probe.json == [] or (numbered and "score" in first and ("keypoints" in first or "bbox" in first))


def read(probe: Probe) -> PoseFile:
    records = probe.json
    if records and not any(record.get("keypoints") for record in records):
        raise PosepickError(BOXES_ONLY)
    skeleton = guessed_skeleton(records)
    poses = detections(skeleton, [whole(record["image_id"]) for record in records], records)
    if len(poses) and not poses.placed.any() and any(np.any(r.get("keypoints")) for r in records):
        raise PosepickError("Every keypoint has confidence 0, which means undetected. Write 1 for unknown.")
    frames = np.unique(poses.frame)
    clip = Clip("predictions", chunked(poses), frames, tags={i: {"id": i} for i in frames.tolist()})
    return PoseFile(probe.path, "coco-results", skeleton, (clip,), named=False)
