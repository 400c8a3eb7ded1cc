"""What writers take, and what they report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from posepick.core.geometry import Camera
from posepick.core.naming import Naming, meant_by
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton


@dataclass(frozen=True)
class Row:
    """Where a file at the destination has a frame already, in the words of the file's reader."""

    path: Path
    video: str | None
    frame: int
    image: str | None
    id: object = None
    """The `id` among the frame's tags."""
    namesakes: int = 0
    """How many of the file's earlier clips have a row with this video, frame and image."""


Key = tuple[str, int]
"""A source's name and a frame."""


@dataclass(frozen=True)
class ExportedFrame:
    """One frame on its way out."""

    source: Path
    """The video or image folder, which may no longer be there."""
    source_name: str
    """Unique among an export's sources and safe as a folder name: the source's stem unless two share it."""
    source_frames: int
    frame: int
    file_name: str | None
    """The image's own name within its folder; None for a frame of a video."""
    size: tuple[int, int]
    image: Path
    """An upright PNG of the frame."""
    poses: Poses
    """Labels, or pre-labels for a queued frame. Empty for a frame that must go out with none."""
    complete: bool = False
    camera: Camera | None = None
    """Given for a depth image."""
    audit: bool = False
    """An audit frame grades models, so it is never put among the frames to train on."""
    row: Row | None = None
    """Where the destination has it. Unless `stale`, that row holds `poses` and is left alone."""
    stale: bool = False
    """The row holds nobody's work, and is to be replaced."""
    linkable: bool = True
    """Another tool that opens `source` at this frame will show this very picture."""

    @property
    def key(self) -> Key:
        return self.source_name, self.frame


@dataclass(frozen=True)
class ExportedPredictions:
    """All predictions for one source on their way out, without pictures."""

    source: Path
    source_name: str
    source_frames: int
    file_names: tuple[str, ...] | None
    size: tuple[int, int]
    chunks: Callable[[], Iterator[Poses]]
    model: str


class Ledger(Protocol):
    """Remembers the files that exports made, by their digests."""

    def made(self, digest: str) -> bool: ...

    def note_made(self, digest: str) -> None: ...


@dataclass(frozen=True)
class Export:
    """What to export: `items` for the queue and for labels, `sequences` for predictions."""

    what: Literal["queue", "labels", "predictions"]
    skeleton: Skeleton
    items: Sequence[ExportedFrame] = ()
    sequences: Sequence[ExportedPredictions] = ()
    namings: Sequence[Naming] = ()
    """What the keypoints have been called, oldest first."""
    dropped: Sequence[Row] = ()
    """Rows to take out: withdrawn labels, and pre-labels that are no longer queued."""
    edited: Sequence[Row] = ()
    """Rows that someone has changed, and which must stay."""
    accounted: frozenset[Path] = frozenset()
    """The files whose rows are all in `items` or `dropped`, so that making one anew loses nothing."""
    overwrite: bool = False
    """The user has asked that whole files be replaced, whoever made them."""
    ledger: Ledger | None = None
    read_frames: Callable[[str, list[int]], Iterable[tuple[int, np.ndarray]]] | None = None
    """Decodes further frames of the source with that name."""

    def names_in(self, theirs: Skeleton) -> Skeleton:
        """Our skeleton, with each renamed keypoint under the former name that `theirs` still has."""
        if not self.namings:
            return self.skeleton
        found = dict(zip(meant_by(theirs, self.namings), theirs.names, strict=True))
        spare = [f"{name} (unused)" if name in theirs.names else name for name in self.skeleton.names]
        return replace(self.skeleton, names=tuple(found.get(i, name) for i, name in enumerate(spare)))

    def for_skeleton(self, theirs: Skeleton) -> "Export":
        """The same poses for a file or project that was made before some keypoints were renamed."""
        skeleton, names = self.names_in(theirs), self.skeleton.names
        if skeleton == self.skeleton:
            return self

        def renamed(poses: Poses) -> Poses:
            # A label may have the points of removed keypoints too, for a file that still has those.
            ours, more = poses.skeleton.names[: len(names)], poses.skeleton.names[len(names) :]
            more = tuple(name for name in more if ours == names and name not in skeleton.names)
            poses = poses.with_skeleton(self.skeleton.extended(more))
            return replace(poses, skeleton=skeleton.extended(more))

        def later(predicted: ExportedPredictions) -> ExportedPredictions:
            return replace(predicted, chunks=lambda: map(renamed, predicted.chunks()))

        items = [replace(item, poses=renamed(item.poses)) for item in self.items]
        return replace(
            self, skeleton=skeleton, items=items, sequences=list(map(later, self.sequences)), namings=()
        )


@dataclass
class Written:
    """What a writer did."""

    files: list[Path] = field(default_factory=list)
    """The main files written; images are left out."""
    notes: list[str] = field(default_factory=list)
    """What the format could not hold, what was left alone, and the user's next step."""
    problems: list[str] = field(default_factory=list)
    """Files that could not be brought up to date, while the rest were."""
    held: dict[Key, Path] = field(default_factory=dict)
    """The file that now has each frame."""
    remade: bool = False
    """The rows that someone changed were written again too, under the present names."""
    refused: dict[str, list[ExportedFrame]] = field(default_factory=dict)
    """The frames that something at the destination was in the way of, by what it was."""

    def refuse(self, item: ExportedFrame, why: str) -> None:
        self.refused.setdefault(why, []).append(item)
