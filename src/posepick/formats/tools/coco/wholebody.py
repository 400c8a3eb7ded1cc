"""COCO-WholeBody, whose feet, face and hands have fields of their own beside the body's `keypoints`."""

from collections.abc import Iterable

import numpy as np

from posepick.core.poses import Visibility
from posepick.core.presets import COCO_17, LAYOUTS
from posepick.formats.reading.records import Record, numbers, truth

SKELETON = LAYOUTS["wholebody-133"]
_PARTS = {"foot": 6, "face": 68, "lefthand": 21, "righthand": 21}


def has_parts(records: Iterable[Record]) -> bool:
    return any(
        isinstance(body := record.get("keypoints"), list)
        and len(body) == 3 * len(COCO_17)
        and any(record.get(f"{part}_kpts") for part in _PARTS)
        for record in records
    )


def joined(record: Record) -> Record:
    """With all 133 points in `keypoints`."""
    points = [numbers([record], "keypoints", 3 * len(COCO_17)).reshape(-1, 3)]
    unlabelled: list[int] = []
    for part, count in _PARTS.items():
        triples = numbers([record], f"{part}_kpts", 3 * count).reshape(-1, 3)
        if part != "foot" and record.get("score") is None:  # Here 1 means labelled, not occluded.
            triples[triples[:, 2] > 0, 2] = Visibility.VISIBLE
        if not truth(record.get(f"{part}_valid", True)):  # It was too blurred or hidden to label.
            first = sum(map(len, points))
            unlabelled += range(first, first + count)
        points.append(triples)
    return record | {"keypoints": np.concatenate(points).ravel().tolist(), "unlabelled": unlabelled}
