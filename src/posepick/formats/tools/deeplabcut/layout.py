"""Turns the values of one scorer's columns into poses."""

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.tools.deeplabcut.table import COORDS, LANDMARKS, VISIBLE, Column

_CELLS = (*COORDS, VISIBLE)


class Layout:
    """Which column holds each coordinate of each individual's keypoints."""

    def __init__(self, columns: dict[int, Column], skeleton: Skeleton, predicted: bool) -> None:
        self.skeleton, self.predicted = skeleton, predicted
        self.individuals = list(dict.fromkeys(column.individual for column in columns.values()))
        self.places = np.full((len(self.individuals), len(skeleton), len(_CELLS)), -1)
        for i, (_, individual, bodypart, coord) in columns.items():
            cell = (self.individuals.index(individual), skeleton.index(bodypart), _CELLS.index(coord))
            if self.places[cell] >= 0:
                raise PosepickError(f"It has two columns for {coord} of {bodypart!r}. Remove one.")
            self.places[cell] = i
        given = self.places >= 0
        if (lacking := given.any(axis=-1) & ~given[..., :2].all(axis=-1)).any():
            name = skeleton.names[lacking.any(axis=0).argmax()]
            raise PosepickError(f"It lacks the x or y column of {name!r}. Export it again.")
        self.flagged = bool(given[..., 3].any())
        self.disowned = 0
        """How many of the points read so far have a place, though their flag says that they have no label."""
        if not self.flagged:
            self.places = self.places[..., :3]

    def poses(self, frames: np.ndarray, values: np.ndarray) -> Poses:
        with np.errstate(over="ignore"):
            cells = values.astype(np.float32)[:, self.places]
        cells[:, self.places < 0] = np.nan
        flags = self._flags(cells[..., 3]) if self.flagged else None
        cells = cells[..., :3]
        x, y = cells[..., 0], cells[..., 1]
        # An empty slot is NaN with any likelihood, or -1, -1, -1. A point that was not found may be 0, 0, 0.
        empty = ~np.isfinite(x) | ~np.isfinite(y) | (cells == -1).all(axis=-1)
        if flags is not None:
            unlabelled = flags == Visibility.UNLABELLED
            self.disowned += int((unlabelled & ~empty & ((x > 0) | (y > 0))).sum())
            empty |= unlabelled
        cells[empty | (cells == 0).all(axis=-1)] = np.nan
        row, who = np.nonzero(~empty.all(axis=-1))
        found = cells[row, who]
        is_landmarks = np.array([name == LANDMARKS for name in self.individuals])
        tracked = self.individuals != [""]
        return Poses.of(
            self.skeleton,
            frames[row],
            found[..., :2],
            confidence=found[..., 2] if self.predicted else None,
            visibility=None if flags is None else flags[row, who],
            track=who if tracked else None,
            track_names=self.individuals if tracked else (),
            category=np.where(is_landmarks[who], 0, -1),
            category_names=[LANDMARKS] if is_landmarks.any() else (),
        )

    def _flags(self, stated: np.ndarray) -> np.ndarray:
        """Lightning Pose's app leaves the flags of a new row empty, so its coordinates alone speak."""
        stated = np.where(np.isnan(stated), Visibility.VISIBLE, stated)
        if (odd := ~np.isin(stated, (0, 1, 2))).any():
            name = self.skeleton.names[np.argwhere(odd)[0, 2]]
            raise PosepickError(
                f"The column `visible` of {name!r} holds {stated[odd][0]:g}. "
                "Use 0 for not labelled, 1 for occluded and 2 for visible."
            )
        return np.where(stated == 0, Visibility.UNLABELLED, stated).astype(np.int8)
