"""What a .slp file holds, apart from its points: videos, skeletons, tracks, frames and instances."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.formats.hdf5 import NUMBERS, TEXTS, array, attribute
from posepick.formats.paths import forward
from posepick.formats.probe import MAX_ROWS
from posepick.formats.reading.records import as_record, checked, needed, numbers_in, optional, whole

TABLES = frozenset({"frames", "instances", "points", "metadata", "videos_json"})
USER, PREDICTED = 0, 1
POINTS = {USER: "points", PREDICTED: "pred_points"}


@dataclass(frozen=True)
class VideoEntry:
    """A video entry, traced back from embedded pictures to where they came from."""

    name: str | None
    images: tuple[str, ...] | None
    shape: tuple[int, ...] | None
    """Frames, height, width and channels of the source."""
    embedded: str | None
    """The dataset in this file that holds its pictures."""


def table(file: Any, name: str, rows: slice = slice(None)) -> np.ndarray:
    """Rows with named columns. SLEAP's web app stores a matrix, with the names beside it."""
    dataset = array(file, name, NUMBERS, (1, 2))
    if len(range(len(dataset))[rows]) > MAX_ROWS:
        raise PosepickError(f"It is past the limit of {MAX_ROWS:,} frames or instances. Split it.")
    if dataset.dtype.names:
        return np.asarray(dataset[rows])
    names = checked(json.loads(attribute(dataset, "field_names")), "field_names", list, of=str)
    return np.rec.fromarrays(list(dataset[rows].T), [(name, dataset.dtype) for name in names])


def json_rows(file: Any, name: str) -> list[Any]:
    """An empty table may be one of numbers."""
    if name not in file or not array(file, name, NUMBERS + TEXTS).size:
        return []
    return [json.loads(bytes(row)) for row in array(file, name, TEXTS)[:]]


def videos(file: Any) -> list[VideoEntry]:
    """Read without sleap-io, which is slow to import: a folder scan asks this of every .slp."""
    return [video_of(file, as_record(entry)) for entry in json_rows(file, "videos_json")]


def video_of(file: Any, entry: dict[str, Any]) -> VideoEntry:
    source, backend = entry, needed(entry, "backend", dict)
    embedded = needed(backend, "dataset", str) if backend.get("filename") == "." else None
    held = file[embedded].parent if embedded else {}
    if (group := held.get("source_video", held.get("original_video"))) is not None:
        long = hasattr(group, "values") and "json" in group
        text = bytes(array(group, "json", TEXTS, [0])[()]) if long else attribute(group, "json")
        source = as_record(json.loads(text))
    while _name(source).endswith(".slp") and source.get("source_video"):
        source = needed(source, "source_video", dict)
    backend, name = source["backend"], _name(source)
    listed = optional(backend, "filenames", list, of=str)
    if not listed and isinstance(source.get("filename"), list):
        listed = needed(source, "filename", list, of=str)
    shape = optional(backend, "shape", list) if name != "." and not name.endswith(".slp") else []
    return VideoEntry(
        name=None if listed or name == "." else name,
        images=tuple(map(forward, listed)) or None,
        shape=tuple(map(whole, shape)) if shape and all(shape) else None,
        embedded=embedded,
    )


def _name(entry: dict[str, Any]) -> str:
    holder = entry["backend"] if needed(entry, "backend", dict).get("filename") else entry
    name = holder["filename"]
    return forward(name if isinstance(name, str) else needed(holder, "filename", list, of=str)[0])


class Contents:
    def __init__(self, path: Path, file: Any) -> None:
        from sleap_io.io import slp

        version = float(attribute(file["metadata"], "format_id"))
        if version >= slp.SLP_FORMAT_ID_LIMIT:
            raise PosepickError("It is from a newer SLEAP than sleap-io knows. Upgrade sleap-io.")
        self.path = path
        self.offset = 0.5 if version < 1.1 else 0.0
        """What the file adds to each coordinate: before version 1.1, pixel centres were at halves."""
        try:
            skeletons = slp.read_skeletons(str(path), _hdf5_file=file)
            tracks = slp.read_tracks(str(path), _hdf5_file=file)
            crops = slp.read_video_crops(str(path), _hdf5_file=file)
            self.empty: set[tuple[int, int]] = slp.read_negative_frames(str(path), _hdf5_file=file)
            """The (video, frame) pairs that a person marked as showing no subject."""
        except (TypeError, AttributeError, NameError) as error:  # sleap-io checks nothing that it parses.
            raise ValueError("its skeletons, tracks, crops or empty frames are damaged") from error
        self.frames, instances = table(file, "frames"), table(file, "instances")
        starts = self.frames["instance_id_start"].astype(np.int64)
        counts = self.frames["instance_id_end"].astype(np.int64) - starts
        if (counts < 0).any() or counts.sum(dtype=float) > len(instances):
            raise ValueError("its frames name instances that it does not hold")
        self.owner = np.repeat(np.arange(len(self.frames)), counts)
        """For each of `instances`, its row in `frames`."""
        rows = np.arange(len(self.owner)) + (starts - (np.cumsum(counts) - counts))[self.owner]
        self.videos = videos(file)
        self.instances = instances[rows]
        """Those that a frame holds, in the order of `frames`."""
        used = np.unique(self.instances["skeleton"]).tolist()
        if not set(used) <= set(range(len(skeletons))):
            raise ValueError("an instance has a skeleton that the file does not list")
        self.used_skeletons = list(map(int, used)) or [0]
        if not (named := [theirs for theirs in skeletons if theirs.nodes]):
            raise PosepickError("It has no skeleton with keypoints yet. Add one in SLEAP.")
        # A merge can leave the empty skeleton that a new project starts with. It must only keep its place.
        skeletons = [theirs if theirs.nodes else named[0] for theirs in skeletons]
        self.video_ids = _video_ids(self.videos, set(np.unique(self.frames["video"]).tolist()))
        """For each of `videos`, the number that `frames` knows it by."""
        self.crops = {i: tuple(numbers_in(entry, "crop")[:2].tolist()) for i, entry in crops.items()}
        """By video, the corner of the crop that its points are measured from."""
        self.skeletons = list(map(_skeleton, skeletons))
        self.skeleton_names = distinct([str(theirs.name or "") for theirs in skeletons])
        self.tracks = distinct([str(track.name) for track in tracks])

    def frame_of(self, rows: np.ndarray) -> np.ndarray:
        """The frame numbers of some of `instances`."""
        return self.frames["frame_idx"][self.owner[rows]].astype(np.int64)


def _video_ids(entries: list[VideoEntry], used: set[int]) -> list[int]:
    """A package cut from a larger project may number its videos as their datasets are: video3, video7."""
    ids = list(range(len(entries)))
    named = [re.fullmatch(r"/?video([0-9]+)/video", entry.embedded or "") for entry in entries]
    sparse = [int(name[1]) if name else i for i, name in enumerate(named)]
    if used != set(ids) and used <= set(sparse) and len(set(sparse)) == len(sparse):
        return sparse
    if not used <= set(ids):
        raise ValueError("a frame is of a video that it does not list")
    return ids


def _skeleton(theirs: Any) -> Skeleton:
    names = checked(theirs.node_names, "nodes", list, of=str)
    named = Skeleton.from_names(names, theirs.edge_names)
    # SLEAP's symmetries have no left and right, so they only add to what the names say.
    known = [(names[a], names[b]) for a, b in named.pairs]
    for pair in theirs.symmetry_names:
        if not any(name in other for other in known for name in pair):
            known.append(tuple(sorted(pair, key=names.index)))
    return Skeleton.from_names(names, theirs.edge_names, known)


def distinct(names: list[str]) -> list[str]:
    """SLEAP lets two tracks share a name."""
    seen: dict[str, None] = {}
    for i, name in enumerate(names):
        seen[f"{name} ({i})" if name in seen or not name else name] = None
    return list(seen)
