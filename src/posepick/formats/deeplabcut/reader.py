"""DeepLabCut's labels and predictions, from CSV or H5, for one animal or many."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.deeplabcut.config import Config, governing
from posepick.formats.deeplabcut.csv_table import has_heading_words, header, read_csv
from posepick.formats.deeplabcut.h5_table import read_h5, table_key
from posepick.formats.deeplabcut.table import COORDS, LANDMARKS, Column, Table
from posepick.formats.model import Clip, PoseFile
from posepick.formats.paths import forward
from posepick.formats.probe import Probe

FULL_FRAME = "DLC_posepick_"
"""In the name of the predictions that we write, which no crop applies to."""


def is_lightning_pose(probe: Probe) -> bool:
    """The layout is the same, but its models are named ..._tracker and its labels have no scorer's name."""
    head = probe.once(header)
    if head is None or not head.heads or FULL_FRAME in probe.path.name:
        return False
    return head.heads[0][0].endswith("_tracker") or probe.path.name == "CollectedData.csv"


def recognises(probe: Probe) -> bool:
    if probe.h5_names:
        return bool(probe.once(table_key))
    return bool(probe.once(header) or has_heading_words(probe)) and not is_lightning_pose(probe)


def open_table(probe: Probe) -> Table:
    if key := probe.once(table_key):
        return read_h5(probe.path, key).ordered()
    if head := probe.once(header):
        return read_csv(probe.path, head).ordered()
    raise PosepickError(
        "It is not a DeepLabCut table: its first column must start with the rows scorer, individuals "
        "(for several animals), bodyparts and coords. Mend them, or export it again."
    )


def read(probe: Probe) -> PoseFile:
    table = open_table(probe)
    return pose_file(probe, "deeplabcut", table, governing(probe.path, table.columns[0].scorer))


def pose_file(probe: Probe, format: str, table: Table, config: Config | None = None) -> PoseFile:
    landmarks_last = sorted(table.columns, key=lambda column: column.individual == LANDMARKS)
    names = tuple(dict.fromkeys(column.bodypart for column in landmarks_last))
    skeleton = config.skeleton(names) if config else Skeleton.from_names(names)
    crop = config.crop if config and FULL_FRAME not in probe.path.name else None
    # Scorers that each have the same points are separate models. Otherwise only the first name counts,
    # since pandas numbers a repeated heading when it saves a table again.
    apart = len({column[1:] for column in table.columns}) < len(table.columns)
    scorers: dict[str, dict[int, Column]] = {}
    for i, column in enumerate(table.columns):
        scorers.setdefault((column if apart else table.columns[0]).scorer, {})[i] = column
    clips = (_clip(table, scorer, _Layout(columns, skeleton), crop) for scorer, columns in scorers.items())
    return PoseFile(probe.path, format, skeleton, tuple(clips), ours=FULL_FRAME in probe.path.name)


class _Layout:
    """Which column holds each coordinate of each individual's keypoints."""

    def __init__(self, columns: dict[int, Column], skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self.individuals = list(dict.fromkeys(column.individual for column in columns.values()))
        self.places = np.full((len(self.individuals), len(skeleton), 3), -1)
        for i, (_, individual, bodypart, coord) in columns.items():
            cell = (self.individuals.index(individual), skeleton.index(bodypart), COORDS.index(coord))
            if self.places[cell] >= 0:
                raise PosepickError(f"It has two columns for {coord} of {bodypart!r}. Remove one.")
            self.places[cell] = i
        given = self.places >= 0
        if (lacking := given.any(axis=-1) & ~given[..., :2].all(axis=-1)).any():
            name = skeleton.names[lacking.any(axis=0).argmax()]
            raise PosepickError(f"It lacks the x or y column of {name!r}. Export it again.")
        self.predicted = bool(given[..., 2].any())

    def poses(self, frames: np.ndarray, values: np.ndarray) -> Poses:
        with np.errstate(over="ignore"):
            cells = values.astype(np.float32)[:, self.places]
        cells[:, self.places < 0] = np.nan
        x, y = cells[..., 0], cells[..., 1]
        # An empty slot is NaN with any likelihood, or -1, -1, -1. A point that was not found may be 0, 0, 0.
        empty = ~np.isfinite(x) | ~np.isfinite(y) | (cells == -1).all(axis=-1)
        cells[empty | (cells == 0).all(axis=-1)] = np.nan
        row, who = np.nonzero(~empty.all(axis=-1))
        found = cells[row, who]
        poses = Poses.of(self.skeleton, frames[row], found[..., :2], confidence=found[..., 2])
        if self.individuals == [""]:
            return poses
        poses = replace(poses, track=who.astype(np.int32), track_names=tuple(self.individuals))
        if LANDMARKS not in self.individuals:
            return poses
        category = np.where(who == self.individuals.index(LANDMARKS), 0, -1).astype(np.int32)
        return replace(poses, category=category, category_names=(LANDMARKS,))


def _clip(table: Table, scorer: str, layout: _Layout, crop: tuple[float, float] | None) -> Clip:
    numbered = isinstance(table.rows, np.ndarray)
    frames = np.asarray(table.rows) if numbered else np.arange(len(table.rows))

    def chunks() -> Iterator[Poses]:
        done = 0
        for values in table.blocks():
            poses = layout.poses(frames[done : done + len(values)], values)
            done += len(values)
            yield poses.shifted(*crop) if crop and numbered and layout.predicted else poses
        if not done:
            yield Poses.empty(layout.skeleton)

    clip = Clip("predictions", chunks, frames, model=scorer)
    if not numbered and len(frames):
        clip = replace(clip, images=tuple(map(forward, table.rows)))
    elif layout.predicted and len(frames) and frames[-1] == len(frames) - 1:
        clip = replace(clip, length=len(frames))
    if layout.predicted:
        return clip
    return replace(clip, kind="labels", complete=np.isin(frames, clip.read().frame))
