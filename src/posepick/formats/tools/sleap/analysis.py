"""SLEAP's analysis files: dense arrays of every track in every frame of one video."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.hdf5 import NUMBERS, array, attribute, open_h5, texts
from posepick.formats.model import ANY_SUFFIX, CHUNK_FRAMES, Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import MAX_ROWS, Probe, checking
from posepick.formats.reading.records import checked
from posepick.formats.tools.sleap.contents import distinct

TABLES = frozenset({"tracks", "node_names", "track_occupancy"})
FILE_NAME = re.compile(r".*\.[0-9]{3}_(.+)\.analysis\.(?:h5|csv)")
"""`<project>.<the video's index>_<its stem>.analysis.h5`."""
MAX_TRACKS = 10_000
MAX_POINTS = 20_000_000_000
_AXES = ("frame", "track", "node", "xy")
_CHUNK_CELLS = 8_000_000


def recognises(probe: Probe) -> bool:
    return probe.h5_names >= TABLES


def read(probe: Probe) -> PoseFile:
    path = probe.path
    with open_h5(path) as file:
        axes = _axes(file)
        shape = dict(zip(axes, array(file, "tracks", NUMBERS, [4]).shape, strict=True))
        length, tracks, nodes = (shape[axis] for axis in _AXES[:3])
        if length > MAX_ROWS or tracks > MAX_TRACKS or length * tracks * nodes > MAX_POINTS:
            raise PosepickError(
                f"It is past the limit of {MAX_ROWS:,} frames, {MAX_TRACKS:,} tracks and {MAX_POINTS:,} "
                "points. Give the .slp file, which holds no empty slots."
            )
        names, track_names = texts(file, "node_names"), distinct(texts(file, "track_names"))
        if (nodes, shape["xy"]) != (len(names), 2) or len(track_names) not in (0, tracks):
            raise ValueError("the shape of `tracks` does not fit its names of nodes and tracks")
        edges = texts(file, "edge_names")
        skeleton = Skeleton.from_names(names, zip(edges[::2], edges[1::2], strict=True))
        video = video_of(file, path)

    def chunks() -> Iterator[Poses]:
        step = min(CHUNK_FRAMES, max(_CHUNK_CELLS // max(2 * tracks * nodes, 1), 1))
        with checking(path), open_h5(path) as file:
            for start in range(0, max(length, 1), step):
                some = slice(start, start + step)
                points = _block(file, "tracks", axes, 4, some)
                frame, track = np.nonzero(np.isfinite(points).all(axis=-1).any(axis=-1))
                confidence, score = (
                    _block(file, name, axes, rank, some)[frame, track] if name in file else None
                    for name, rank in (("point_scores", 3), ("instance_scores", 2))
                )
                yield Poses.of(
                    skeleton,
                    frame + start,
                    points[frame, track],
                    confidence=confidence,
                    score=score,
                    track=track if track_names else None,
                    track_names=track_names,
                )

    # The arrays end with the last frame that has an instance, so they do not give the video's length.
    clip = Clip("predictions", chunks, np.arange(length), video=video)
    return PoseFile(path, "sleap-analysis", skeleton, (clip,))


def video_of(file: Any, path: Path) -> str | None:
    if named := "".join(texts(file, "video_path")[:1]):
        return forward(named)
    return found[1] + ANY_SUFFIX if (found := FILE_NAME.fullmatch(path.name)) else None


def _axes(file: Any) -> tuple[str, ...]:
    if "dims" in file["tracks"].attrs:
        return tuple(checked(json.loads(attribute(file["tracks"], "dims")), "dims", list, of=str))
    if attribute(file, "transpose", True) not in (b"False", b"0"):
        return "track", "xy", "node", "frame"
    return "frame", "node", "xy", "track"


def _block(file: Any, name: str, axes: tuple[str, ...], rank: int, frames: slice) -> np.ndarray:
    """Some frames of an array, with its axes in the order of `_AXES`."""
    held = [axis for axis in axes if axis in _AXES[:rank]]
    shape = tuple(file["tracks"].shape[axes.index(axis)] for axis in held)
    if array(file, name, NUMBERS, [rank]).shape != shape:
        raise ValueError(f"the shape of `{name}` does not fit that of `tracks`")
    values = file[name][tuple(frames if axis == "frame" else slice(None) for axis in held)]
    return np.asarray(values, float).transpose([held.index(axis) for axis in _AXES[:rank]])
