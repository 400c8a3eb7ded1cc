"""Writes COCO keypoint annotations, with extra fields for all that COCO itself cannot say."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedFrame, ExportedPredictions, Key, Row, Written
from posepick.formats.paths import forward, locate
from posepick.formats.probe import MAX_JSON_BYTES, Probe, checking
from posepick.formats.reading.records import Record, identity, optional, whole
from posepick.formats.tools.coco import reader
from posepick.formats.tools.coco.annotations import category_skeleton
from posepick.formats.tools.coco.entries import annotation_entries, category_entry, image_facts, triples
from posepick.formats.tools.coco.training import save_splits, split_paths
from posepick.formats.writing import splits
from posepick.formats.writing.outgoing import OTHER_POSES, added_keypoints, closing_notes, relative, updating
from posepick.formats.writing.pictures import copy_image, has_room, picture_digest, picture_names
from posepick.formats.writing.whole_files import remaking

_OPTIONAL = (
    "prelabel_score",
    "keypoint_scores",
    "track_id",
    "depths",
    "unlabelled",
    "derived",
    "keypoints_3d",
)
"""Fields of an annotation that go with its points."""


def write(export: Export, dest: Path) -> Written:
    path = WRITER.file(export.what, dest)
    if export.what == "predictions":
        document = _Document(path, export)
        with remaking(path, export) as scratch:
            document.save(scratch, chain.from_iterable(map(document.add_predictions, export.sequences)))
        return Written([path], closing_notes(export, path, MAX_JSON_BYTES))
    with checking(path):
        document = _Document(path, export)
    export, written = document.export, document.written
    ours = document.data.get("info") == {"posepick": "labels"} and dest != path
    sides = split_paths(dest, document.data, export.overwrite, written) if ours else {}
    # A side from before checksums gets one now, since it could not be told from an edited one after a kill.
    save_splits(document.data, {side: file for side, file in sides.items() if file.exists()})
    document.follow_skeleton()
    document.drop(export.dropped)
    for copy, item in picture_names(export, path.parent).items():
        document.add_item(item, copy)
    written.notes += document.split() + _hidden_from_trainers(export) if ours else []
    for picture, item in steps(document.pictures.items(), "Saving images", len(document.pictures)):
        copy_image(item, picture)
    if document.changed:
        with updating(path) as scratch:
            document.save(scratch)
    save_splits(document.data, sides)
    written.files += sides.values()
    written.notes += closing_notes(export, path, MAX_JSON_BYTES)
    return written


WRITER = Writer(write, (".json",), ("queue.json", "labels.json", "predictions.json"), training="split")


def _hidden_from_trainers(export: Export) -> list[str]:
    """What only our additions to COCO say."""
    unlabelled = sum(int((item.poses.visibility == Visibility.UNLABELLED).sum()) for item in export.items)
    partial = sum(not item.complete for item in export.items)
    counts = {"unlabelled points for absent": unlabelled, "partly labelled frames for complete": partial}
    return [f"Other tools will take {count:,} {what}." for what, count in counts.items() if count]


class _Document:
    """A new annotation file, or one that exists and is merged into."""

    def __init__(self, path: Path, export: Export) -> None:
        self.path, self.what = path, export.what
        self.data: Record = {"info": {"posepick": export.what}, "images": [], "annotations": []}
        if path.exists() and self.what != "predictions":
            self._open()
        for name in ("videos", "categories"):
            self.data[name] = optional(self.data, name, list, dict)
        posed = [category for category in self.data["categories"] if category.get("keypoints")]
        self.export = export.for_skeleton(category_skeleton(posed[0])) if posed else export
        self.skeleton = self.export.skeleton
        self.ids = {
            name: count(max((whole(record.get("id", 0)) for record in self.data[name]), default=0) + 1)
            for name in ("videos", "categories", "images", "annotations")
        }
        filmed = {identity(video["id"]) for video in self.data["videos"] if video.get("file_name")}
        self.images = {self._place(image, filmed): image for image in self.data["images"]}
        self.by_id = {identity(image["id"]): image for image in self.data["images"]}
        self.held: dict[str, list[Record]] = {}
        for record in self.data["annotations"]:
            self.held.setdefault(identity(record["image_id"]), []).append(record)
        self.sent: dict[Key, Record] = {}
        self.videos: dict[str, Record] = {}
        self.classes: dict[str | None, tuple[Any, Skeleton]] = {}
        self.pictures: dict[Path, ExportedFrame] = {}
        self.written, self.changed = Written([path]), not path.exists()

    @property
    def _is_ours(self) -> bool:
        return isinstance(info := self.data.get("info"), dict) and "posepick" in info

    def _open(self) -> None:
        probe = Probe(self.path)
        if not reader.recognises(probe):
            raise PosepickError("It is not a COCO annotation file, and was left alone. Choose another name.")
        if (file := reader.read(probe)).problems:
            raise PosepickError(f"{file.problems[0]} Mend it, or export to a new place.")
        kinds = {clip.kind for clip in file.clips if len(clip.read())}
        self.data = probe.json
        holds = {str(self.data["info"]["posepick"])} if self._is_ours else kinds
        if holds - {self.what}:
            raise PosepickError(
                f"It holds {' and '.join(sorted(holds))}, which must not be mixed with {self.what}. "
                "Choose another name."
            )

    def _place(self, image: Record, filmed: set[str]) -> object:
        if identity(image.get("video_id")) in filmed:
            return identity(image["video_id"]), whole(image["frame_id"])
        return self._resolved(optional(image, "source_image", str) or optional(image, "file_name", str))

    def _resolved(self, named: str) -> Path:
        return (locate(named, self.path) or self.path.parent / forward(named)).resolve()

    def _append(self, name: str, record: Record) -> Record:
        self.data[name].append(record := {"id": next(self.ids[name]), **record})
        self.changed = True
        return record

    def follow_skeleton(self) -> None:
        """Give a file of ours the keypoints that were added since, as not labelled."""
        for category in self.data["categories"] if self._is_ours else ():
            theirs = category_skeleton(category)
            if added := added_keypoints(self.export, theirs):
                grown, self.changed = theirs.extended(added), True
                category |= category_entry(None if category.get("default") else category["name"], grown)
                for record in self.data["annotations"]:
                    if record["category_id"] == category["id"]:
                        _lengthen(record, len(theirs), len(grown))

    def drop(self, rows: Sequence[Row]) -> None:
        gone = {identity(row.id) for row in rows}
        self.images = {at: image for at, image in self.images.items() if identity(image["id"]) not in gone}
        for key in gone:
            # An image stays for any annotation that is no pose.
            self.held[key] = [record for record in self.held.get(key, []) if not record.get("keypoints")]
            self.by_id[key].pop("complete", None)
        emptied = {key for key in gone if not self.held[key]}
        self.data["images"] = [image for image in self.data["images"] if identity(image["id"]) not in emptied]
        self.changed |= bool(gone)

    def _video(self, of: ExportedFrame | ExportedPredictions) -> Record:
        """The entry of a video. Two recordings that have had one path have an entry each."""
        if of.source_name not in self.videos:
            facts = {"width": of.size[0], "height": of.size[1], "frames": of.source_frames}
            taken = {identity(video["id"]) for video in self.videos.values()}
            same = (
                video
                for video in self.data["videos"]
                if video.get("file_name") and self._resolved(video["file_name"]) == of.source.resolve()
                if identity(video["id"]) not in taken and all(video.get(k, v) == v for k, v in facts.items())
            )
            entry = {"file_name": relative(of.source, self.path), **facts}
            self.videos[of.source_name] = next(same, {}) or self._append("videos", entry)
        return self.videos[of.source_name]

    def _entry(
        self, of: ExportedFrame | ExportedPredictions, frame: int, own_name: str | None, copy: str | None
    ) -> tuple[object, Record]:
        """A frame's key in `images`, and the entry that it would get."""
        facts = {"width": of.size[0], "height": of.size[1]} | (
            {"camera": asdict(of.camera)} if of.camera else {}
        )
        if own_name:
            original = relative(of.source / own_name, self.path)
            names = {"file_name": copy, "source_image": original} if copy else {"file_name": original}
            return (of.source / own_name).resolve(), names | facts
        video = self._video(of)["id"]
        name = copy or f"{of.source_name}/{frame:06d}.png"
        return (identity(video), frame), {"file_name": name, "video_id": video, "frame_id": frame} | facts

    def add_item(self, item: ExportedFrame, copy: str) -> None:
        image = self.by_id[identity(item.row.id)] if item.row else self._image_for(item, copy)
        if image is None:
            return
        if item.row and "frame_id" in image and "video_id" in image:
            videos = (v for v in self.data["videos"] if identity(v["id"]) == identity(image["video_id"]))
            self.videos.setdefault(item.source_name, next(videos, {}) or self._video(item))
        says_anything = self.held.get(identity(image["id"])) or image.get("complete")
        if item.stale or not (item.row or says_anything):
            self._put(image, item)
        elif not item.row and not self._holds(image, item.poses):
            self.written.refuse(item, OTHER_POSES)
            return
        self.sent[item.key], self.written.held[item.key] = image, self.path
        if image.get("file_name") == copy:
            self.pictures[self.path.parent / copy] = item

    def _image_for(self, item: ExportedFrame, copy: str) -> Record | None:
        """The entry of a frame that was not found in the file, unless another picture is in its way."""
        if not has_room(self.path.parent / copy, item, self.written):
            return None
        place, entry = self._entry(item, item.frame, item.file_name, copy)
        digest = picture_digest(item.image)
        there = self.images.get(place)
        if there is not None and there.get("picture", digest) == digest:
            return there
        if there is not None and not item.file_name:
            video = {key: value for key, value in self._video(item).items() if key != "id"}
            self.videos[item.source_name] = self._append("videos", video)
            place, entry = self._entry(item, item.frame, None, copy)
        self.images[place] = self._append("images", entry | {"picture": digest})
        return self.images[place]

    def _holds(self, image: Record, poses: Poses) -> bool:
        held = self.held.get(identity(image["id"]), [])
        there = [value for record in held for value in record.get("keypoints") or []]
        ours = triples(poses).ravel()
        return len(there) == len(ours) and np.allclose(np.array(there, float), ours, atol=1e-3)

    def _put(self, image: Record, item: ExportedFrame) -> None:
        """Replace an image's poses. Each keeps its id, and the fields that other tools gave it."""
        there = self.held.get(key := identity(image["id"]), [])
        old = [record for record in there if record.get("keypoints")]
        new = list(self._annotations(item.poses, [image["id"]] * len(item.poses)))
        if len(old) == len(new):
            new = [_updated(was, record) for was, record in zip(old, new, strict=True)]
        facts = image_facts(self.what, item, new)
        self.changed |= new != old or image | facts != image
        self.held[key] = new + [record for record in there if not record.get("keypoints")]
        image |= facts

    def split(self) -> list[str]:
        """Give each frame that was added its side, and say how they fell."""
        earlier = {key: image["split"] for key, image in self.sent.items() if image.get("split")}
        held = replace(self.export, items=[item for item in self.export.items if item.key in self.sent])
        sides, notes = splits.split(held, earlier)
        for key, image in self.sent.items():
            image["split"] = sides[key]
        self.changed |= len(earlier) < len(self.sent)
        return notes

    def add_predictions(self, predicted: ExportedPredictions) -> Iterator[Record]:
        """The annotations of a source's predictions, a chunk at a time."""
        names = predicted.file_names
        for poses in predicted.chunks():
            frames, row = np.unique(poses.frame, return_inverse=True)
            entries = (self._entry(predicted, f, names[f] if names else None, None) for f in frames.tolist())
            images = [self._append("images", entry) for _, entry in entries]
            yield from self._annotations(poses, [images[i]["id"] for i in row])

    def _class(self, name: str | None) -> tuple[Any, Skeleton]:
        """The id and skeleton of a class. None is the default class: the only one there, or one of ours."""
        if name not in self.classes:
            posed = [c for c in self.data["categories"] if c.get("keypoints")]
            if name is None:
                alone = posed if len(posed) == 1 and not self._is_ours else []
                same = [c for c in posed if c.get("default")] or alone
            else:
                same = [c for c in posed if c.get("name") == name and not c.get("default")]
            category = same[0] if same else self._append("categories", category_entry(name, self.skeleton))
            theirs = category_skeleton(category)
            if (theirs.locate(self.skeleton) < 0).any():
                raise PosepickError(
                    f"{self.path} has other keypoints ({', '.join(theirs.names)}) than ours, so a merge "
                    "would lose some. Export to a new place."
                )
            self.classes[name] = category["id"], theirs
        return self.classes[name]

    def _annotations(self, poses: Poses, image_ids: list[Any]) -> Iterator[Record]:
        names = [*poses.category_names, None]
        category_ids, records = {}, {}
        for number in np.unique(poses.category).tolist():
            category_ids[number], skeleton = self._class(names[number])
            of_class = poses[poses.category == number].with_skeleton(skeleton)
            records[number] = annotation_entries(of_class, self.what)
        for number, image_id in zip(poses.category.tolist(), image_ids, strict=True):
            ids = {"id": next(self.ids["annotations"]), "image_id": image_id}
            yield ids | {"category_id": category_ids[number]} | next(records[number])

    def save(self, path: Path, more: Iterable[Record] = ()) -> None:
        """Write the file, with `more` annotations streamed in. They add images, so those are written last."""
        self.data["annotations"] = [record for records in self.held.values() for record in records]
        with tempfile.TemporaryFile("w+", encoding="utf-8", dir=path.parent) as spool:
            for records in (self.data["annotations"], more):
                spool.writelines(f",\n{json.dumps(record)}" for record in records)
            if not self.data["categories"]:
                self._class(None)
            rest = json.dumps({key: value for key, value in self.data.items() if key != "annotations"})
            spool.seek(0)
            spool.read(1)
            with path.open("w", encoding="utf-8", newline="\n") as file:
                file.write(f'{rest[:-1]}, "annotations": [')
                file.writelines(spool)
                file.write("\n]}\n")


def _updated(old: Record, new: Record) -> Record:
    kept = {key: value for key, value in old.items() if key not in _OPTIONAL}
    return kept | new | {key: old[key] for key in ("id", "segmentation") if key in old}


def _lengthen(record: Record, before: int, after: int) -> None:
    record["keypoints"] += [0] * 3 * (after - before)
    record["unlabelled"] = [*record.get("unlabelled", ()), *range(before, after)]
    for field in ("keypoint_scores", "depths"):
        if field in record:
            record[field] += [None] * (after - before)
