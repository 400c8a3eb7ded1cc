"""Writes a new .slp file, or adds to one that exists."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedFrame, ExportedPredictions, Key, Row, Written
from posepick.formats.paths import locate
from posepick.formats.probe import Probe, checking
from posepick.formats.reading.records import as_record, whole
from posepick.formats.registry import skeleton_in
from posepick.formats.tools.sleap import reader
from posepick.formats.tools.sleap.contents import PREDICTED, TABLES, USER, VideoEntry, json_rows
from posepick.formats.tools.sleap.editor import Editor
from posepick.formats.writing.hdf5_files import editing
from posepick.formats.writing.outgoing import (
    OTHER_POSES,
    Losses,
    UnchangedError,
    by_source,
    joined,
    rgb_png,
    updating,
)
from posepick.formats.writing.whole_files import claim, is_ours

_START_BYTES = 1 << 17


def write(export: Export, dest: Path) -> Written:
    path = WRITER.file(export.what, dest)
    written = Written([path])
    # Predictions that an export made are made anew. Any other file may hold a person's work.
    anew = not path.exists() or (export.what == "predictions" and is_ours(path, export))
    with updating(path) as scratch:
        if anew:
            _start(scratch, export.skeleton)
        else:
            with checking(path):
                if not Probe(path).h5_names >= TABLES:
                    raise PosepickError("It is not a SLEAP file, and was left alone. Choose another name.")
            shutil.copyfile(path, scratch)
        with editing(scratch) as (file, _):
            with checking(path):
                package = _Package(path, scratch, file, written)
            export = export.for_skeleton(package.editor.skeleton)
            joined(export.skeleton, package.editor.skeleton, path, written)
            package.add(export)
        written.notes += package.notes(export)
        if anew and export.what == "predictions":
            claim(scratch, export)
        elif not anew and not package.editor.changed:
            raise UnchangedError
    return written


WRITER = Writer(
    write,
    (".slp",),
    ("queue.pkg.slp", "labels.pkg.slp", "predictions.slp"),
    links_videos=True,
    prelabels="predictions",
    training="on all",
    skeleton_at=skeleton_in,
)


def _start(path: Path, skeleton: Skeleton) -> None:
    """A file with a skeleton and nothing else."""
    import sleap_io

    path.write_bytes(bytes(_START_BYTES))  # If there is no room, this fails more kindly than HDF5 does.
    path.unlink()
    spec = skeleton.to_dict()
    theirs = sleap_io.Skeleton(spec["names"], name="posepick")
    theirs.add_edges([tuple(edge) for edge in spec["edges"]])
    theirs.add_symmetries([tuple(pair) for pair in spec["pairs"]])
    sleap_io.save_slp(sleap_io.Labels(skeletons=[theirs]), str(path), verbose=False)


def _source_entry(of: ExportedFrame | ExportedPredictions, names: list[str] | None) -> dict[str, Any]:
    """What SLEAP records of a video, or of a list of images."""
    width, height = of.size
    backend: dict[str, Any] = {"shape": [len(names) if names else of.source_frames, height, width, 3]}
    if paths := [(of.source / name).absolute().as_posix() for name in names or ()]:
        backend |= {"type": "ImageVideo", "filename": paths[0], "filenames": paths}
        backend |= {"height_": height, "width_": width, "channels_": 3}
    else:
        backend |= {"type": "MediaVideo", "filename": of.source.absolute().as_posix(), "bgr": True}
        backend |= {"dataset": "", "input_format": ""}
    return {"filename": paths or backend["filename"], "backend": backend | {"grayscale": False}}


def _sums(chunks: Iterable[Poses]) -> tuple[int, int]:
    """Checksums of the frames and the points, however they are cut into chunks."""
    frames = points = 0
    for poses in chunks:
        frames = crc32(poses.frame.tobytes(), frames)
        points = crc32(np.nan_to_num(poses.xy).tobytes(), points)
    return frames, points


class _Package:
    def __init__(self, path: Path, scratch: Path, file: Any, written: Written) -> None:
        self.path, self.written, self.losses = path, written, Losses("SLEAP")
        self.editor = editor = Editor(scratch, file)
        self.labelled = self.outside = self.apart = 0
        self.found: dict[Key, tuple[int, int]] = {}
        self.videos: dict[Path, list[int]] = {}
        self.images: dict[Path, list[tuple[int, int]]] = {}
        self.embedded: dict[int, set[int]] = defaultdict(set)
        for i, video in enumerate(editor.videos):
            if video.name:
                self.videos.setdefault(self._resolved(video.name), []).append(i)
            shown = editor.embedded_frames(i) if video.embedded else range(len(video.images or ()))
            self.embedded[i] = set(shown if video.embedded else ())
            for frame in shown if video.images else ():
                self.images.setdefault(self._resolved((video.images or ())[frame]), []).append((i, frame))

    def _resolved(self, named: str) -> Path:
        return (locate(named, self.path) or Path(named)).resolve()

    def add(self, export: Export) -> None:
        queue = export.what == "queue"
        kind = USER if export.what == "labels" else PREDICTED
        self.found = {item.key: self._row(item.row, kind) for item in export.items if item.row}
        stale = [self.found[item.key] for item in export.items if item.stale]
        # Predictions under a link to the video are the user's own, even if they are our pre-labels too.
        stale += [self._row(row, kind) for row in export.dropped]
        self.editor.remove([at for at in stale if not queue or self.editor.videos[at[0]].embedded], kind)
        for items in by_source(export).values():
            self.add_frames(items, queue)
        for predicted in export.sequences:
            self.add_predictions(predicted, export.overwrite)

    def _row(self, row: Row, kind: int) -> tuple[int, int]:
        """The (video, frame) that the reader gave as this row."""
        editor = self.editor

        def has(i: int, video: VideoEntry) -> bool:
            image = (video.images or ())[row.frame : row.frame + 1]
            named = video.name == row.video and image == ((row.image,) if row.image else ())
            listed = (editor.video_ids[i], row.frame) in editor.rows and not editor.holds(i, row.frame, USER)
            return named and (editor.holds(i, row.frame, kind) or (kind == PREDICTED and listed))

        return [i for i, video in enumerate(editor.videos) if has(i, video)][row.namesakes], row.frame

    def _showing(self, item: ExportedFrame) -> list[tuple[int, int]]:
        """Each (video, frame) at which the file shows this very picture, linked videos first."""
        if item.file_name:
            places = self.images.get((item.source / item.file_name).resolve(), [])
        else:
            places = [(i, item.frame) for i in self.videos.get(item.source.resolve(), [])]
        linked = [(i, frame) for i, frame in places if not self.editor.videos[i].embedded]
        embedded = [(i, f) for i, f in places if f in self.embedded[i] and self._is(item, i, f)]
        return (linked if item.linkable else []) + embedded

    def _is(self, item: ExportedFrame, video: int, frame: int) -> bool:
        from posepick.media.likeness import same_picture

        return same_picture(media.read_image(item.image), self.editor.picture(video, frame))

    def _places(self, items: list[ExportedFrame], queue: bool) -> list[tuple[int, int]]:
        """The (video, frame) of each of one source's frames, which is made if the file lacks it."""
        holds, lacking = self.editor.holds, []
        for item in items:
            if not queue and item.key in self.found:
                continue
            showing = self._showing(item)
            labelled = [at for at in showing if holds(*at, USER)]
            # A queued audit frame needs a place with no prediction.
            bare = [at for at in showing if not (queue and item.audit and holds(*at, PREDICTED))]
            if usable := labelled or bare:
                self.found[item.key] = usable[0]
            else:
                self.apart += bool(showing)
                lacking.append(item)
        if lacking:
            (self._add_images if items[0].file_name else self._add_video_frames)(lacking)
        places = [self.found[item.key] for item in items]
        if not items[0].file_name:
            self.outside += sum(not self.editor.videos[video].embedded for video, _ in places)
        return places

    def _add_images(self, items: list[ExportedFrame]) -> None:
        for size in dict.fromkeys(item.size for item in items):  # A SLEAP video has one size.
            alike = [item for item in items if item.size == size]
            names = [str(item.file_name) for item in alike]
            video = self.editor.add_video(_source_entry(alike[0], names), size)
            for frame, item in enumerate(steps(alike, "Embedding images", len(alike))):
                self.editor.embed(video, frame, rgb_png(item))
                self.found[item.key] = video, frame

    def _add_video_frames(self, items: list[ExportedFrame]) -> None:
        editor, first = self.editor, items[0]
        entries, entry = self.videos.setdefault(first.source.resolve(), []), _source_entry(first, None)
        if first.linkable and any(not editor.videos[i].embedded for i in entries):
            video = editor.add_video(entry)  # Every link has predictions for these.
        else:
            frames, shape = {item.frame for item in items}, tuple(entry["backend"]["shape"])
            packed = (i for i in entries if editor.videos[i].embedded and editor.videos[i].shape == shape)
            roomy = [i for i in packed if editor.can_embed(i) and not frames & self.embedded[i]]
            video = roomy[0] if roomy else editor.add_video(entry, first.size)
            for item in steps(items, "Embedding images", len(items)):
                editor.embed(video, item.frame, rgb_png(item))
            self.embedded[video] |= frames
        if video not in entries:
            entries.append(video)
        self.found |= {item.key: (video, item.frame) for item in items}

    def _flat(self, poses: Poses) -> Poses:
        return self.losses.flatten(poses.with_skeleton(self.editor.skeleton))

    def add_frames(self, items: list[ExportedFrame], queue: bool) -> None:
        editor, kind = self.editor, PREDICTED if queue else USER
        places = self._places(items, queue)
        for item, (video, frame) in zip(items, places, strict=True):
            if queue and editor.holds(video, frame, USER):
                self.labelled += 1
            elif editor.holds(video, frame, kind):
                if not queue and not item.row:
                    self.written.refuse(item, OTHER_POSES)
                    continue
            elif len(poses := self._flat(item.poses)):
                editor.add(video, poses.with_frames(frame), kind)
                self.losses.labels([] if queue else [item])
            elif item.complete and not queue and not len(item.poses):
                editor.mark_empty(video, frame)
            else:
                continue
            self.written.held[item.key] = self.path
        if queue:
            with checking(self.path):
                suggested = map(as_record, json_rows(editor.file, "suggestions_json"))
                there = {(whole(row["video"]), whole(row["frame_idx"])) for row in suggested}
            more = [{"video": str(v), "frame_idx": f, "group": 0} for v, f in places if (v, f) not in there]
            editor.append_json("suggestions_json", more)

    def add_predictions(self, predicted: ExportedPredictions, overwrite: bool) -> None:
        editor, names = self.editor, list(predicted.file_names or ()) or None
        entry = _source_entry(predicted, names)
        if names:
            same = [i for i, v in enumerate(editor.videos) if list(v.images or ()) == entry["filename"]]
        else:
            same = self.videos.get(predicted.source.resolve(), [])
        linked = [i for i in same if not editor.videos[i].embedded]
        video = linked[0] if linked else editor.add_video(entry)
        listed = [frame for owner, frame in editor.rows if owner == editor.video_ids[video]]
        there = [(video, frame) for frame in listed if editor.holds(video, frame, PREDICTED)]
        if there and not overwrite:
            if not self._has_predictions(video, predicted):
                self.written.problems.append(
                    f"{self.path} has other predictions for {predicted.source_name}, which were kept. "
                    "Export to a new file, or add --overwrite to replace them."
                )
            return
        editor.remove(there, PREDICTED)
        for poses in predicted.chunks():
            editor.add(video, self._flat(poses), PREDICTED)

    def _has_predictions(self, video: int, predicted: ExportedPredictions) -> bool:
        """Whether the file's predictions for a video are these very ones."""
        entry, skeleton = self.editor.videos[video], self.editor.skeleton
        clips = (clip for clip in reader.read(Probe(self.path)).clips if clip.kind == "predictions")
        theirs = next(clip for clip in clips if (clip.video, clip.images) == (entry.name, entry.images))
        ours = (Losses("").flatten(poses.with_skeleton(skeleton)) for poses in predicted.chunks())
        return _sums(ours) == _sums(theirs.chunks())

    def notes(self, export: Export) -> list[str]:
        counts = {
            f"are labelled in {self.path} already; import it": self.labelled,
            "are of a video that the file links to, so SLEAP decodes them itself": self.outside,
            "are for the audit, and went under a second, bare entry of their video": self.apart,
        }
        notes = [f"{count:,} frames {what}." for what, count in counts.items() if count] + self.losses.notes()
        if export.what == "queue":
            notes.append(f"Next, open {self.path} in SLEAP and go through its labeling suggestions.")
        return notes
