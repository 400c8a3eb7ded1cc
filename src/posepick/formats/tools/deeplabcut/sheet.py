"""Lays poses out as a table's rows and columns, and merges them into one that exists."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ExportedPredictions
from posepick.formats.probe import Probe, checking
from posepick.formats.tools.deeplabcut.reader import open_table
from posepick.formats.tools.deeplabcut.saving import Block, write_csv, write_h5
from posepick.formats.tools.deeplabcut.table import COORDS, LANDMARKS, Column, row_name
from posepick.formats.tools.deeplabcut.twins import difference
from posepick.formats.writing.every_frame import block_frames, every_frame
from posepick.formats.writing.outgoing import Losses, updating
from posepick.formats.writing.places import Census, Places

CROWDED = "frames had more animals than columns, and kept the most confident"


@dataclass(frozen=True)
class Slots:
    """The individuals and keypoints that a table has columns for."""

    bodyparts: tuple[str, ...]
    individuals: tuple[str, ...] = ()
    landmarks: tuple[str, ...] = ()
    kept_for: Mapping[str, int] = field(default_factory=dict)
    """As in `Places`."""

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

        animal = np.asarray(poses.placed[:, :count].any(axis=1))
        slot = np.full(len(poses), room)
        slot[animal] = Places(self.individuals, self.kept_for).assign(poses[animal], losses)
        animals = np.full((len(frames), room + 1, count, 3), np.nan, np.float32)
        animals[row, slot] = cells[:, :count]
        values = np.concatenate([animals[:, :room].reshape(len(frames), room * count, 3), marks], axis=1)
        return values, np.isin(np.arange(len(frames)), row[animal & (slot == room)])

    def blocks(self, predicted: ExportedPredictions, losses: Losses) -> Iterator[Block]:
        """A row for every frame of the source, as the tools write them."""
        names = predicted.file_names
        for frames, poses in every_frame(predicted, block_frames(len(self.columns("", True)))):
            values, crowded = self.fill(poses, np.arange(frames.start, frames.stop), losses)
            losses.add(CROWDED, crowded.sum())
            rows = [(names[frame],) for frame in frames] if names else frames
            yield rows, values.reshape(len(frames), -1)


def slots_for(skeleton: Skeleton, chunks: Iterable[Poses], *, lasting: bool = False) -> Slots:
    """Room for these poses. With `lasting`, each track has columns of its own throughout."""
    census = Census()
    of_animals, of_landmarks = np.zeros((2, len(skeleton)), bool)
    for poses in chunks:
        placed = poses.with_skeleton(skeleton).placed
        marks = np.array([*(name == LANDMARKS for name in poses.track_names), False])[poses.track]
        of_landmarks |= placed[marks].any(axis=0)
        of_animals |= placed[~marks].any(axis=0)
        census.add(poses, ~marks & placed.any(axis=1) & ~poses.crowd)
    marked = of_landmarks & ~of_animals & of_animals.any()
    landmarks = tuple(name for name, mark in zip(skeleton.names, marked, strict=True) if mark)
    bodyparts = tuple(name for name in skeleton.names if name not in landmarks)
    places = census.lasting_places() if lasting else census.fewest_places()
    if len(places) == 1 and not landmarks:
        return Slots(bodyparts)
    return Slots(bodyparts, places.names or census.fewest_places().names, landmarks, places.kept_for)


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
                write = write_h5 if path.suffix == ".h5" else partial(write_csv, exact=True)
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
