"""PoseTrack 2018 and 2021: COCO's layout, with flags of 0 and 1, and frames that were never labelled."""

from dataclasses import replace

from posepick.formats.coco.reader import is_coco, is_posetrack, read_data
from posepick.formats.model import PoseFile
from posepick.formats.probe import Probe
from posepick.formats.records import Record, identity, truth


def recognises(probe: Probe) -> bool:
    return is_coco(probe.json) and is_posetrack(probe.json)


def read(probe: Probe) -> PoseFile:
    data = probe.json
    flags = {float(flag) for record in data["annotations"] for flag in (record.get("keypoints") or [])[2::3]}
    annotations = [_annotation(record, two_flags=flags <= {0, 1}) for record in data["annotations"]]
    posed = {identity(record["image_id"]) for record in annotations}
    images = [
        # The people in a region to ignore have no labels.
        image | {"complete": truth(image.get("is_labeled", True)) and not image.get("ignore_regions_x")}
        for image in data["images"]
        if truth(image.get("is_labeled", True)) or identity(image["id"]) in posed
    ]
    file = read_data(data | {"images": images, "annotations": annotations}, probe.path)
    return replace(file, format="posetrack")


def _annotation(record: Record, two_flags: bool) -> Record:
    keypoints = [float(value) for value in record.get("keypoints") or []]
    if two_flags:  # 1 means labelled, not occluded.
        keypoints[2::3] = [2 * flag for flag in keypoints[2::3]]
    record = record | {"keypoints": keypoints}
    if scores := [float(score) for score in record.get("scores") or []]:
        return {"score": sum(scores) / len(scores), "keypoint_scores": scores} | record
    return record
