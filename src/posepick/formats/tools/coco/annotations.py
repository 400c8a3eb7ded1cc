"""The annotations of a COCO file as poses, and its categories as skeletons."""

from collections.abc import Sequence

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.reading.detections import guessed_skeleton, instance_columns, named, refuse_boxes
from posepick.formats.reading.records import Record, identity, numbers, optional, pairs_in, spelt, whole
from posepick.formats.tools.coco import wholebody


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


def by_id(records: Sequence[Record], noun: str) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for number, record in enumerate(records, 1):
        if record.get("id") is None:
            raise PosepickError(f"Number {number:,} of its {noun} has no `id`. Give each its own.")
        if found.setdefault(identity(record["id"]), record) is not record:
            raise PosepickError(f"Two {noun} have the id {record['id']}. Give each its own.")
    return found


def _union(skeletons: list[Skeleton]) -> Skeleton:
    if len({skeleton.names for skeleton in skeletons}) == 1:
        return skeletons[0]
    return Skeleton.from_names(
        dict.fromkeys(name for skeleton in skeletons for name in skeleton.names),
        dict.fromkeys((s.names[a], s.names[b]) for s in skeletons for a, b in s.edges),
    )


class Classes:
    """A file's categories by their ids, the skeletons of those that have one, and the skeleton of all."""

    def __init__(self, data: Record) -> None:
        annotations = data["annotations"]
        refuse_boxes(annotations)
        self.categories = by_id(optional(data, "categories", list, of=dict), "categories")
        self.own = {key: category_skeleton(c) for key, c in self.categories.items() if c.get("keypoints")}
        self.in_parts = wholebody.has_parts(annotations)
        if self.in_parts:
            self.own, self.skeleton = dict.fromkeys(self.own, wholebody.SKELETON), wholebody.SKELETON
        elif self.own:
            self.skeleton = _union(list(self.own.values()))
        else:
            self.skeleton = guessed_skeleton(annotations)
            if len(self.skeleton) == 1 and len({identity(r.get("category_id")) for r in annotations}) > 1:
                raise PosepickError(
                    "Each point is an annotation of its own, so nothing says which belong to one subject. "
                    "Label with a skeleton, or export as CVAT XML."
                )

    def has_keypoints(self, record: Record) -> bool:
        key = identity(record.get("category_id"))
        return bool(record.get("keypoints")) or not self.own or key in self.own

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
            **named("category", map(classes.get, keys)),
            **columns,
        )


def _points(records: list[Record], cameras: list[bool], skeleton: Skeleton) -> np.ndarray:
    """(N, K, 5) x, y, depth, flag and confidence, for annotations of one class and one kind."""
    k = len(skeleton)
    x, y, third = numbers(records, "keypoints", 3 * k).reshape(-1, k, 3).transpose(2, 0, 1)
    confidence = numbers(records, "keypoint_scores", k)
    predicted = records[0].get("score") is not None
    # A prediction's third values are flags, and not confidences, only if something more says so.
    meant = (third == Visibility.VISIBLE).any() or "keypoint_scores" in records[0]
    if predicted and not (meant and (np.isin(third, (0, 1, 2)) | np.isnan(third)).all()):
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
