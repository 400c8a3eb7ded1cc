"""SLEAP's .slp files: user instances are labels, and predicted instances are predictions."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import CHUNK_FRAMES, Clip, PoseFile
from posepick.formats.probe import Probe, checking
from posepick.formats.sleap.contents import POINTS, PREDICTED, TABLES, USER, Contents, contents, table

_GAP = 100_000  # Points further apart than this in the file are read separately.


def recognises(probe: Probe) -> bool:
    return probe.h5_names >= TABLES


def read(probe: Probe) -> PoseFile:
    import h5py

    with h5py.File(probe.path, "r") as file:
        held = contents(probe.path, file)
    used = [held.skeletons[i] for i in np.unique(held.instances["skeleton"]).astype(int)] or held.skeletons[
        :1
    ]
    if not used:
        raise PosepickError("It has no skeleton yet. Add one in SLEAP.")
    if len({skeleton.names for skeleton in used}) > 1:
        raise PosepickError("Its instances have different skeletons. Keep each in a file of its own.")
    clips = [clip for video in range(len(held.videos)) for clip in _clips(probe.path, held, used[0], video)]
    return PoseFile(probe.path, "sleap", used[0], tuple(clips))


def _clips(path: Path, held: Contents, skeleton: Skeleton, index: int) -> Iterator[Clip]:
    """A video's labels and its predictions. With neither it still has a clip, of no labels."""
    video = held.videos[index]
    numbers = held.frames["frame_idx"].astype(np.int64)
    mine = held.frames["video"] == held.video_ids[index]
    rows = np.flatnonzero(mine[held.owner])
    rows = rows[np.argsort(numbers[held.owner[rows]], kind="stable")]
    frame, kinds = numbers[held.owner[rows]], held.instances["instance_type"][rows]
    empty = np.array([number for owner, number in held.empty if owner == held.video_ids[index]], np.int64)
    labelled = np.union1d(frame[kinds == USER], empty)
    predicted = np.union1d(frame[kinds == PREDICTED], np.setdiff1d(numbers[mine], labelled))
    if video.images and max(labelled.max(initial=0), predicted.max(initial=0)) >= len(video.images):
        raise ValueError("it has a frame beyond its list of images")
    for kind, frames in ((USER, labelled), (PREDICTED, predicted)):
        if len(frames) or (kind == USER and not len(predicted)):
            yield Clip(
                "labels" if kind == USER else "predictions",
                _chunks(path, held, skeleton, index, kind, rows[kinds == kind], frame[kinds == kind]),
                frames,
                video=video.name,
                images=video.images,
                complete=np.ones(len(frames), bool) if kind == USER else None,
                length=video.shape[0] if video.shape and not video.images else None,
                size=(video.shape[2], video.shape[1]) if video.shape and not video.images else None,
                embedded=_pictures(path, video.embedded) if video.embedded else None,
            )


def _chunks(
    path: Path, held: Contents, skeleton: Skeleton, video: int, kind: int, rows: np.ndarray, frame: np.ndarray
) -> Callable[[], Iterator[Poses]]:
    def chunks() -> Iterator[Poses]:
        import h5py

        starts = np.unique(frame, return_index=True)[1][CHUNK_FRAMES::CHUNK_FRAMES]
        with checking(path), h5py.File(path, "r") as file:
            for some, frames in zip(np.split(rows, starts), np.split(frame, starts), strict=True):
                instances = held.instances[some]
                if (instances["point_id_end"] - instances["point_id_start"] != len(skeleton)).any():
                    raise ValueError("an instance has another number of points than the skeleton")
                if (instances["track"] >= len(held.tracks)).any():
                    raise ValueError("an instance has a track that the file does not list")
                points = _points(
                    file[POINTS[kind]], instances["point_id_start"].astype(np.int64), len(skeleton)
                )
                placed = (points[..., 2] > 0) & np.isfinite(points[..., :2]).all(axis=-1)
                yield Poses.of(
                    skeleton,
                    frames,
                    np.where(placed[..., None], points[..., :2] - held.offset, np.nan),
                    confidence=np.where(placed, points[..., 3], np.nan),
                    track=np.maximum(instances["track"], -1),
                    track_names=held.tracks,
                    score=instances["score"] if kind == PREDICTED else None,
                ).shifted(*held.crops.get(video, (0, 0)))

    return chunks


def _points(dataset: Any, starts: np.ndarray, count: int) -> np.ndarray:
    """(N, K, 4) x, y, visible and score, reading only the stretches of the file that hold them."""
    points = np.full((len(starts), count, 4), np.nan)
    order = np.argsort(starts)
    for run in np.split(order, np.flatnonzero(np.diff(starts[order]) > _GAP) + 1) if len(order) else ():
        first = starts[run[0]]
        stored = table(dataset, slice(first, starts[run[-1]] + count))[
            (starts[run] - first)[:, None] + np.arange(count)
        ]
        for i, name in enumerate(("x", "y", "visible", "score")):
            if name in (stored.dtype.names or ()):
                points[run, :, i] = stored[name]
    return points


def _pictures(path: Path, dataset: str) -> Callable[[int], np.ndarray]:
    def picture(frame: int) -> np.ndarray:
        from sleap_io.io.video_reading import HDF5Video

        with checking(path, f"the picture of frame {frame}"):
            pixels = HDF5Video(str(path), dataset=dataset, grayscale=False, keep_open=False).get_frame(frame)
        return np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)))

    return picture
