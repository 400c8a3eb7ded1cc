"""PoseTrack 2018 and 2021: COCO's layout, with flags of 0 and 1, and frames that were never labelled."""

from dataclasses import replace

from posepick.formats.model import PoseFile
from posepick.formats.probe import Probe
from posepick.formats.reading.json_lists import json_object
from posepick.formats.reading.records import Record, identity, needed, truth
from posepick.formats.tools.coco.reader import is_coco, is_posetrack, read_data


def recognises(probe: Probe) -> bool:
    return is_coco(data := json_object(probe)) and is_posetrack(data)


def read(probe: Probe) -> PoseFile:
    data = probe.json
    records = needed(data, "annotations", list, of=dict)
    two_flags = not any(
        identity(flag) == "2" for record in records for flag in _listed(record, "keypoints")[2::3]
    )
    posed = {identity(record.get("image_id")) for record in records}
    images = [
        # The people in a region to ignore have no labels.
        image | {"complete": truth(image.get("is_labeled", True)) and not image.get("ignore_regions_x")}
        for image in needed(data, "images", list, of=dict)
        if truth(image.get("is_labeled", True)) or identity(image.get("id")) in posed
    ]
    annotations = [_annotation(record, two_flags) for record in records]
    file = read_data(data | {"images": images, "annotations": annotations}, probe.path)
    skipped = len(data["images"]) - len(images)
    notes = [f"{probe.path}: passed over the frames that were never labelled ({skipped:,})."] * bool(skipped)
    return replace(file, format="posetrack", notes=(*file.notes, *notes))


def _listed(record: Record, key: str) -> list[object]:
    """The COCO reader says what is wrong with a field that is no list."""
    return list(values) if isinstance(values := record.get(key), list) else []


def _annotation(record: Record, two_flags: bool) -> Record:
    if two_flags and (keypoints := _listed(record, "keypoints")):  # 1 means labelled, not occluded.
        keypoints[2::3] = [2 if truth(flag) else flag for flag in keypoints[2::3]]
        record = record | {"keypoints": keypoints}
    if scores := _listed(record, "scores"):
        given = [score for score in scores if isinstance(score, int | float)] or [1]
        return {"score": sum(given) / len(given), "keypoint_scores": scores} | record
    return record
