"""The annotations of a COCO file as poses, and its categories as skeletons."""

from dataclasses import dataclass

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.reading.records import (
    Record,
    check_cells,
    identity,
    instance_columns,
    numbers,
    optional,
    pairs_in,
    spelt,
    whole,
)


def category_skeleton(category: Record) -> Skeleton:
    which = f"the category {spelt(category.get('name', category.get('id')))}"
    if not isinstance(category["keypoints"], list) or None in category["keypoints"]:
        raise PosepickError(f"`keypoints` of {which} is not a list of names. Mend it.")
    names = [str(name) for name in category["keypoints"]]
    links = pairs_in(category, "skeleton", which)
    first = 0 if any(0 in link for link in links) else 1  # COCO counts from 1, and some tools from 0.
    edges = [
        (names[a - first], names[b - first])
        for a, b in links
        if first <= min(a, b) and max(a, b) - first < len(names)
    ]
    pairs = None if category.get("pairs") is None else optional(category, "pairs", list, of=list)
    parts, sigmas = optional(category, "parts", dict, of=list), optional(category, "sigmas", list, of=float)
    return Skeleton.from_names(names, edges, pairs, parts, sigmas or None)


def union(skeletons: list[Skeleton]) -> Skeleton:
    if len({skeleton.names for skeleton in skeletons}) == 1:
        return skeletons[0]
    return Skeleton.from_names(
        dict.fromkeys(name for skeleton in skeletons for name in skeleton.names),
        dict.fromkeys((s.names[a], s.names[b]) for s in skeletons for a, b in s.edges),
    )


@dataclass(frozen=True)
class Classes:
    """A file's categories by their ids, the skeletons of those that have one, and the skeleton of all."""

    categories: dict[str, Record]
    own: dict[str, Skeleton]
    skeleton: Skeleton

    def poses(self, rows: list[tuple[int, Record]], tags: dict[int, dict[str, object]]) -> Poses:
        """The instances of (frame, annotation) rows. A class lacks the keypoints that only others have."""
        records, skeleton = [record for _, record in rows], self.skeleton
        keys = [identity(record.get("category_id")) for record in records]
        values = np.full((len(rows), len(skeleton), 5), np.nan, np.float32)  # x, y, depth, flag, confidence
        values[..., 3] = Visibility.ABSENT
        for key in dict.fromkeys(keys):
            chosen = [i for i, other in enumerate(keys) if other == key]
            theirs = self.own.get(key, skeleton)
            cameras = [("camera" in tags[rows[i][0]]) for i in chosen]
            with np.errstate(over="ignore"):
                values[np.array(chosen)[:, None], skeleton.locate(theirs)] = _points(
                    [records[i] for i in chosen], cameras, theirs
                )
        used = {key: self.categories[key] for key in dict.fromkeys(keys) if key in self.categories}
        classes = {key: str(c.get("name") or key) for key, c in used.items() if not c.get("default")}
        names = list(dict.fromkeys(classes.values()))
        columns = instance_columns([{"score": r.get("prelabel_score")} | r for r in records])
        for name, field in (("box", "bbox"), ("area", "area"), ("score", "score")):
            columns[name][[field in optional(record, "derived", list) for record in records]] = np.nan
        # COCO Annotator writes these for a subject that has points and no outline.
        blank = (columns["box"] == 0).all(axis=1)
        columns["box"][blank] = np.nan
        columns["area"][blank & (columns["area"] == 0)] = np.nan
        return Poses.of(
            skeleton,
            [frame for frame, _ in rows],
            values[..., : 3 if np.isfinite(values[..., 2]).any() else 2],
            visibility=values[..., 3],
            confidence=values[..., 4],
            category=[names.index(classes[key]) if key in classes else -1 for key in keys],
            category_names=names,
            **columns,
        )

    def check_size(self, records: list[Record]) -> None:
        given = sum(len(points) for record in records if isinstance(points := record.get("keypoints"), list))
        check_cells(len(records), len(self.skeleton), given // 3)


def _points(records: list[Record], cameras: list[bool], skeleton: Skeleton) -> np.ndarray:
    """(N, K, 5) x, y, depth, flag and confidence, for annotations of one class and one kind."""
    k = len(skeleton)
    x, y, third = numbers(records, "keypoints", 3 * k).reshape(-1, k, 3).transpose(2, 0, 1)
    confidence = numbers(records, "keypoint_scores", k)
    predicted = records[0].get("score") is not None
    flagged = (np.isin(third, (0, 1, 2)) | np.isnan(third)).all()
    if predicted and not (flagged and _flags_meant(third, records)):
        confidence = np.where(third == 0, np.nan, third)
        third = np.where(third == 0, Visibility.ABSENT, Visibility.VISIBLE)
    elif not predicted:
        _check_labels(records, skeleton, x, y, third)
    flag = np.where(np.isnan(third), Visibility.UNLABELLED, third)
    for row, record in zip(flag, records, strict=True):
        unsaid = [whole(i) for i in optional(record, "unlabelled", list)]
        row[unsaid] = np.where(row[unsaid] > 0, row[unsaid], Visibility.UNLABELLED)
    in_space = [record if known else {} for record, known in zip(records, cameras, strict=True)]
    depth = numbers(in_space, "keypoints_3d", 3 * k)[:, 2::3]
    depth = np.where(np.isnan(depth), numbers(records, "depths", k), depth)
    return np.stack([x, y, depth, flag, confidence], axis=-1)


def _check_labels(
    records: list[Record], skeleton: Skeleton, x: np.ndarray, y: np.ndarray, flag: np.ndarray
) -> None:
    """Some sets give the flag -1 to a keypoint that nobody was asked to label."""
    has_x, has_y = np.isfinite(x), np.isfinite(y)
    faults = {
        "a flag other than 0, 1 or 2. If these are confidences, give each annotation a `score`, which marks "
        "it as a prediction": ~np.isin(flag, (-1, 0, 1, 2)) & ~np.isnan(flag),
        "no number for its x or y. Give it a number, or the flag 0": (has_x != has_y) & (flag > 0),
        "no number for its flag. Give it 0, 1 or 2": has_x & has_y & np.isnan(flag),
    }
    for cause, wrong in faults.items():
        for row, point in np.argwhere(wrong)[:1]:
            which = f" of annotation {records[row]['id']}" if "id" in records[row] else ""
            raise PosepickError(f"The keypoint {skeleton.names[point]}{which} has {cause}.")


def _flags_meant(third: np.ndarray, records: list[Record]) -> bool:
    """Whether predictions' third values, all 0, 1 or 2, are flags and not confidences."""
    return bool((third == Visibility.VISIBLE).any()) or "keypoint_scores" in records[0]
