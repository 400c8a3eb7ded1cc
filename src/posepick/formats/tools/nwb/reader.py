"""NWB files with poses in ndx-pose: ours, and those of SLEAP, DeepLabCut, NeuroConv and movement."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.hdf5 import open_h5
from posepick.formats.model import CHUNK_FRAMES, Clip, PoseFile
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.nwb.contents import Estimation, Series, estimation_of, groups_of_type
from posepick.formats.tools.nwb.names import ESTIMATION
from posepick.formats.tools.nwb.timing import Frames, timing_of
from posepick.formats.tools.sleap.analysis import MAX_POINTS, MAX_TRACKS
from posepick.formats.tools.sleap.contents import distinct

_MARKS = frozenset({"identifier", "session_start_time"})
_CHUNK_POINTS = 2_000_000


def recognises(probe: Probe) -> bool:
    return probe.h5_names >= _MARKS


def read(probe: Probe) -> PoseFile:
    path, notes = probe.path, list[str]()
    with open_h5(path) as file:
        estimations = _estimations(file, notes)
        skeleton = Skeleton.from_names(
            dict.fromkeys(series.keypoint for each in estimations for series in each.series),
            dict.fromkeys(edge for each in estimations for edge in each.edges),
        )
        runs: dict[object, list[Estimation]] = {}
        for each in estimations:
            runs.setdefault((each.module, each.video, each.model), []).append(each)
        clips = tuple(_clip(file, path, skeleton, subjects, notes) for subjects in runs.values())
    return PoseFile(path, "nwb", skeleton, clips, notes=tuple(f"{path}: {note}." for note in notes))


def _estimations(file: Any, notes: list[str]) -> list[Estimation]:
    groups = groups_of_type(file, ESTIMATION)
    if len(groups) > MAX_TRACKS:
        raise PosepickError(f"It is past the limit of {MAX_TRACKS:,} tracks. Split it.")
    found = [each for each in map(estimation_of, groups) if any(series.length for series in each.series)]
    usable = [each for each in found if each.in_pixels]
    if usable:
        notes += [f"passed over {each.name}, which is not in pixels" for each in found if not each.in_pixels]
        return usable
    if found:
        raise PosepickError("Its points are in space or in metres, not pixels. Give a camera's own 2D file.")
    if groups_of_type(file, "PoseTraining"):
        raise PosepickError(
            "It holds labels for training (PoseTraining), and only predictions are read from NWB. "
            "Save it from SLEAP as an .slp file, and give that."
        )
    raise PosepickError(f"It is an NWB file with no poses. Give one that holds ndx-pose's {ESTIMATION}.")


def _clip(file: Any, path: Path, skeleton: Skeleton, subjects: list[Estimation], notes: list[str]) -> Clip:
    owned = [(who, series) for who, each in enumerate(subjects) for series in each.series if series.length]
    skips_frames = any(each.skips_frames for each in subjects)
    timing = timing_of(file, [series for _, series in owned], skips_frames=skips_frames)
    notes += timing.notes
    frames = _all_frames(timing.frames)
    if len(frames) * len(subjects) * len(skeleton) > MAX_POINTS:
        raise PosepickError(f"It is past the limit of {MAX_POINTS:,} points, with the empty ones. Split it.")
    is_tracked = len(subjects) > 1 or bool(subjects[0].track)
    tracks = distinct([each.track or each.name for each in subjects]) if is_tracked else []
    step = min(CHUNK_FRAMES, max(_CHUNK_POINTS // (len(subjects) * len(skeleton)), 1))

    def chunks() -> Iterator[Poses]:
        with checking(path), open_h5(path) as file:
            for start in range(0, len(frames), step):
                some = frames[start : start + step]
                cells = np.full((len(subjects), len(skeleton), 3, len(some)), np.nan, np.float32)
                for (who, series), own in zip(owned, timing.frames, strict=True):
                    _read_into(cells[who, skeleton.index(series.keypoint)], file, series, own, some)
                yield _poses(skeleton, some, cells, tracks)

    return Clip(
        "predictions", chunks, frames, subjects[0].video, length=timing.length, model=subjects[0].model
    )


def _all_frames(of_series: Sequence[Frames]) -> np.ndarray:
    listed = np.zeros(max(frames[-1] for frames in of_series) + 1, bool)
    for frames in of_series:
        listed[slice(frames.start, frames.stop, frames.step) if isinstance(frames, range) else frames] = True
    return np.flatnonzero(listed)


def _read_into(cells: np.ndarray, file: Any, series: Series, own: Frames, frames: np.ndarray) -> None:
    """`cells` are the x, y and confidence of a keypoint in each of `frames`."""
    rows = slice(bisect_left(own, int(frames[0])), bisect_left(own, int(frames[-1]) + 1))
    if rows.start == rows.stop:
        return
    at = slice(None) if rows.stop - rows.start == len(frames) else np.searchsorted(frames, own[rows])
    group, (factor, offset) = file[series.path], series.scale
    with np.errstate(over="ignore", invalid="ignore"):
        cells[:2, at] = group["data"][rows].T * factor + offset
        if "confidence" in group:
            cells[2, at] = group["confidence"][rows]


def _poses(skeleton: Skeleton, frames: np.ndarray, cells: np.ndarray, tracks: list[str]) -> Poses:
    """`cells` is (subjects, keypoints, 3, frames)."""
    # DeepLabCut's marks of a missing point come through its converters as they are.
    missing = (cells == 0).all(axis=2) | (cells == -1).all(axis=2) | ~np.isfinite(cells[:, :, :2]).all(axis=2)
    np.copyto(cells, np.nan, where=missing[:, :, None])
    row, who = np.nonzero(~missing.all(axis=1).T)
    found = cells[who, :, :, row]
    return Poses.of(
        skeleton,
        frames[row],
        found[..., :2],
        confidence=found[..., 2].copy(),
        track=who if tracks else None,
        track_names=tracks,
    )
