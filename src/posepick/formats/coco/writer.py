"""Writes COCO keypoint annotations, with extra fields for all that COCO itself cannot say."""

import json
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats import splits
from posepick.formats.coco import reader
from posepick.formats.coco.entries import annotation_entries, category_entry, triples
from posepick.formats.coco.training import save_splits, split_paths
from posepick.formats.model import Bundle, Item, Sequenced, Written
from posepick.formats.outgoing import check_free, copy_image, picture_names, updating
from posepick.formats.paths import forward, locate
from posepick.formats.probe import MAX_JSON_BYTES, Probe, checking
from posepick.formats.records import Record, identity, whole

_FILES = {"labels": "labels.json", "queue": "queue.json", "predictions": "predictions.json"}


def write(bundle: Bundle, dest: Path) -> Written:
    path = dest if dest.suffix.lower() == ".json" else dest / _FILES[bundle.what]
    with checking(path):
        document = _Document(path, bundle)
    bundle = document.bundle
    ours = document.data.get("info") == {"posepick": "labels"}
    sides = split_paths(dest) if ours and dest != path else {}
    pictures: dict[Path, Item] = {}
    for copy, item in picture_names(bundle, path.parent).items():
        pictures |= document.add_item(item, copy)
    notes = document.split() if sides else []
    for picture, item in steps(pictures.items(), "Saving images", len(pictures)):
        copy_image(item, picture)
    document.save(a for sequence in bundle.sequences for a in document.add_sequence(sequence))
    save_splits(document.data, sides)
    if sides:
        notes += _hidden_from_trainers(bundle)
    if document.kept:
        notes.append(f"{document.kept:,} frames already had other poses in {path}, which were kept.")
    if path.stat().st_size > MAX_JSON_BYTES:
        notes.append(
            f"{path} is over 1 GiB, which posepick cannot read back. The sleap format has no such limit."
        )
    if bundle.what == "queue":
        notes.append(f"Next, correct the pre-labels in {path}, and import it. It holds no labels until then.")
    return Written([path, *sides.values()], notes)


def _hidden_from_trainers(bundle: Bundle) -> list[str]:
    """What only our additions to COCO say."""
    unlabelled = sum(int((item.poses.visibility == Visibility.UNLABELLED).sum()) for item in bundle.items)
    partial = sum(not item.complete for item in bundle.items)
    counts = {"unlabelled points for absent": unlabelled, "partly labelled frames for complete": partial}
    return [f"Other tools will take {count:,} {what}." for what, count in counts.items() if count]


class _Document:
    """A new annotation file, or one that exists and is only added to."""

    def __init__(self, path: Path, bundle: Bundle) -> None:
        self.path, self.what = path, bundle.what
        self.data: Record = {"info": {"posepick": bundle.what}, "images": [], "annotations": []}
        if path.exists():
            self._open()
        for name in ("videos", "categories"):
            self.data[name] = self.data.get(name) or []
        posed = [category for category in self.data["categories"] if category.get("keypoints")]
        self.bundle = bundle.for_skeleton(reader.category_skeleton(posed[0])) if posed else bundle
        self.skeleton = self.bundle.skeleton
        self.ids = {
            name: count(max((whole(record.get("id", 0)) for record in self.data[name]), default=0) + 1)
            for name in ("videos", "categories", "images", "annotations")
        }
        filmed = {identity(video["id"]) for video in self.data["videos"] if video.get("file_name")}
        self.images = {self._place(image, filmed): image for image in self.data["images"]}
        self.held: dict[str, list[Record]] = {}
        for record in self.data["annotations"]:
            self.held.setdefault(identity(record["image_id"]), []).append(record)
        self.videos: dict[Path, Record] = {}
        self.sent: dict[splits.Key, Record] = {}
        self.classes: dict[str | None, tuple[Any, Skeleton]] = {}
        self.kept, self.changed = 0, not path.exists()

    def _open(self) -> None:
        probe = Probe(self.path)
        if not reader.recognises(probe):
            raise PosepickError("It is not a COCO annotation file, and was left alone. Choose another name.")
        kinds = {clip.kind for clip in reader.read(probe).clips if len(clip.read())}
        self.data = probe.json
        info = self.data.get("info")
        holds = {info["posepick"]} if isinstance(info, dict) and "posepick" in info else kinds
        if holds - {self.what}:
            raise PosepickError(
                f"It holds {' and '.join(sorted(holds))}, which must not be mixed with {self.what}. "
                "Choose another name."
            )

    def _place(self, image: Record, filmed: set[str]) -> object:
        if identity(image.get("video_id")) in filmed:
            return identity(image["video_id"]), whole(image["frame_id"])
        return self._resolved(image.get("source_image") or image.get("file_name") or "")

    def _resolved(self, named: str) -> Path:
        return (locate(named, self.path) or Path(forward(named))).resolve()

    def _append(self, name: str, record: Record) -> Record:
        self.data[name].append(record := {"id": next(self.ids[name]), **record})
        self.changed = True
        return record

    def _image(self, of: Item | Sequenced, frame: int, own_name: str | None, copy: str | None) -> Record:
        """The entry of a frame: the one that is there, or a new one."""
        size = {"width": of.size[0], "height": of.size[1]}
        if own_name:
            original = (of.source / own_name).absolute()
            place: object = original.resolve()
            names = {"file_name": copy, "source_image": original.as_posix()}
            fields: Record = names if copy else {"file_name": original.as_posix()}
        else:
            if of.source not in self.videos:
                theirs = (v for v in self.data["videos"] if v.get("file_name"))
                same = [v for v in theirs if self._resolved(v["file_name"]) == of.source.resolve()]
                entry = {"file_name": of.source.absolute().as_posix(), **size, "frames": of.source_frames}
                self.videos[of.source] = same[0] if same else self._append("videos", entry)
            video = self.videos[of.source]["id"]
            place = (identity(video), frame)
            name = copy or f"{of.source_name}/{frame:06d}.png"
            fields = {"file_name": name, "video_id": video, "frame_id": frame}
        if place not in self.images:
            self.images[place] = self._append("images", fields | size)
        return self.images[place]

    def add_item(self, item: Item, copy: str) -> dict[Path, Item]:
        """Add a frame, and give the picture that must be saved for it."""
        known = len(self.images)
        image = self.sent[splits.key_of(item)] = self._image(item, item.frame, item.file_name, copy)
        picture, new = self.path.parent / copy, len(self.images) > known
        if new and item.camera:
            image["camera"] = asdict(item.camera)
        if new:
            check_free(picture, item)
        open_frame = self._is_open(image, item.poses)
        if open_frame and (new or len(item.poses) or item.complete):
            added = list(self._annotations(item.poses, [image["id"]] * len(item.poses)))
            self.data["annotations"] += added
            if self.what == "labels":
                image["complete"] = item.complete
            else:
                image["prelabel_check"] = reader.check_of(added)
            self.changed = True
        return {picture: item} if image.get("file_name") == copy else {}

    def split(self) -> list[str]:
        """Give each frame that was added its side, and say how they fell."""
        earlier = {key: image["split"] for key, image in self.sent.items() if image.get("split")}
        sides, notes = splits.split(self.bundle, earlier)
        for key, image in self.sent.items():
            image["split"] = sides[key]
        self.changed |= len(earlier) < len(self.sent)
        return notes

    def add_sequence(self, sequence: Sequenced) -> Iterator[Record]:
        """The annotations of a source's predictions, a chunk at a time."""
        for poses in sequence.chunks():
            frames, row = np.unique(poses.frame, return_inverse=True)
            names = sequence.file_names
            images = [self._image(sequence, f, names[f] if names else None, None) for f in frames.tolist()]
            free = np.array(
                [not self.held or self._is_open(i, poses.at(f)) for i, f in zip(images, frames, strict=True)],
                bool,
            )[row]
            self.changed |= bool(free.any())
            yield from self._annotations(poses[free], [images[i]["id"] for i in row[free]])

    def _is_open(self, image: Record, poses: Poses) -> bool:
        """Whether nothing is yet said of an image. Counts it where what is said differs from `poses`."""
        theirs = self.held.get(identity(image["id"]), [])
        if not theirs and not image.get("complete"):
            return True
        there = [v for record in theirs for v in record.get("keypoints") or []]
        ours = triples(poses).ravel()
        self.kept += len(there) != len(ours) or not np.allclose(np.array(there, float), ours, atol=1e-3)
        return False

    def _class(self, name: str | None) -> tuple[Any, Skeleton]:
        """The id and skeleton of a class. None is the default class: the only one there, or one of ours."""
        if name not in self.classes:
            posed = [c for c in self.data["categories"] if c.get("keypoints")]
            if name is None:
                alone = posed if len(posed) == 1 and "posepick" not in (self.data.get("info") or {}) else []
                same = [c for c in posed if c.get("default")] or alone
            else:
                same = [c for c in posed if c.get("name") == name and not c.get("default")]
            category = same[0] if same else self._append("categories", category_entry(name, self.skeleton))
            theirs = reader.category_skeleton(category)
            if (theirs.locate(self.skeleton) < 0).any():
                raise PosepickError(
                    f"{self.path} has other keypoints ({', '.join(theirs.names)}) than ours, so a merge "
                    "would lose some. Export to a new place."
                )
            self.classes[name] = category["id"], theirs
        return self.classes[name]

    def _annotations(self, poses: Poses, image_ids: list[Any]) -> Iterator[Record]:
        names = [*poses.category_names, None]
        made = {}
        for number in np.unique(poses.category).tolist():
            category_id, skeleton = self._class(names[number])
            made[number] = (
                category_id,
                annotation_entries(poses[poses.category == number].with_skeleton(skeleton), self.what),
            )
        for number, image_id in zip(poses.category.tolist(), image_ids, strict=True):
            category_id, records = made[number]
            ids = {"id": next(self.ids["annotations"]), "image_id": image_id, "category_id": category_id}
            yield ids | next(records)

    def save(self, more: Iterator[Record]) -> None:
        """Write the file, with `more` annotations streamed in. They add images, so those are written last."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile("w+", encoding="utf-8", dir=self.path.parent) as spool:
            for records in (self.data["annotations"], more):
                spool.writelines(f",\n{json.dumps(record)}" for record in records)
            if not self.changed:
                return
            if not self.data["categories"]:
                self._class(None)
            rest = json.dumps({key: value for key, value in self.data.items() if key != "annotations"})
            spool.seek(0)
            spool.read(1)
            with updating(self.path) as scratch, scratch.open("w", encoding="utf-8") as file:
                file.write(f'{rest[:-1]}, "annotations": [')
                file.writelines(spool)
                file.write("\n]}\n")
