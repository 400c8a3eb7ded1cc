"""What a project holds: sources, frames, labels and runs."""

import json
import sqlite3
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal, Self, TypeVar

from posepick.core.files import folded
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.project.paths import Paths

T = TypeVar("T", bound=Any)
State = Literal["queued", "labelled", "skipped"]
GRADED = "graded"
"""The folder, in a model's own, of that model as it was before it learnt from the audit frames."""


def record_of(kind: type[T], row: sqlite3.Row, **converted: object) -> T:
    """Each field is the row's column of the same name, unless it is among the `converted`."""
    plain = {each.name: row[each.name] for each in fields(kind) if each.name not in converted}
    return kind(**plain, **converted)


@dataclass(frozen=True)
class Source:
    id: int
    name: str
    """Unique in the project, and safe as a folder name."""
    path: Path
    fingerprint: str
    frames: int
    size: tuple[int, int]
    fps: float | None
    listing: str | None
    camera: Camera | None
    stratum: int
    is_footage: bool
    """False for a source that is kept for its labels only, and is never picked from."""
    white: float | None = field(default=None, compare=False)
    """The value that is shown as white, where its pictures have over 8 bits."""

    @property
    def is_video(self) -> bool:
        return self.listing is None

    @cached_property
    def files(self) -> dict[str, int]:
        """An image folder's file names in order, each with its frame number."""
        return {name: i for i, name in enumerate(json.loads(self.listing or "[]"))}

    @cached_property
    def stems(self) -> dict[str, int]:
        """The same without their suffixes, which change when an image is exported as a PNG."""
        return {PurePosixPath(name).stem: frame for name, frame in self.files.items()}

    @cached_property
    def _folded_files(self) -> dict[str, int]:
        return {folded(name): frame for name, frame in self.files.items()}

    def frame_at(self, path: Path) -> int | None:
        """The frame of a file that was found in the folder. Windows and macOS find one in any spelling."""
        return self.files.get(path.name, self._folded_files.get(folded(path.name)))

    @cached_property
    def file_names(self) -> tuple[str, ...]:
        return tuple(self.files)

    def file_of(self, frame: int) -> str | None:
        return None if self.is_video else self.file_names[frame]


@dataclass(frozen=True)
class Frame:
    """A frame that the project holds an image of. `id` never changes, and rises along the queue."""

    id: int
    source: int
    frame: int
    file: str | None
    image: Path
    size: tuple[int, int]
    state: State
    audit: bool
    score: float | None
    reason: str | None
    suspects: list[tuple[int, int]]
    """(subject, keypoint) in the prediction of `run`."""
    run: int | None
    label: int | None
    """The id of its current label."""

    def title(self, source: str) -> str:
        """What the user knows it as, given the name of its source."""
        return f"{source}, {self.file or f'frame {self.frame}'}"

    @classmethod
    def from_row(cls, row: sqlite3.Row, paths: Paths) -> Self:
        """Quicker than `record_of`, since thousands are read at once."""
        return cls(
            row["id"],
            row["source"],
            row["frame"],
            row["file"],
            paths.file(row["image"]),
            (row["width"], row["height"]),
            row["state"],
            bool(row["audit"]),
            row["score"],
            row["reason"],
            [(subject, point) for subject, point in json.loads(row["suspects"])],
            row["run"],
            row["label"],
        )


@dataclass(frozen=True)
class Label:
    id: int
    created: float
    origin: str
    complete: bool
    poses: Poses
    withdrawal: bool = False
    """It is no label, but the record that the one before it was withdrawn."""

    @property
    def is_imported(self) -> bool:
        """Its origin is then the file's path, and it was made at some time before it was `created` here."""
        return Path(self.origin).is_absolute()


@dataclass(frozen=True)
class Run:
    id: int
    name: str
    maker: str
    skeleton: Skeleton
    created: float
    model: Path | None
    """The folder of the trained model; None for imported predictions."""
    labels: int | None
    stamp: int | None

    @property
    def graded(self) -> "Run":
        """The run itself, or its model as it was before it learnt from the audit frames."""
        earlier = self.model and self.model / GRADED
        return replace(self, model=earlier) if earlier and earlier.is_dir() else self
