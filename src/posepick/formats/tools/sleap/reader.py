"""SLEAP's .slp files: user instances are labels, and predicted instances are predictions."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Files, Holds, Reader
from posepick.formats.hdf5 import check_row, open_h5
from posepick.formats.model import CHUNK_FRAMES, Clip, PoseFile
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.sleap.contents import POINTS, PREDICTED, TABLES, USER, Contents, table

_GAP = 100_000  # Points further apart than this in the file are read separately.


def recognises(probe: Probe) -> bool:
    return probe.h5_names >= TABLES


def read(probe: Probe) -> PoseFile:
    with open_h5(probe.path) as file:
        held = Contents(probe.path, file)
    skeleton = _joined([held.skeletons[i] for i in held.used_skeletons])
    clips = [clip for video in range(len(held.videos)) for clip in _clips(held, skeleton, video)]
    return PoseFile(probe.path, "sleap", skeleton, tuple(clips))


def _joined(skeletons: list[Skeleton]) -> Skeleton:
    """A merged project may hold several skeletons. This has each keypoint of theirs once."""
    joined = skeletons[0]
    for other in skeletons[1:]:
        new = (name for name, at in zip(other.names, joined.locate(other), strict=True) if at < 0)
        grown = Skeleton((*joined.names, *new))
        at = grown.locate(other).tolist()
        edges = [(at[a], at[b]) for a, b in other.edges]
        edges = [edge for edge in edges if edge not in joined.edges and edge[::-1] not in joined.edges]
        paired = {i for pair in joined.pairs for i in pair}
        pairs = [(at[a], at[b]) for a, b in other.pairs if not paired & {at[a], at[b]}]
        joined = replace(grown, edges=(*joined.edges, *edges), pairs=(*joined.pairs, *pairs))
    return joined


def _clips(held: Contents, skeleton: Skeleton, index: int) -> Iterator[Clip]:
    """A video's labels and its predictions. With neither it still has a clip, of no labels."""
    video, video_id = held.videos[index], held.video_ids[index]
    numbers = held.frames["frame_idx"].astype(np.int64)
    mine = held.frames["video"] == video_id
    rows = np.flatnonzero(mine[held.owner])
    rows = rows[np.argsort(held.frame_of(rows), kind="stable")]
    frame, kinds = held.frame_of(rows), held.instances["instance_type"][rows]
    empty = np.array([number for owner, number in held.empty if owner == video_id], np.int64)
    labelled = np.union1d(frame[kinds == USER], empty)
    predicted = np.union1d(frame[kinds == PREDICTED], np.setdiff1d(numbers[mine], labelled))
    # Among labels alone, a frame with no instance is left from one that was deleted: no model looked at it.
    if len(held.instances) and (held.instances["instance_type"] == USER).all():
        predicted = predicted[:0]
    if video.images and max(labelled.max(initial=0), predicted.max(initial=0)) >= len(video.images):
        raise ValueError("it has a frame beyond its list of images")
    shape = None if video.images else video.shape
    for kind, frames in ((USER, labelled), (PREDICTED, predicted)):
        if len(frames) or (kind == USER and not len(predicted)):
            yield Clip(
                "labels" if kind == USER else "predictions",
                partial(_chunks, held, skeleton, index, kind, rows[kinds == kind]),
                frames,
                video=video.name,
                images=video.images,
                complete=np.ones(len(frames), bool) if kind == USER else None,
                length=shape[0] if shape else None,
                size=(shape[2], shape[1]) if shape else None,
                embedded=_pictures(held.path, video.embedded) if video.embedded else None,
            )


def _chunks(held: Contents, skeleton: Skeleton, video: int, kind: int, rows: np.ndarray) -> Iterator[Poses]:
    starts = np.unique(held.frame_of(rows), return_index=True)[1][CHUNK_FRAMES::CHUNK_FRAMES]
    # Skeletons that differ in more than their order are those of different kinds of subject.
    classes = any(len(held.skeletons[i]) != len(skeleton) for i in held.used_skeletons)
    with checking(held.path), open_h5(held.path) as file:
        for some in np.split(rows, starts):
            parts, theirs = [], held.instances["skeleton"][some]
            for i in held.used_skeletons:
                poses = _poses(file, held, held.skeletons[i], kind, some[theirs == i])
                if classes:
                    category = np.zeros(len(poses), np.int32)
                    poses = replace(poses, category=category, category_names=(held.skeleton_names[i],))
                parts.append(poses.with_skeleton(skeleton))
            yield Poses.concatenate(parts).shifted(*held.crops.get(video, (0, 0)))


def _poses(file: Any, held: Contents, skeleton: Skeleton, kind: int, rows: np.ndarray) -> Poses:
    instances = held.instances[rows]
    if (instances["point_id_end"] - instances["point_id_start"] != len(skeleton)).any():
        raise ValueError("an instance has another number of points than its skeleton")
    if (instances["track"] >= len(held.tracks)).any():
        raise ValueError("an instance has a track that the file does not list")
    points = _points(file, POINTS[kind], instances["point_id_start"].astype(np.int64), len(skeleton))
    placed = (points[..., 2] > 0) & np.isfinite(points[..., :2]).all(axis=-1)
    return Poses.of(
        skeleton,
        held.frame_of(rows),
        np.where(placed[..., None], points[..., :2] - held.offset, np.nan),
        confidence=np.where(placed, points[..., 3], np.nan),
        track=np.maximum(instances["track"], -1),
        track_names=held.tracks,
        score=instances["score"] if kind == PREDICTED else None,
    )


def _points(file: Any, name: str, starts: np.ndarray, count: int) -> np.ndarray:
    """(N, K, 4) x, y, visible and score, reading only the stretches of the file that hold them."""
    points = np.full((len(starts), count, 4), np.nan)
    order = np.argsort(starts)
    for run in np.split(order, np.flatnonzero(np.diff(starts[order]) > _GAP) + 1) if len(order) else ():
        first = starts[run[0]]
        stretch = table(file, name, slice(first, starts[run[-1]] + count))
        stored = stretch[(starts[run] - first)[:, None] + np.arange(count)]
        for i, column in enumerate(("x", "y", "visible", "score")):
            if column in (stored.dtype.names or ()):
                points[run, :, i] = stored[column]
    return points


def _pictures(path: Path, dataset: str) -> Callable[[int], np.ndarray]:
    @cache
    def opened() -> Any:
        from sleap_io.io.video_reading import HDF5Video

        try:
            return HDF5Video(str(path), dataset=dataset, grayscale=False, keep_open=False)
        except (TypeError, AttributeError) as error:  # sleap-io checks nothing that it parses.
            raise ValueError("its list of pictures is damaged") from error

    def picture(frame: int) -> np.ndarray:
        with checking(path, f"the picture of frame {frame}"):
            video = opened()
            if video.frame_map and frame not in video.frame_map:
                raise ValueError("the package was saved without it")
            check_row(path, dataset, video.frame_map.get(frame, frame))
            try:
                pixels = video.get_frame(frame)
            except Exception as error:  # Each image library has its own kinds.
                raise ValueError("it is damaged") from error
        return np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)))

    return picture


_HOLDS = Holds(occlusion=False, crowds=False, completeness="by points")
READER = Reader(recognises, read, holds=_HOLDS, files=Files(trained_on="*.slp"))
