"""MMPose: its inferencer's output, with frames from 0, and its demos', with frames from 1 and names."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Files, Reader
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import instance_columns, skeleton_for
from posepick.formats.reading.json_lists import entries, first_records, is_list_of, json_object, poses_in
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import (
    Record,
    as_record,
    needed,
    numbers,
    optional,
    pairs_in,
    whole,
    whole_in,
)

DEMO_PREFIX = "results_"


def recognises(probe: Probe) -> bool:
    return "instance_info" in json_object(probe) or is_list_of(probe, _is_entry)


def _is_entry(record: Record) -> bool:
    keys = record.keys()
    of_image = keys >= {"keypoints", "keypoint_scores"} and not keys & {"image_id", "category_id"}
    return of_image or keys >= {"frame_id", "instances"}


def read(probe: Probe) -> PoseFile:
    demo = bool(json_object(probe))
    listed = needed(probe.json, "instance_info", list, of=dict) if demo else None
    filmed = any("frame_id" in entry for entry in (first_records(probe) if listed is None else listed))
    stated: list[int] = []
    lost_frames, lost_instances = LeftOut(probe.path, "frame"), LeftOut(probe.path, "instance")

    def instances() -> Iterator[Record]:
        for number, entry in enumerate(entries(probe.path) if listed is None else listed, 1):
            found = []
            with lost_frames.attempt(f"entry {number:,}"):
                frame = whole_in(as_record(entry), "frame_id") - demo if filmed else 0
                held = needed(entry, "instances", list, of=dict) if filmed else [as_record(entry)]
                found = [record | {"frame": frame} for record in held]
                stated.append(frame)
            yield from found

    own = _skeleton(optional(probe.json, "meta_info", dict)) if demo else None
    rest = instances()
    first = list(islice(rest, 20))
    count, dims = _shape(first) or (17, 2)
    skeleton = own or skeleton_for(count)
    poses = poses_in(chain(first, rest), partial(_poses, skeleton, dims), lost_instances)
    lost_frames.check()
    frames = np.unique(np.array(stated if filmed else [0], np.int64))
    if filmed and len(frames) < len(stated):
        raise PosepickError("A frame comes twice, as when two runs are in one file. Keep one run in a file.")
    if frames[0] < 0:
        raise PosepickError(f"It has a frame {frames[0] + demo}, but such files count from {demo:d}.")
    stem = probe.path.stem.removeprefix(DEMO_PREFIX) if demo else probe.path.stem
    clip = Clip(
        "predictions",
        chunked(poses),
        frames,
        video=stem + ANY_SUFFIX if filmed and stem != probe.path.stem else None,
        images=None if filmed else (stem + ANY_SUFFIX,),
        length=len(frames) if filmed and frames[-1] == len(frames) - 1 else None,
        units="space" if dims == 3 else "pixels",
    )
    file = PoseFile(probe.path, "mmpose", skeleton, (clip,), named=own is not None)
    return lost_instances.onto(lost_frames.onto(file))


READER = Reader(recognises, read, files=Files(drawn_copy=True))


def _shape(records: list[Record]) -> tuple[int, ...] | None:
    """The number of points and of their coordinates, as most of these instances have them."""
    shapes = Counter(np.array(record.get("keypoints"), object).shape for record in records)
    plain = [shape for shape, _ in shapes.most_common() if len(shape) == 2 and shape[1] in (2, 3)]
    if shapes and not plain:
        raise ValueError("`keypoints` is not a list of points")
    return plain[0] if plain else None


def _skeleton(meta: Record) -> Skeleton | None:
    if not (given := optional(meta, "keypoint_id2name", dict)):
        return None
    by_id = {whole(key): str(name) for key, name in given.items()}
    pairs = set(map(frozenset, pairs_in(meta, "flip_pairs", "`meta_info`")))
    return Skeleton.from_names(
        [by_id[i] for i in range(len(by_id))],
        [(by_id[a], by_id[b]) for a, b in pairs_in(meta, "skeleton_links", "`meta_info`")],
        # Some sets list a point as its own mirror, and all list each pair both ways round.
        sorted(sorted(by_id[i] for i in pair) for pair in pairs if len(pair) == 2) or None,
    )


def _poses(skeleton: Skeleton, dims: int, records: list[Record]) -> Poses:
    if not all(record["keypoints"] for record in records):
        raise ValueError("an instance has no keypoints")
    points = numbers(records, "keypoints", dims * len(skeleton)).reshape(-1, len(skeleton), dims)
    confidence = numbers(records, "keypoint_scores", len(skeleton))
    missing = confidence <= 0
    points[missing], confidence[missing] = np.nan, np.nan
    columns = instance_columns(records)
    columns["box"][:, 2:] -= columns["box"][:, :2]  # From two corners to a corner and a size.
    columns["score"] = numbers(records, "bbox_score", 1)[:, 0]
    frames = [record["frame"] for record in records]
    return Poses.of(skeleton, frames, points, confidence=confidence, **columns)
