"""What readers give and writers take, whatever the format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton

CHUNK_FRAMES = 50_000


@dataclass(frozen=True)
class Clip:
    """A file's labels, or its predictions, for one video or for one set of images."""

    kind: Literal["labels", "predictions"]
    chunks: Callable[[], Iterator[Poses]]
    """Reads the poses in frame order, about CHUNK_FRAMES at a time. Yields at least one chunk, which may
    be empty, and never splits a frame."""
    frames: np.ndarray
    """Sorted numbers of all frames that the file speaks of, with or without an instance."""
    video: str | None = None
    """The video's path or name as the file gives it, with forward slashes."""
    images: tuple[str, ...] | None = None
    """For rows that are images: their paths as the file gives them, with forward slashes. Frame numbers
    then index this."""
    complete: np.ndarray | None = None
    """Labels: for each of `frames`, whether the file says that all its subjects are labelled."""
    length: int | None = None
    """The number of frames that the file implies its video has, where it implies one."""
    size: tuple[int, int] | None = None
    """Width and height of the pictures, where the file states one size for all."""
    model: str | None = None
    """The name of the model that made these predictions, or the person who made these labels."""
    embedded: Callable[[int], np.ndarray] | None = None
    """Gives one of `frames` as RGB pixels, or 16-bit depth, where the file holds the pictures."""
    tags: dict[int, dict[str, object]] = field(default_factory=dict)
    """Further facts by frame, such as COCO's image `id` and `split`, and a depth image's `camera`."""

    def read(self) -> Poses:
        return Poses.concatenate(list(self.chunks()))


@dataclass(frozen=True)
class PoseFile:
    """A file of poses. Labels and predictions are never in the same clip."""

    path: Path
    format: str
    skeleton: Skeleton
    clips: tuple[Clip, ...]
    named: bool = True
    """False where the file has no keypoint names, so those of `skeleton` are a guess from their count."""


@dataclass(frozen=True)
class Item:
    """One frame on its way out."""

    source: Path
    """The video or image folder, which may no longer be there."""
    source_name: str
    """Unique among a bundle's sources and safe as a folder name: the source's stem unless two share it."""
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


@dataclass(frozen=True)
class Sequenced:
    """All predictions for one source on their way out, without pictures."""

    source: Path
    source_name: str
    source_frames: int
    file_names: tuple[str, ...] | None
    size: tuple[int, int]
    chunks: Callable[[], Iterator[Poses]]
    model: str


@dataclass(frozen=True)
class Bundle:
    """What to export: `items` for the queue and for labels, `sequences` for predictions."""

    what: Literal["queue", "labels", "predictions"]
    skeleton: Skeleton
    items: Sequence[Item] = ()
    sequences: Sequence[Sequenced] = ()


@dataclass
class Written:
    """What a writer did."""

    files: list[Path] = field(default_factory=list)
    """The main files written; images are left out."""
    notes: list[str] = field(default_factory=list)
    """What the format could not hold, what was left alone, and the user's next step."""
