"""MPII Human Pose, in the two JSON layouts that its MATLAB annotations are usually converted to."""

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses, Visibility
from posepick.core.presets import MPII_16
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.detections import numbered_skeleton
from posepick.formats.reading.json_lists import entries, first_records, is_list_of
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import Record, as_record, needed, numbers, numbers_in


def recognises(probe: Probe) -> bool:
    return is_list_of(probe, _is_person)


def _is_person(record: Record) -> bool:
    return record.keys() >= {"img_paths", "joint_self"} or record.keys() >= {"image", "center", "scale"}


def read(probe: Probe) -> PoseFile:
    if not any("joints" in record or "joint_self" in record for record in first_records(probe)):
        raise PosepickError("It has MPII's images but no joints, as the test set has. Give a labelled set.")
    people: dict[tuple[str, bytes], np.ndarray] = {}
    left_out = LeftOut(probe.path, "person")
    for number, record in enumerate(entries(probe.path), 1):
        with left_out.attempt(f"person number {number:,}"):
            image = forward(needed(record, "img_paths" if "img_paths" in as_record(record) else "image", str))
            # Each person has a record, which may repeat the others in the image.
            people |= {(image, points.tobytes()): points for points in _people(record)}
    left_out.check()
    if len({len(points) for points in people.values()}) > 1:
        raise PosepickError(
            "Its people have different numbers of joints. Keep each skeleton in its own file."
        )
    values = np.stack(list(people.values()))
    named = values.shape[1] == len(MPII_16)
    skeleton = MPII_16 if named else numbered_skeleton(values.shape[1])
    images = {name: i for i, name in enumerate(sorted({image for image, _ in people}, key=natural_key))}
    poses = Poses.of(
        skeleton, [images[image] for image, _ in people], values[..., :2], visibility=values[..., 2]
    )
    # MPII leaves some people in an image unlabelled, and does not say where.
    partial = np.zeros(len(images), bool)
    clip = Clip("labels", chunked(poses), np.arange(len(images)), images=tuple(images), complete=partial)
    return left_out.onto(PoseFile(probe.path, "mpii", skeleton, (clip,), named=named))


def _people(record: Record) -> list[np.ndarray]:
    """For each person, (K, 3) x, y and our flag."""
    if "joint_self" not in record:
        xy = _joints(record, "joints", 2)
        labelled = numbers_in({"joints_vis": [1] * len(xy)} | record, "joints_vis").reshape(len(xy)) > 0
        return [_flagged(xy, np.where(labelled, Visibility.VISIBLE, Visibility.ABSENT))]
    own = _joints(record, "joint_self", 3)
    listed = isinstance(record.get("joint_others"), list)
    others = (numbers_in(record, "joint_others") if listed else np.empty(0)).reshape(-1, *own.shape)
    flags = [Visibility.OCCLUDED, Visibility.VISIBLE]
    return [_flagged(p[:, :2], np.select([p[:, 2] == 0, p[:, 2] == 1], flags)) for p in (own, *others)]


def _joints(record: Record, key: str, values: int) -> np.ndarray:
    if not needed(record, key, list):
        raise ValueError(f"`{key}` is not a list of points")
    joints = numbers([record], key, len(record[key]) * values).reshape(-1, values)
    if not np.isfinite(joints).all():
        raise ValueError(f"`{key}` has null where a number is needed")
    return joints


def _flagged(xy: np.ndarray, flag: np.ndarray) -> np.ndarray:
    missing = (xy == 0).all(axis=1) | (xy == -1).all(axis=1)
    return np.column_stack([xy, np.where(missing, Visibility.ABSENT, flag)])
