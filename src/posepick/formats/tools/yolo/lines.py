"""Poses as the lines of YOLO's text files."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.core.poses import Poses, Visibility
from posepick.core.skeleton import Skeleton
from posepick.formats.model import DEFAULT_CLASS
from posepick.formats.origin import to_corner
from posepick.formats.tools.yolo.holding import as_held, boxed
from posepick.formats.writing.outgoing import Losses


class Lines:
    """Turns poses into lines, numbering their classes and counting what is lost."""

    def __init__(self, skeleton: Skeleton, classes: list[str]) -> None:
        self.skeleton, self.classes, self.losses = skeleton, classes, Losses("YOLO")

    def labels(self, poses: Poses, size: tuple[int, int]) -> str:
        """Ultralytics drops a whole image for one value outside 0 to 1."""
        poses = self.losses.flat(poses.with_skeleton(self.skeleton))
        held, add = as_held(poses, size), self.losses.add
        add("points outside the picture were written as absent", (poses.placed & ~held.placed).sum())
        add("unlabelled points were written as absent", (poses.visibility == Visibility.UNLABELLED).sum())
        add("boxes were cut to the picture", (np.abs(held.box - poses.box) > 0.5).any(axis=1).sum())
        add("identities were left out", (poses.track >= 0).sum())
        held = as_held(boxed(held), size)
        shown = np.asarray((held.box[:, 2:] > 0).all(axis=1))
        add("instances with no point or box in the picture were left out", (~shown).sum())
        held = held[shown]
        return "".join(f"{line}\n" for line in self._lines(held, held.visibility.clip(0), size))

    def predictions(self, poses: Poses, size: tuple[int, int]) -> list[str]:
        """A line for each of `poses`, which must each have a point."""
        sure = np.where(poses.placed, np.nan_to_num(poses.confidence, nan=1).clip(1e-6, 1), 0)
        self.losses.add("confidences above 1 were written as 1", (poses.confidence > 1).sum())
        score = np.where(np.isfinite(poses.score), poses.score, np.nan_to_num(nan_mean(poses.confidence, 1)))
        # A last value of 1 or more is read as a track's id.
        ids = {name: f" {name}" for name in poses.track_names if name.isdecimal() and int(name) > 0}
        after = np.array([*(ids.get(name, "") for name in poses.track_names), ""])[poses.track]
        unnumbered = (poses.track >= 0) & (after == "")
        self.losses.add("identities that are not numbers were left out", unnumbered.sum())
        lines = self._lines(boxed(poses), sure, size)
        return [f"{a} {b:.6g}{c}\n" for a, b, c in zip(lines, score.clip(0, 0.999999), after, strict=True)]

    def spec(self, what: str) -> dict[str, Any]:
        """What data.yaml says of them. With no `path`, Ultralytics looks beside it, so a set can move."""
        classes = self.classes or [DEFAULT_CLASS]
        return {
            "kpt_shape": [len(self.skeleton), 3],
            "flip_idx": self.skeleton.flip_index.tolist(),
            "names": dict(enumerate(classes)),
            "kpt_names": {number: list(self.skeleton.names) for number in range(len(classes))},
            "posepick": what,
        }

    def _lines(self, poses: Poses, third: np.ndarray, size: tuple[int, int]) -> Iterator[str]:
        poses = to_corner(poses)
        box = np.hstack([poses.box[:, :2] + poses.box[:, 2:] / 2, poses.box[:, 2:]]) / np.tile(size, 2)
        points = np.dstack([np.nan_to_num(poses.xy) / size, third])
        for category, *values in zip(poses.category.tolist(), box, points, strict=True):
            name = (*poses.category_names, DEFAULT_CLASS)[category]
            self.classes += [name] if name not in self.classes else []
            numbers = (f"{value:.6f}".rstrip("0").rstrip(".") for part in values for value in np.ravel(part))
            yield f"{self.classes.index(name)} {' '.join(numbers)}"
