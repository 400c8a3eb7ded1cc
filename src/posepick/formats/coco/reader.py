"""COCO keypoint annotations, with our additions for video, depth and what is not yet labelled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.geometry import Camera
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.coco import cvat_export
from posepick.formats.model import Clip, PoseFile
from posepick.formats.origin import from_corner
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.records import (
    BOXES_ONLY,
    Record,
    check_cells,
    chunked,
    guessed_skeleton,
    identity,
    instance_columns,
    numbers,
    truth,
    whole,
)


def is_coco(data: Any) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(k), list) for k in ("images", "annotations"))


def is_posetrack(data: Record) -> bool:
    return any(isinstance(image, dict) and "vid_id" in image for image in data["images"][:1])


def recognises(probe: Probe) -> bool:
    return is_coco(probe.json) and not is_posetrack(probe.json)


def read(probe: Probe) -> PoseFile:
    return read_data(probe.json, probe.path)


def read_data(data: Record, path: Path) -> PoseFile:
    """The parsed JSON of the file at `path`."""
    cornered = cvat_export.is_from_cvat(data)
    data, notes = cvat_export.plain(data, path)
    annotations = data["annotations"]
    if annotations and not any(record.get("keypoints") for record in annotations):
        raise PosepickError(BOXES_ONLY)
    categories = by_id(data.get("categories") or [], "categories")
    own = {key: category_skeleton(c) for key, c in categories.items() if c.get("keypoints")}
    skeleton = _union(list(own.values())) if own else guessed_skeleton(annotations)
    if not own and len(skeleton) == 1 and len({identity(r.get("category_id")) for r in annotations}) > 1:
        raise PosepickError(
            "Each point is an annotation of its own, so nothing says which belong to one subject. "
            "Label with a skeleton, or export as CVAT XML."
        )
    images = by_id(data["images"], "images")
    held: dict[str, list[Record]] = {key: [] for key in images}
    for record in annotations:
        if (key := identity(record["image_id"])) not in held:
            raise PosepickError(f"An annotation is of image {key}, which `images` lacks. Add or remove it.")
        if record.get("keypoints") or not own or identity(record.get("category_id")) in own:
            held[key].append(record)
    scored = {record.get("score") is not None for records in held.values() for record in records}

    clips = []
    for shown, blank in _groups(data, path):
        for frame, image in shown.items():
            records = held[identity(image["id"])]
            marked_empty = not records and truth(image.get("complete"))
            if (
                "prelabel_check" in image
                and image["prelabel_check"] == check_of(records)
                and not marked_empty
            ):
                blank.tags[frame]["untouched"] = True
            if cornered:
                blank.tags[frame]["from_corner"] = True
        for predicted in sorted(scored or {False}):
            rows = [
                (frame, image, record)
                for frame, image in shown.items()
                for record in held[identity(image["id"])]
                if (record.get("score") is not None) == predicted
            ]
            poses = _poses(rows, skeleton, own, categories, blank.tags)
            clip = replace(blank, chunks=chunked(from_corner(poses) if cornered else poses))
            clips.append(replace(clip, kind="predictions", complete=None) if predicted else clip)
    return PoseFile(path, "coco", skeleton, tuple(clips), named=bool(own), notes=notes)


def check_of(records: Sequence[Record]) -> int:
    """A checksum of an image's keypoints. While it holds, nobody has touched the pre-labels."""
    return crc32(repr(sorted([float(v) for v in r.get("keypoints") or []] for r in records)).encode())


def by_id(records: Sequence[Record], noun: str) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for record in records:
        if found.setdefault(identity(record["id"]), record) is not record:
            raise PosepickError(f"Two {noun} have the id {record['id']}. Give each its own.")
    return found


def category_skeleton(category: Record) -> Skeleton:
    if not isinstance(category["keypoints"], list):
        raise TypeError("a category's `keypoints` is not a list of names")
    names = [str(name) for name in category["keypoints"]]
    links = [(whole(a), whole(b)) for a, b in category.get("skeleton") or []]
    first = 0 if any(0 in link for link in links) else 1  # COCO counts from 1, and some tools from 0.
    edges = [
        (names[a - first], names[b - first])
        for a, b in links
        if first <= min(a, b) and max(a, b) - first < len(names)
    ]
    return Skeleton.from_names(
        names, edges, category.get("pairs"), category.get("parts"), category.get("sigmas") or None
    )


def _union(skeletons: list[Skeleton]) -> Skeleton:
    if len({skeleton.names for skeleton in skeletons}) == 1:
        return skeletons[0]
    return Skeleton.from_names(
        dict.fromkeys(name for skeleton in skeletons for name in skeleton.names),
        dict.fromkeys((s.names[a], s.names[b]) for s in skeletons for a, b in s.edges),
    )


def _groups(data: Record, path: Path) -> Iterator[tuple[dict[int, Record], Clip]]:
    """For each video, and for the images of none: the images by frame, and a clip without its poses."""
    # A video with no file, as in tracking sets, only groups images that are files themselves.
    videos = by_id([video for video in data.get("videos") or [] if video.get("file_name")], "videos")
    framed: dict[str, dict[int, Record]] = {key: {} for key in videos}
    stills = []
    for image in data["images"]:
        if (shown := framed.get(identity(image.get("video_id")))) is None:
            stills.append(image)
        elif (frame := whole(image["frame_id"])) < 0 or shown.setdefault(frame, image) is not image:
            raise PosepickError(f"Image {image['id']} has a `frame_id` that is negative or used twice.")
    for key, video in videos.items():
        shown = dict(sorted(framed[key].items()))
        length = whole(video["frames"]) if video.get("frames") else None
        clip = _clip(shown, video.get("camera") or data.get("camera"), path)
        size = _size([video]) or clip.size
        yield shown, replace(clip, video=forward(video["file_name"]), length=length, size=size)
    if stills or not videos:
        named = [
            (forward(i.get("source_image") or i.get("file_name") or identity(i["id"])), i) for i in stills
        ]
        named.sort(key=lambda pair: natural_key(pair[0]))
        shown = {frame: image for frame, (_, image) in enumerate(named)}
        yield shown, replace(_clip(shown, data.get("camera"), path), images=tuple(name for name, _ in named))


def _clip(shown: dict[int, Record], camera: Any, path: Path) -> Clip:
    images = list(shown.values())
    tags: dict[int, dict[str, object]] = {}
    for frame, image in shown.items():
        key = identity(image["id"])
        facts = {
            "id": int(key) if key.isdecimal() else key,
            "split": image.get("split"),
            "partial": truth(image.get("partial")) or None,
            "size": _size([image]),
            "picture": str(image["picture"]) if image.get("picture") else None,
            "copy": forward(image["file_name"]) if _is_copy(image) else None,
            "camera": Camera.of(lens) if (lens := image.get("camera") or camera) else None,
        }
        tags[frame] = {name: fact for name, fact in facts.items() if fact is not None}
    stated = any(image.get("complete") is not None for image in images)
    return Clip(
        "labels",
        lambda: iter(()),
        np.array(list(shown), np.int64),
        complete=np.array([truth(image.get("complete")) for image in images]) if stated else None,
        size=_size(images),
        embedded=_copies(shown, path.parent),
        tags=tags,
    )


def _size(images: list[Record]) -> tuple[int, int] | None:
    sizes = {(int(float(i.get("width") or 0)), int(float(i.get("height") or 0))) for i in images}
    return size if len(sizes) == 1 and min(size := sizes.pop()) > 0 else None


def _is_copy(image: Record) -> bool:
    return bool(image.get("file_name")) and ("video_id" in image or "source_image" in image)


def _copies(shown: dict[int, Record], folder: Path) -> Callable[[int], np.ndarray] | None:
    """Reads the pictures that an export saved of its videos' frames or its source images."""
    saved = ((folder / forward(image.get("file_name") or "")).is_file() for image in shown.values())
    if not (shown and all(map(_is_copy, shown.values())) and all(saved)):
        return None

    def picture(frame: int) -> np.ndarray:
        from posepick.media import read_image

        return read_image(folder / forward(shown[frame]["file_name"]), raw="camera" in shown[frame])

    return picture


def _poses(
    rows: list[tuple[int, Record, Record]],
    skeleton: Skeleton,
    own: dict[str, Skeleton],
    categories: dict[str, Record],
    tags: dict[int, dict[str, object]],
) -> Poses:
    """The instances of (frame, image, annotation) rows. A class lacks the keypoints that only others have."""
    records = [record for _, _, record in rows]
    keys = [identity(record.get("category_id")) for record in records]
    check_cells(len(rows), len(skeleton), sum(len(r.get("keypoints") or ()) for r in records) // 3)
    values = np.full((len(rows), len(skeleton), 5), np.nan)  # x, y, depth, flag, confidence
    values[..., 3] = Visibility.ABSENT
    for key in dict.fromkeys(keys):
        chosen = [i for i, other in enumerate(keys) if other == key]
        theirs = own.get(key, skeleton)
        cameras = [("camera" in tags[rows[i][0]]) for i in chosen]
        values[np.array(chosen)[:, None], skeleton.locate(theirs)] = _points(
            [records[i] for i in chosen], cameras, theirs
        )
    classes = {k: str(c.get("name", k)) for k, c in categories.items() if k in keys and not c.get("default")}
    names = list(dict.fromkeys(classes.values()))
    columns = instance_columns(records)
    columns["score"] = np.array([r.get("score", r.get("prelabel_score")) for r in records], float)
    for name, field in (("box", "bbox"), ("area", "area"), ("score", "score")):
        columns[name][[field in (record.get("derived") or ()) for record in records]] = np.nan
    return Poses.of(
        skeleton,
        [frame for frame, _, _ in rows],
        values[..., : 3 if np.isfinite(values[..., 2]).any() else 2],
        visibility=values[..., 3],
        confidence=values[..., 4],
        category=[names.index(classes[key]) if key in classes else -1 for key in keys],
        category_names=names,
        **columns,
    )


def _points(records: list[Record], cameras: list[bool], skeleton: Skeleton) -> np.ndarray:
    """(N, K, 5) x, y, depth, flag and confidence, for annotations of one class and one kind."""
    k = len(skeleton)
    x, y, third = numbers(records, "keypoints", 3 * k).reshape(-1, k, 3).transpose(2, 0, 1)
    confidence = numbers(records, "keypoint_scores", k)
    flagged = (np.isin(third, (0, 1, 2)) | np.isnan(third)).all()
    if records[0].get("score") is not None and not (flagged and _flags_meant(third, records)):
        confidence = np.where(third == 0, np.nan, third)
        third = np.where(third == 0, Visibility.ABSENT, Visibility.VISIBLE)
    elif not flagged:
        raise PosepickError(
            "An annotation has a keypoint flag other than 0, 1 or 2. If these are confidences, give each "
            "annotation a `score`, which marks it as a prediction."
        )
    flag = np.where(np.isnan(third), Visibility.UNLABELLED, third)
    for row, record in zip(flag, records, strict=True):
        unsaid = [whole(i) for i in record.get("unlabelled") or []]
        row[unsaid] = np.where(row[unsaid] > 0, row[unsaid], Visibility.UNLABELLED)
    in_space = [record if known else {} for record, known in zip(records, cameras, strict=True)]
    depth = numbers(in_space, "keypoints_3d", 3 * k)[:, 2::3]
    depth = np.where(np.isnan(depth), numbers(records, "depths", k), depth)
    return np.stack([x, y, depth, flag, confidence], axis=-1)


def _flags_meant(third: np.ndarray, records: list[Record]) -> bool:
    """Whether predictions' third values, all 0, 1 or 2, are flags and not confidences."""
    return bool((third == Visibility.VISIBLE).any()) or "keypoint_scores" in records[0]
