"""The table that DeepLabCut and Lightning Pose keep poses in, whether it came from CSV or H5."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.formats.declarations import RESERVED_TRACK
from posepick.formats.model import CHUNK_FRAMES
from posepick.formats.paths import forward

COORDS = ("x", "y", "likelihood")
VISIBLE = "visible"
"""Lightning Pose's flag of a point: 0 is not labelled, 1 occluded and 2 visible."""
LANDMARKS = RESERVED_TRACK
"""The individual that holds the points that belong to no animal."""
FULL_FRAME = "DLC_posepick_"
"""Marks the predictions that we write, which no crop applies to. It is in the file's name or, where the
user chose that, it starts the scorer's."""
_BLOCK_CELLS = 4_000_000


class Column(NamedTuple):
    scorer: str
    individual: str
    """Empty in a table for one animal."""
    bodypart: str
    coord: str


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    """Only those of COORDS, and VISIBLE."""
    rows: np.ndarray | list[str]
    """Frame numbers, or images' paths as the file spells them."""
    blocks: Callable[[], Iterator[np.ndarray]]
    """Reads the values, some rows at a time."""
    split: bool = False
    """Whether an image's path is spread over several cells."""
    partial: bool = False
    """Whether the file holds more than this table, so that writing it back would lose something."""
    skipped: tuple[str, ...] = ()
    """The names of the columns and rows that were passed over, such as `x2` and `Total`."""

    @property
    def stands_alone(self) -> bool:
        """Whether we wrote it under a name of the user's, so that no file beside it belongs to it."""
        return self.columns[0].scorer.startswith(FULL_FRAME)

    def values(self) -> np.ndarray:
        return np.concatenate([np.empty((0, len(self.columns))), *self.blocks()])

    def ordered(self) -> "Table":
        """With frames ascending, or images in natural order, and each once."""
        if isinstance(self.rows, np.ndarray):
            if len(self.rows) and self.rows.min() < 0:
                raise PosepickError(f"A row has the frame number {self.rows.min()}. Frames count from 0.")
            if (self.rows[1:] > self.rows[:-1]).all():
                return self
            keys = self.rows.tolist()
            order = np.argsort(self.rows, kind="stable").tolist()
        else:
            keys = [forward(row) for row in self.rows]
            order = sorted(range(len(keys)), key=lambda i: natural_key(keys[i]))
        values = self.values()
        first: dict[object, int] = {}
        for i in order:
            j = first.setdefault(keys[i], i)
            if i != j and not np.array_equal(values[i], values[j], equal_nan=True):
                raise PosepickError(f"The row {keys[i]} comes twice with different points. Keep one.")
        kept = list(first.values())
        rows = self.rows[kept] if isinstance(self.rows, np.ndarray) else [self.rows[i] for i in kept]
        step = block_rows(len(self.columns))
        return replace(
            self, rows=rows, blocks=lambda: (values[kept[i : i + step]] for i in range(0, len(kept), step))
        )


def row_name(image: str) -> str:
    """A table may name an image by its whole path on the machine that it was labelled on."""
    return re.sub(r".*/(?=labeled-data/)", "", forward(image))


def block_rows(columns: int) -> int:
    return min(CHUNK_FRAMES, _BLOCK_CELLS // max(columns, 1))


def heading(cell: str) -> str:
    """pandas calls an empty heading "Unnamed: 1" when it reads a CSV, and saves it so."""
    return "" if cell.startswith("Unnamed: ") else cell


def pose_columns(heads: list[tuple[str, ...]]) -> tuple[dict[int, Column], tuple[str, ...]]:
    """The columns of COORDS and VISIBLE by their place, and the names of the others."""
    if any(len(head) not in (3, 4) for head in heads):
        raise PosepickError("Its columns are not scorer, bodyparts and coords, so it is no table of poses.")
    columns = [Column(h[0], heading(h[1]) if len(h) == 4 else "", h[-2], h[-1].lower()) for h in heads]
    if any(column.coord == "z" for column in columns):
        raise PosepickError("It holds triangulated 3D points, not pixels. Give each camera's own 2D file.")
    found = {i: column for i, column in enumerate(columns) if column.coord in (*COORDS, VISIBLE)}
    if not found:
        raise PosepickError("It has no x and y columns, so it is no table of poses.")
    return found, tuple(dict.fromkeys(heading(head[-1]) for i, head in enumerate(heads) if i not in found))
