"""COCO keypoint annotations, with our additions for video, depth and what is not yet labelled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.geometry import Camera
from posepick.formats.declarations import Holds, Reader
from posepick.formats.model import Clip, PoseFile
from posepick.formats.origin import from_corner
from posepick.formats.paths import forward
from posepick.formats.probe import Probe
from posepick.formats.reading.clips import chunked, with_copies
from posepick.formats.reading.detections import check_cells
from posepick.formats.reading.json_lists import json_object
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.reading.records import (
    Record,
    as_record,
    identity,
    needed,
    optional,
    spelt,
    truth,
    whole_in,
)
from posepick.formats.tools.coco import cvat_export, wholebody
from posepick.formats.tools.coco.annotations import Classes, by_id


def is_coco(data: Any) -> bool:
    return isinstance(data, dict) and all(isinstance(data.get(k), list) for k in ("images", "annotations"))


def is_posetrack(data: Record) -> bool:
    return any(isinstance(image, dict) and "vid_id" in image for image in data["images"][:1])


def recognises(probe: Probe) -> bool:
    return is_coco(data := json_object(probe)) and not is_posetrack(data)


def read(probe: Probe) -> PoseFile:
    return read_data(probe.json, probe.path)


def read_data(data: Record, path: Path) -> PoseFile:
    """The parsed JSON of the file at `path`. A faulty annotation costs its whole image."""
    strays = LeftOut(path, "annotation")
    data = data | {"annotations": _of_listed_images(data, strays)}
    strays.check()
    cornered = cvat_export.is_from_cvat(data)
    data, notes = cvat_export.plain(data, path)
    classes = Classes(data)
    posed = list(filter(classes.has_keypoints, data["annotations"]))
    given = sum(len(points) for record in posed if isinstance(points := record.get("keypoints"), list))
    check_cells(len(posed), len(classes.skeleton), given // 3)
    held: dict[str, list[Record]] = {}
    for record in posed:
        held.setdefault(identity(record["image_id"]), []).append(record)

    def clips_of(images: Sequence[Record]) -> tuple[Clip, ...]:
        own = {key: held.get(key, []) for key in (identity(image["id"]) for image in images)}
        if classes.in_parts:
            own = {key: list(map(wholebody.joined, records)) for key, records in own.items()}
        return tuple(_clips(data | {"images": images}, path, own, classes, cornered))

    clips_of([])  # A fault that is the whole file's is no image's.
    left_out = LeftOut(path, "image")
    images, clips = left_out.using(data["images"], clips_of, _image_name)
    if held and not any(identity(image["id"]) in held for image in images):
        left_out.sound = 0  # Images with nothing on them are no sign that the file was understood.
    passed = strays.passed_over
    passed["the annotations of categories that have no keypoints"] = len(data["annotations"]) - len(posed)
    for key, skeleton in classes.own.items():
        stated = len(classes.categories[key].get("skeleton") or ())
        passed["the lines of `skeleton` that end at no keypoint"] += max(stated - len(skeleton.edges), 0)
    lensless = {identity(tags["id"]) for clip in clips for tags in clip.tags.values() if "camera" not in tags}
    passed["the `keypoints_3d` of images that have no `camera`"] = sum(
        "keypoints_3d" in record for key in lensless for record in held.get(key, [])
    )
    file = PoseFile(path, "coco", classes.skeleton, clips, bool(classes.own) or classes.in_parts, notes)
    return left_out.onto(strays.onto(file))


def _image_name(image: Record) -> str:
    return f"image {image['id']} ({image['file_name']})" if image.get("file_name") else f"image {image['id']}"


def _of_listed_images(data: Record, strays: LeftOut) -> list[Record]:
    images, listed = by_id(needed(data, "images", list, of=dict), "images"), []
    for number, record in enumerate(data["annotations"], 1):
        if isinstance(record, dict) and identity(record.get("image_id")) in images:
            listed.append(record)
            strays.sound += 1
            continue
        with strays.attempt(f"annotation number {number:,}"):
            image = spelt(as_record(record)["image_id"])
            raise PosepickError(f"It is of image {image}, which `images` lacks. Mend its `image_id`.")
    return listed


def _clips(
    data: Record, path: Path, held: dict[str, list[Record]], classes: Classes, cornered: bool
) -> Iterator[Clip]:
    scored = {record.get("score") is not None for records in held.values() for record in records}
    for shown, blank in _groups(data, path):
        for predicted in sorted(scored or {False}):
            rows = [
                (frame, record)
                for frame, image in shown.items()
                for record in held[identity(image["id"])]
                if (record.get("score") is not None) == predicted
            ]
            poses = classes.poses(rows, blank.tags)
            clip = replace(blank, chunks=chunked(from_corner(poses) if cornered else poses))
            yield replace(clip, kind="predictions", complete=None) if predicted else clip
        for frame, image in shown.items():
            records = held[identity(image["id"])]
            marked_empty = not records and truth(image.get("complete"))
            check = None if marked_empty else image.get("prelabel_check")
            if check is not None and check == check_of(records):
                blank.tags[frame]["untouched"] = True
            if cornered:
                blank.tags[frame]["from_corner"] = True


def check_of(records: Sequence[Record]) -> int:
    """A checksum of an image's keypoints. While it holds, nobody has touched the pre-labels."""
    points = (np.array(record.get("keypoints") or [], float).ravel().tolist() for record in records)
    return crc32(repr(sorted(points)).encode())


def _groups(data: Record, path: Path) -> Iterator[tuple[dict[int, Record], Clip]]:
    """For each video, and for the images of none: the images by frame, and a clip without its poses."""
    # A video with no file, as in tracking sets, only groups images that are files themselves.
    listed = optional(data, "videos", list, of=dict)
    videos = by_id([video for video in listed if video.get("file_name")], "videos")
    framed: dict[str, dict[int, Record]] = {key: {} for key in videos}
    stills = []
    for image in data["images"]:
        if (shown := framed.get(identity(image.get("video_id")))) is None:
            stills.append(image)
        elif (frame := whole_in(image, "frame_id")) < 0 or shown.setdefault(frame, image) is not image:
            raise PosepickError(f"Image {image['id']} has a `frame_id` that is negative or used twice.")
    for key, video in videos.items():
        shown = dict(sorted(framed[key].items()))
        length = whole_in(video, "frames") if video.get("frames") else None
        clip = _clip(shown, video.get("camera") or data.get("camera"), path)
        size = _size([video]) or clip.size
        yield shown, replace(clip, video=forward(needed(video, "file_name", str)), length=length, size=size)
    if stills or not videos:
        counts = Counter(map(_name, stills))
        # COCO Annotator gives a picture's folder only in `path`.
        names = (forward((counts[_name(i)] > 1 and optional(i, "path", str)) or _name(i)) for i in stills)
        named = sorted(zip(names, stills, strict=True), key=lambda pair: natural_key(pair[0]))
        shown = {frame: image for frame, (_, image) in enumerate(named)}
        yield shown, replace(_clip(shown, data.get("camera"), path), images=tuple(name for name, _ in named))


def _name(image: Record) -> str:
    return str(image.get("source_image") or image.get("file_name") or identity(image["id"]))


def _clip(shown: dict[int, Record], camera: Any, path: Path) -> Clip:
    images = list(shown.values())
    tags: dict[int, dict[str, object]] = {}
    for frame, image in shown.items():
        key = identity(image["id"])
        is_copy = image.get("file_name") and ("video_id" in image or "source_image" in image)
        facts = {
            "id": int(key) if key.isdecimal() else key,
            "split": image.get("split"),
            "partial": truth(image.get("partial")) or None,
            "size": _size([image]),
            "picture": str(image["picture"]) if image.get("picture") else None,
            "copy": forward(needed(image, "file_name", str)) if is_copy else None,
            "camera": _camera(lens) if (lens := image.get("camera") or camera) else None,
        }
        tags[frame] = {name: fact for name, fact in facts.items() if fact is not None}
    stated = any(image.get("complete") is not None for image in images)
    complete = np.array([truth(image.get("complete")) for image in images]) if stated else None
    frames = np.array(list(shown), np.int64)
    clip = Clip("labels", lambda: iter(()), frames, complete=complete, size=_size(images), tags=tags)
    return with_copies(clip, path.parent, of_depth={f for f, image in shown.items() if "camera" in image})


def _camera(lens: Any) -> Camera:
    try:
        return Camera.of(lens)
    except ValueError as error:
        raise PosepickError(
            f"`camera` is not four numbers: {spelt(lens)}. Give fx, fy, cx and cy."
        ) from error


def _size(images: list[Record]) -> tuple[int, int] | None:
    sizes = {(_side(image, "width"), _side(image, "height")) for image in images}
    return size if len(sizes) == 1 and min(size := sizes.pop()) > 0 else None


def _side(image: Record, key: str) -> int:
    try:
        return int(float(image.get(key) or 0))
    except (TypeError, ValueError) as error:
        raise PosepickError(f"`{key}` is {spelt(image[key])}, which is not a number. Mend it.") from error


READER = Reader(recognises, read, holds=Holds(completeness="mark stays", needs_class=True))
