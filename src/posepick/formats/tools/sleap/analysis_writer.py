"""Writes SLEAP's analysis files, with the axes in the order that MATLAB reads backwards."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posepick import __version__
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedPredictions, Written
from posepick.formats.writing.each_video import write_each
from posepick.formats.writing.hdf5_files import editing
from posepick.formats.writing.outgoing import Losses
from posepick.formats.writing.places import Places
from posepick.formats.writing.track_arrays import places_for, stretches
from posepick.formats.writing.whole_files import remaking

_AXES = {
    "tracks": ("track", "xy", "node", "frame"),
    "track_occupancy": ("frame", "track"),
    "point_scores": ("track", "node", "frame"),
    "instance_scores": ("track", "frame"),
    "tracking_scores": ("track", "frame"),
}
_CHUNK_FRAMES = 2048


def write(export: Export, dest: Path) -> Written:
    return write_each(WRITER, "SLEAP's analysis file", export, dest, partial(_save, export))


WRITER = Writer(
    write,
    takes_labels=False,
    one_video=(".analysis.h5", ".h5"),
    predicted_in=lambda dest, source, model: [dest / f"posepick.000_{source}.analysis.h5"],
)


def _save(export: Export, predicted: ExportedPredictions, paths: list[Path], losses: Losses) -> None:
    places = places_for(predicted)
    with remaking(paths[0], export) as scratch, editing(scratch) as (file, check_room):
        _describe(file, predicted, export.skeleton, places)
        _make_arrays(file, predicted.source_frames, len(export.skeleton), len(places))
        for stretch in stretches(predicted, export.skeleton, places, losses):
            track, frames = stretch.place, stretch.frames
            file["tracks"][track, ..., frames] = stretch.points.T.astype(float, order="C")
            file["point_scores"][track, :, frames] = stretch.confidence.T.astype(float, order="C")
            file["instance_scores"][track, frames] = stretch.score
            file["track_occupancy"][frames, track] = stretch.present.astype(np.uint8)
            check_room()


def _describe(file: Any, predicted: ExportedPredictions, skeleton: Skeleton, places: Places) -> None:
    nodes = np.array([name.encode() for name in skeleton.names])
    edges = np.array(skeleton.edges, np.int64).reshape(-1, 2)
    file["track_names"] = np.array([name.encode() for name in places.names], bytes)
    file["node_names"], file["edge_names"], file["edge_inds"] = nodes, nodes[edges], edges
    file["labels_path"], file["video_path"], file["video_ind"] = "", predicted.source.absolute().as_posix(), 0
    made = {"posepick_version": __version__, "model": predicted.model, "treatment": predicted.treatment}
    file["provenance"] = json.dumps(made)


def _make_arrays(file: Any, frames: int, nodes: int, tracks: int) -> None:
    """They are not compressed, which would take longer than all else. A chunk with nobody takes no room."""
    sizes = {"track": tracks, "xy": 2, "node": nodes, "frame": frames}
    chunk = sizes | {"track": 1, "frame": min(frames, _CHUNK_FRAMES)}
    for name, axes in _AXES.items():
        dtype, empty = (np.uint8, 0) if name == "track_occupancy" else (float, np.nan)
        shape, chunks = (tuple(of[axis] for axis in axes) for of in (sizes, chunk))
        array = file.create_dataset(name, shape, dtype, chunks=chunks if frames else None, fillvalue=empty)
        array.attrs["dims"] = json.dumps(axes)
