"""Lays poses out as a table's rows and columns, merges them into one that exists, and saves it."""

import csv
import errno
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.cells import as_text
from posepick.formats.model import ExportedPredictions
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.deeplabcut.reader import open_table
from posepick.formats.tools.deeplabcut.table import COORDS, LANDMARKS, Column, block_rows, row_name
from posepick.formats.tools.deeplabcut.twins import difference
from posepick.formats.writing.outgoing import Losses, updating

CROWDED = "frames had more animals than columns, and kept the most confident"
_KEY = "df_with_missing"
Block = tuple[Sequence[int] | Sequence[tuple[str, ...]], np.ndarray]
"""Rows, as frame numbers or as the cells of images' paths, and their values."""


@dataclass(frozen=True)
class Slots:
    """The individuals and keypoints that a table has columns for."""

    bodyparts: tuple[str, ...]
    individuals: tuple[str, ...] = ()
    landmarks: tuple[str, ...] = ()

    @property
    def skeleton(self) -> Skeleton:
        return Skeleton((*self.bodyparts, *self.landmarks))

    def columns(self, scorer: str, likelihood: bool) -> list[Column]:
        points = [(who, part) for who in self.individuals or ("",) for part in self.bodyparts]
        points += [(LANDMARKS, name) for name in self.landmarks]
        return [Column(scorer, *point, coord) for point in points for coord in COORDS[: 2 + likelihood]]

    def aliases(self, labels: Iterable[Poses]) -> dict[str, str]:
        """A free individual for each identity that the table lacks, so that it has the same in every row."""
        used = {poses.track_names[i] for poses in labels for i in poses.track.tolist() if i >= 0}
        used.discard(LANDMARKS)
        free = [name for name in self.individuals if name not in used]
        lacking = sorted(used - set(self.individuals))
        return dict(zip(lacking, free, strict=False)) if len(lacking) <= len(free) else {}

    def fill(self, poses: Poses, frames: np.ndarray, losses: Losses) -> tuple[np.ndarray, np.ndarray]:
        """(frames, points, 3) x, y and likelihood, and for each frame whether an animal found no slot."""
        poses = losses.flatten(poses.with_skeleton(self.skeleton))
        count, room = len(self.bodyparts), len(self.individuals) or 1
        cells = np.concatenate([poses.xy, poses.confidence[..., None]], axis=-1)
        cells[~poses.placed] = np.nan
        row = np.searchsorted(frames, poses.frame)
        marks = np.full((len(frames), len(self.landmarks), 3), np.nan, np.float32)
        which, mark = np.nonzero(poses.placed[:, count:])
        marks[row[which], mark] = cells[which, count + mark]

        animal = np.flatnonzero(poses.placed[:, :count].any(axis=1))
        slot = self._assign(poses[animal], row[animal], len(frames), losses)
        row, cells, fits = row[animal], cells[animal], slot < room
        animals = np.full((len(frames), room, count, 3), np.nan, np.float32)
        animals[row[fits], slot[fits]] = cells[fits, :count]
        values = np.concatenate([animals.reshape(len(frames), room * count, 3), marks], axis=1)
        return values, np.isin(np.arange(len(frames)), row[~fits])

    def blocks(self, predicted: ExportedPredictions, losses: Losses) -> Iterator[Block]:
        """A row for every frame of the source, as the tools write them."""
        step, done = block_rows(len(self.columns("", True))), 0

        def rows(poses: Poses, stop: int) -> Iterator[Block]:
            for start in range(done, stop, step):
                end = min(start + step, stop)
                values, crowded = self.fill(poses.between(start, end), np.arange(start, end), losses)
                losses.add(CROWDED, crowded.sum())
                names = predicted.file_names
                index = [(name,) for name in names[start:end]] if names else range(start, end)
                yield index, values.reshape(end - start, -1)

        for poses in predicted.chunks():
            if len(poses):
                yield from rows(poses, int(poses.frame[-1]) + 1)
                done = int(poses.frame[-1]) + 1
        yield from rows(Poses.empty(self.skeleton), predicted.source_frames)

    def _assign(self, poses: Poses, row: np.ndarray, frames: int, losses: Losses) -> np.ndarray:
        """Each instance's slot: that of its track's name, else the first free one, best score first."""
        room = len(self.individuals) or 1
        lookup = [self.individuals.index(n) if n in self.individuals else -1 for n in poses.track_names]
        wanted = np.array([*lookup, -1])[poses.track]
        order = np.lexsort((-np.nan_to_num(poses.score), wanted < 0, row))
        rank = np.arange(len(row)) - np.searchsorted(row, row)
        taken = np.zeros((frames, room + 1), bool)  # The last slot takes all that do not fit.
        slot = np.full(len(row), room)
        for turn in range(rank.max(initial=-1) + 1):
            who = order[rank == turn]
            own = (wanted[who] >= 0) & ~taken[row[who], wanted[who]]
            slot[who] = np.where(own, wanted[who], taken[row[who]].argmin(axis=1))
            taken[row[who], slot[who]] = slot[who] < room
        if self.individuals:
            renamed = (poses.track >= 0) & (slot != wanted) & (slot < room)
            losses.add("instances went under another individual's name", renamed.sum())
        return slot


def slots_for(skeleton: Skeleton, chunks: Iterable[Poses], spare: int = 0) -> Slots:
    """Room for these poses. Individuals are named by track if that needs at most `spare` more of them."""
    tracks: dict[str, None] = {}
    most = 0
    of_animals, of_landmarks = np.zeros((2, len(skeleton)), bool)
    for poses in chunks:
        poses = poses.with_skeleton(skeleton)
        marks = np.array([*(name == LANDMARKS for name in poses.track_names), False])[poses.track]
        of_landmarks |= poses.placed[marks].any(axis=0)
        of_animals |= poses.placed[~marks].any(axis=0)
        animals = poses[~marks & poses.placed.any(axis=1) & ~poses.crowd]
        most = max(most, int(np.unique(animals.frame, return_counts=True)[1].max(initial=0)))
        tracks |= dict.fromkeys(poses.track_names[i] for i in np.unique(animals.track) if i >= 0)
    marked = of_landmarks & ~of_animals & of_animals.any()
    landmarks = tuple(name for name, mark in zip(skeleton.names, marked, strict=True) if mark)
    bodyparts = tuple(name for name in skeleton.names if name not in landmarks)
    if most <= 1 and not landmarks:
        return Slots(bodyparts)
    names = list(tracks) if len(tracks) <= most + spare else []
    generic = [name for i in range(most) if (name := f"individual{i + 1}") not in names]
    return Slots(bodyparts, (*names, *generic)[: max(most, len(names))], landmarks)


@dataclass
class Sheet:
    """A small table whose rows are images, held whole."""

    twins: Sequence[Path]
    """Its file, and any copy of it in another format."""
    columns: list[Column]
    split: bool
    rows: dict[str, dict[Column, float]] = field(default_factory=dict)
    """By the image's path with forward slashes, the values that are not NaN."""
    spelt: dict[str, str] = field(default_factory=dict)
    changed: bool = False

    def put(self, image: str, cells: dict[Column, float]) -> bool:
        """Add a row, or fill one that is empty. False where a different row is there, which is kept."""
        ours = {c: float(str(np.float32(value))) for c, value in cells.items() if np.isfinite(value)}
        if self.has_points(image):
            mine, there = ({c[1:]: v for c, v in row.items()} for row in (ours, self.rows[image]))
            return _alike(mine, there)
        if ours or image not in self.rows:
            known = set(self.columns)
            self.columns += [column for column in cells if column not in known]
            self.rows[image], self.changed = ours, True
        return True

    def has_points(self, image: str) -> bool:
        return any(column.coord == "x" for column in self.rows.get(image, ()))

    def drop(self, image: str) -> None:
        self.changed |= self.rows.pop(image, None) is not None

    def save(self) -> None:
        """Save the table, and any twin of it. A table with no row left is removed.

        The twin is away while the table is replaced, so that a kill never leaves the two at odds.
        """
        if self.changed and not self.rows:
            for path in reversed(self.twins):
                path.unlink(missing_ok=True)
        due = [path for path in self.twins if self.rows and (self.changed or not path.exists())]
        due.sort(key=lambda path: not path.exists())
        for number, path in enumerate(due):
            with updating(path) as scratch:
                write = write_h5 if path.suffix == ".h5" else write_csv
                write(scratch, self.columns, [self._block()])
                for twin in due[number + 1 :]:
                    twin.unlink(missing_ok=True)

    def _block(self) -> Block:
        images = sorted(self.rows, key=natural_key)
        values = np.array([[self.rows[image].get(c, np.nan) for c in self.columns] for image in images])
        if self.split and len({image.count("/") for image in images}) == 1:
            return [tuple(image.split("/")) for image in images], values
        return [(self.spelt.get(image, image),) for image in images], values


def _alike(a: dict, b: dict) -> bool:
    return a.keys() == b.keys() and all(abs(value - b[key]) <= 1e-3 for key, value in a.items())


def load_sheet(*paths: Path, split: bool) -> Sheet:
    """What a table and any twin of it hold, or a new sheet. Refuses what could not be written back whole."""
    tables = []
    for path in filter(Path.exists, paths):
        with checking(path):
            tables.append(table := open_table(Probe(path)))
            if table.partial or (isinstance(table.rows, np.ndarray) and len(table.rows)):
                raise PosepickError("It holds more than images' points, so it cannot be added to safely.")
            if len(tables) > 1 and (where := difference(*tables)):
                raise PosepickError(
                    f"It and its twin disagree about {where}, and a merge would lose one of the two. "
                    "Make them agree (deeplabcut.convertcsv2h5), or move the wrong one away."
                )
    if not tables:
        return Sheet(paths, [], split)
    table = tables[0]
    sheet = Sheet(paths, list(table.columns), table.split)
    for name, values in zip(table.rows, table.values().tolist(), strict=True):
        row = {c: v for c, v in zip(table.columns, values, strict=True) if not np.isnan(v)}
        image = row_name(name)
        if (other := sheet.rows.get(image)) and row and not _alike(row, other):
            raise PosepickError(f"A table has two rows for {image}, with other points. Keep one.")
        sheet.spelt.setdefault(image, name)
        sheet.rows[image] = other or row
    return sheet


def _heading(columns: list[Column]) -> dict[str, list[str]]:
    names = ("scorer", "individuals", "bodyparts", "coords")
    levels = dict(zip(names, map(list, zip(*columns, strict=True)), strict=True))
    return {name: cells for name, cells in levels.items() if name != "individuals" or any(cells)}


def write_csv(path: Path, columns: list[Column], blocks: Iterable[Block]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file, lineterminator="\n")
        for number, (rows, values) in enumerate(blocks):
            index = [list(map(as_text, row)) if isinstance(row, tuple) else [str(row)] for row in rows]
            for name, cells in _heading(columns).items() if number == 0 else ():
                out.writerow([name, *[""] * (len(index[0]) - 1), *map(as_text, cells)])
            for start, row in zip(index, values, strict=True):
                out.writerow(start + ["" if text == "nan" else text for text in map(str, row)])


def write_h5(path: Path, columns: list[Column], blocks: Iterable[Block]) -> None:
    """PyTables may say nothing of a failed write, so the file is read back."""
    import pandas as pd
    from tables import HDF5ExtError

    failed = OSError(errno.EIO, "A table could not be written whole, probably because the disk is full")
    with warnings.catch_warnings():
        # pandas keeps the names of columns as pickles, and DeepLabCut reads no other layout.
        warnings.filterwarnings("ignore", "serializing objects with pickle")
        try:
            with pd.HDFStore(path, "w") as store:
                written = list(_fill_h5(store, columns, blocks))
        except HDF5ExtError as error:
            raise failed from error
        try:
            with pd.HDFStore(path, "r") as store:
                whole = all(_digest(store.select(_KEY, **rows)) == digest for rows, digest in written)
        except Exception as error:  # A damaged file raises many kinds, with no common base.
            raise failed from error
        if not whole:
            raise failed


def _fill_h5(
    store: Any, columns: list[Column], blocks: Iterable[Block]
) -> Iterator[tuple[dict[str, int], int]]:
    """Frames go in pandas' table layout, a block at a time, and images in its fixed layout.

    Yields which rows each write holds, and their digest.
    """
    import pandas as pd

    heading = _heading(columns)
    heads = pd.MultiIndex.from_arrays(list(heading.values()), names=list(heading))
    named, count = [], 0
    for rows, values in blocks:
        frame = pd.DataFrame(values.astype(float), columns=heads)
        if isinstance(rows[0], tuple):
            paths = pd.MultiIndex.from_tuples(rows)
            named.append(frame.set_axis(paths if paths.nlevels > 1 else paths.get_level_values(0)))
        else:
            store.append(_KEY, frame := frame.set_axis(np.asarray(rows)), index=False)
            yield {"start": count, "stop": (count := count + len(frame))}, _digest(frame)
    if count:  # pandas 2, which DeepLabCut uses, cannot read a table without the mark that pandas 3 omits.
        store.get_storer(_KEY).attrs.pandas_version = "0.15.2"
    if named:
        store.put(_KEY, frame := pd.concat(named), track_times=False)
        yield {}, _digest(frame)


def _digest(frame: Any) -> int:
    return hash((frame.to_numpy().tobytes(), *frame.index, *frame.columns))
