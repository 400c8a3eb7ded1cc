"""MMPose: its inferencer's output, with frames from 0, and its demos', with frames from 1 and names."""

from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile
from posepick.formats.probe import Probe
from posepick.formats.records import Record, chunked, instance_columns, numbers, skeleton_for, whole

DEMO_PREFIX = "results_"


def recognises(probe: Probe) -> bool:
    if isinstance(probe.json, dict):
        return "instance_info" in probe.json
    first = probe.first_record.keys()
    of_image = first >= {"keypoints", "keypoint_scores"} and not first & {"image_id", "category_id"}
    return of_image or first >= {"frame_id", "instances"}


def read(probe: Probe) -> PoseFile:
    demo = isinstance(probe.json, dict)
    entries = probe.json["instance_info"] if demo else probe.json
    filmed = any("frame_id" in entry for entry in entries)
    rows = [(whole(e["frame_id"]) - demo, e["instances"]) for e in entries] if filmed else [(0, entries)]
    frames = np.unique(np.array([frame for frame, _ in rows], np.int64))
    if len(frames) < len(rows):
        raise PosepickError("A frame comes twice, as when two runs are in one file. Keep one run in a file.")
    if frames[0] < 0:
        raise PosepickError(f"It has a frame {frames[0] + demo}, but such files count from {demo:d}.")
    records = [record for _, instances in rows for record in instances]
    own = _skeleton(probe.json.get("meta_info") or {}) if demo else None
    shape = np.shape(records[0]["keypoints"]) if records else (len(own or range(17)), 2)
    if len(shape) != 2 or shape[1] not in (2, 3):
        raise ValueError("`keypoints` is not a list of points")
    skeleton = own or skeleton_for(shape[0])
    poses = _poses(skeleton, shape[1], [frame for frame, instances in rows for _ in instances], records)
    stem = probe.path.stem.removeprefix(DEMO_PREFIX) if demo else probe.path.stem
    clip = Clip(
        "predictions",
        chunked(poses),
        frames,
        video=stem + ANY_SUFFIX if filmed and stem != probe.path.stem else None,
        images=None if filmed else (stem + ANY_SUFFIX,),
        length=len(frames) if filmed and frames[-1] == len(frames) - 1 else None,
        units="space" if shape[1] == 3 else "pixels",
    )
    return PoseFile(probe.path, "mmpose", skeleton, (clip,), named=own is not None)


def _skeleton(meta: Record) -> Skeleton | None:
    if not (given := meta.get("keypoint_id2name")):
        return None
    by_id = {whole(key): str(name) for key, name in given.items()}
    pairs = {frozenset(map(whole, pair)) for pair in meta.get("flip_pairs") or []}
    return Skeleton.from_names(
        [by_id[i] for i in range(len(by_id))],
        [(by_id[whole(a)], by_id[whole(b)]) for a, b in meta.get("skeleton_links") or []],
        # Some sets list a point as its own mirror, and all list each pair both ways round.
        sorted(sorted(by_id[i] for i in pair) for pair in pairs if len(pair) == 2) or None,
    )


def _poses(skeleton: Skeleton, dims: int, frames: list[int], records: list[Record]) -> Poses:
    if not all(record["keypoints"] for record in records):
        raise ValueError("an instance has no keypoints")
    points = numbers(records, "keypoints", dims * len(skeleton)).reshape(-1, len(skeleton), dims)
    confidence = numbers(records, "keypoint_scores", len(skeleton))
    missing = confidence <= 0
    points[missing], confidence[missing] = np.nan, np.nan
    columns: dict[str, Any] = instance_columns(records)
    columns["box"][:, 2:] -= columns["box"][:, :2]  # From two corners to a corner and a size.
    columns["score"] = np.array([record.get("bbox_score") for record in records], float).reshape(len(records))
    return Poses.of(skeleton, frames, points, confidence=confidence, **columns)
