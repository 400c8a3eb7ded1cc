"""Skeletons and poses as the entries of a COCO file."""

from collections.abc import Iterator

import numpy as np

from posepick.core.geometry import extent, nan_mean
from posepick.core.poses import Poses, Visibility, rounded
from posepick.core.skeleton import Skeleton
from posepick.formats.model import DEFAULT_CLASS, ExportedFrame
from posepick.formats.reading.records import Record
from posepick.formats.tools.coco.reader import check_of


def category_entry(name: str | None, skeleton: Skeleton) -> Record:
    """A class without its id. None is the default class."""
    spec = skeleton.to_dict()
    return {
        "name": name or DEFAULT_CLASS,
        "supercategory": "",
        "keypoints": spec["names"],
        "skeleton": [[a + 1, b + 1] for a, b in skeleton.edges],
        "pairs": spec["pairs"],
        **{key: spec[key] for key in ("parts", "sigmas") if spec[key]},
        **({} if name else {"default": True}),
    }


def image_facts(what: str, item: ExportedFrame, annotations: list[Record]) -> Record:
    return {"complete": item.complete} if what == "labels" else {"prelabel_check": check_of(annotations)}


def triples(poses: Poses) -> np.ndarray:
    """(N, K, 3) x, y and COCO's flag."""
    return np.concatenate([np.nan_to_num(poses.xy), poses.visibility.clip(0)[..., None]], axis=-1)


def annotation_entries(poses: Poses, what: str) -> Iterator[Record]:
    """Annotations without their ids. A field that COCO needs and we lack is named in `derived`."""
    boxed = np.isfinite(poses.box).all(axis=1)
    sized, scored = np.isfinite(poses.area), np.isfinite(poses.score)
    box = np.where(boxed[:, None], poses.box, np.nan_to_num(extent(poses.points)))
    area = np.where(sized, poses.area, box[:, 2] * box[:, 3])
    score = np.where(scored, poses.score, np.nan_to_num(nan_mean(poses.confidence, 1), nan=1))
    predicted = what == "predictions"
    for i, points in enumerate(triples(poses)):
        keypoints = rounded(points.ravel())
        keypoints[2::3] = map(int, keypoints[2::3])
        record = {
            "keypoints": keypoints,
            "num_keypoints": int((poses.visibility[i] > 0).sum()),
            "bbox": rounded(box[i]),
            "area": rounded(area[i]),
            "iscrowd": int(poses.crowd[i]),
            "segmentation": [],
        }
        if predicted or scored[i]:
            record["score" if predicted else "prelabel_score"] = rounded(score[i])
        if predicted or np.isfinite(poses.confidence[i]).any():
            record["keypoint_scores"] = rounded(poses.confidence[i])
        if poses.track[i] >= 0:
            name = poses.track_names[poses.track[i]]
            record["track_id"] = int(name) if name.isdecimal() and str(int(name)) == name else name
        if poses.dims == 3:
            record["depths"] = rounded(poses.points[i, :, 2])
        if unlabelled := np.flatnonzero(poses.visibility[i] == Visibility.UNLABELLED).tolist():
            record["unlabelled"] = unlabelled
        given = {"bbox": boxed[i], "area": sized[i], "score": scored[i] or not predicted}
        if derived := [name for name, known in given.items() if not known]:
            record["derived"] = derived
        yield record
