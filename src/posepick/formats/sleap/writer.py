"""Writes a new .slp file, or adds to one that exists."""

import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Bundle, Item, Sequenced, Written
from posepick.formats.outgoing import Losses, Unchanged, by_source, joined, rgb_png, updating
from posepick.formats.paths import locate
from posepick.formats.probe import Probe, checking
from posepick.formats.sleap.contents import PREDICTED, TABLES, USER
from posepick.formats.sleap.editor import Editor
from posepick.formats.sleap.room import editing

_FILES = {"labels": "labels.pkg.slp", "queue": "queue.pkg.slp", "predictions": "predictions.slp"}
_START_BYTES = 1 << 17


def write(bundle: Bundle, dest: Path) -> Written:
    path = dest if dest.suffix.lower() == ".slp" else dest / _FILES[bundle.what]
    written, existed = Written([path]), path.exists()
    with updating(path) as scratch:
        if existed:
            with checking(path):
                if not Probe(path).h5_names >= TABLES:
                    raise PosepickError("It is not a SLEAP file, and was left alone. Choose another name.")
            shutil.copyfile(path, scratch)
        else:
            _start(scratch, bundle.skeleton)
        with editing(scratch) as file:
            with checking(path):
                export = _Export(path, Editor(scratch, file))
            bundle = bundle.for_skeleton(export.editor.skeleton)
            joined(bundle.skeleton, export.editor.skeleton, path, written)
            written.already = list(filter(export.is_labelled, bundle.withheld))
            for items in by_source(bundle).values():
                export.add_items(items, queue=bundle.what == "queue")
            for sequence in bundle.sequences:
                export.add_sequence(sequence)
        written.notes += export.notes(bundle)
        if existed and not export.editor.changed:
            raise Unchanged
    return written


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


def _source_entry(of: Item | Sequenced, names: list[str] | None) -> dict[str, Any]:
    """What SLEAP records of a video, or of a list of images."""
    width, height = of.size
    backend: dict[str, Any] = {"shape": [len(names) if names else of.source_frames, height, width, 3]}
    if names:
        paths = [(of.source / name).absolute().as_posix() for name in names]
        backend |= {"type": "ImageVideo", "filename": paths[0], "filenames": paths}
        backend |= {"height_": height, "width_": width, "channels_": 3}
    else:
        backend |= {"type": "MediaVideo", "filename": of.source.absolute().as_posix(), "bgr": True}
        backend |= {"dataset": "", "input_format": ""}
    return {
        "filename": backend.get("filenames") or backend["filename"],
        "backend": backend | {"grayscale": False},
    }


class _Export:
    def __init__(self, path: Path, editor: Editor) -> None:
        self.path, self.editor, self.losses = path, editor, Losses("SLEAP")
        self.kept = self.outside = self.apart = 0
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

    def _showing(self, item: Item) -> list[tuple[int, int]]:
        """Each (video, frame) at which the file shows an item, those of linked videos first."""
        if item.file_name:
            return self.images.get((item.source / item.file_name).resolve(), [])
        entries = self.videos.get(item.source.resolve(), [])
        linked = [i for i in entries if not self.editor.videos[i].embedded]
        return [(i, item.frame) for i in (*linked, *(i for i in entries if item.frame in self.embedded[i]))]

    def is_labelled(self, item: Item) -> bool:
        return any(self.editor.holds(*place, USER) for place in self._showing(item))

    def _place(self, item: Item, queue: bool) -> tuple[int, int] | None:
        """Where the file shows an item already. A queued audit frame needs a place with no prediction."""
        holds, places = self.editor.holds, self._showing(item)
        labelled = [place for place in places if holds(*place, USER)]
        bare = [place for place in places if not (queue and item.audit and holds(*place, PREDICTED))]
        return next(iter(labelled or bare), None)

    def _places(self, items: list[Item], queue: bool) -> list[tuple[int, int]]:
        """The (video, frame) of each of one source's items, which is made if the file lacks it."""
        if lacking := [item for item in items if self._place(item, queue) is None]:
            self.apart += sum(bool(self._showing(item)) for item in lacking)
            (self._add_images if items[0].file_name else self._add_frames)(lacking)
        places = [place for item in items if (place := self._place(item, queue))]
        if not items[0].file_name:
            self.outside += sum(not self.editor.videos[video].embedded for video, _ in places)
        return places

    def _add_images(self, items: list[Item]) -> None:
        for size in dict.fromkeys(item.size for item in items):  # A SLEAP video has one size.
            alike = [item for item in items if item.size == size]
            names = [str(item.file_name) for item in alike]
            video = self.editor.add_video(_source_entry(alike[0], names), size)
            for frame, item in enumerate(steps(alike, "Embedding images", len(alike))):
                self.editor.embed(video, frame, rgb_png(item))
                self.images.setdefault((item.source / names[frame]).resolve(), []).append((video, frame))

    def _add_frames(self, items: list[Item]) -> None:
        editor, first = self.editor, items[0]
        entries, entry = self.videos.setdefault(first.source.resolve(), []), _source_entry(first, None)
        if any(not editor.videos[i].embedded for i in entries):  # Every link has predictions for these.
            entries.append(editor.add_video(entry))
            return
        frames = {item.frame for item in items}
        if not (roomy := [i for i in entries if editor.can_embed(i) and not frames & self.embedded[i]]):
            entries += (roomy := [editor.add_video(entry, first.size)])
        for item in steps(items, "Embedding images", len(items)):
            editor.embed(roomy[0], item.frame, rgb_png(item))
        self.embedded[roomy[0]] |= frames

    def _flat(self, poses: Poses) -> Poses:
        return self.losses.flatten(poses.with_skeleton(self.editor.skeleton))

    def add_items(self, items: list[Item], queue: bool) -> None:
        editor, kind = self.editor, PREDICTED if queue else USER
        places = self._places(items, queue)
        for item, (video, frame) in zip(items, places, strict=True):
            if editor.holds(video, frame, USER) or editor.holds(video, frame, kind):
                self.kept += 1
            elif len(poses := self._flat(item.poses)):
                editor.add(video, poses.with_frames(frame), kind)
                self.losses.labels([] if queue else [item])
            elif item.complete and not queue and not len(item.poses):
                editor.mark_empty(video, frame)
        if queue:
            there = {(int(row["video"]), row["frame_idx"]) for row in editor.json_rows("suggestions_json")}
            more = [{"video": str(v), "frame_idx": f, "group": 0} for v, f in places if (v, f) not in there]
            editor.append_json("suggestions_json", more)

    def add_sequence(self, sequence: Sequenced) -> None:
        editor, names = self.editor, list(sequence.file_names or ()) or None
        entry = _source_entry(sequence, names)
        if names:
            same = [i for i, v in enumerate(editor.videos) if list(v.images or ()) == entry["filename"]]
        else:
            same = self.videos.get(sequence.source.resolve(), [])
        linked = [i for i in same if not editor.videos[i].embedded]
        video = linked[0] if linked else editor.add_video(entry)
        for poses in sequence.chunks():
            theirs = [f for f in np.unique(poses.frame).tolist() if editor.holds(video, f, PREDICTED)]
            self.kept += len(theirs)
            editor.add(video, self._flat(poses[~np.isin(poses.frame, theirs)]), PREDICTED)

    def notes(self, bundle: Bundle) -> list[str]:
        counts = {
            f"already had poses in {self.path}, which were kept": self.kept,
            "are of a video that the file links to, so SLEAP decodes them itself": self.outside,
            "are for the audit, and went under a second, bare entry of their video": self.apart,
        }
        notes = [f"{count:,} frames {what}." for what, count in counts.items() if count] + self.losses.notes()
        if bundle.what == "queue":
            notes.append(f"Next, open {self.path} in SLEAP and go through its labeling suggestions.")
        return notes
