"""What readers give, whatever the format. What writers take is offered here too, for other packages."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.export_model import Export as Export
from posepick.formats.export_model import ExportedFrame as ExportedFrame
from posepick.formats.export_model import ExportedPredictions as ExportedPredictions
from posepick.formats.export_model import Key as Key
from posepick.formats.export_model import Ledger as Ledger
from posepick.formats.export_model import Row as Row
from posepick.formats.export_model import Written as Written
from posepick.formats.origin import from_corner

CHUNK_FRAMES = 50_000
ANY_SUFFIX = ".*"
"""Ends the name of a video or an image of which a file gives only the stem."""
DEFAULT_CLASS = "subject"
"""What a subject with no class is called in a tool that needs a name."""


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file that does not say it itself."""

    keypoints: Skeleton | None = None
    """The names of unnamed keypoints, in the file's order."""
    stride: int | None = None
    """Ultralytics' `vid_stride`."""
    predictions: bool = False
    """Take poses that could be either for predictions, not labels."""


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
    """Further facts by frame, such as COCO's image `id` and `split`, and a depth image's `camera`.
    `untouched` marks a pre-label that nobody changed, and `partial` a frame with a subject left out."""
    units: Literal["pixels", "fractions", "space"] = "pixels"
    """Fractions are of a picture's width and height. Points in space have no place in a picture."""
    step: int = 0
    """Above 0, the tool looked at every `step`-th frame, and `frames` are those where it found something."""
    stills: Mapping[int, str] | None = None
    """Where the rows may be images just as well as frames of a video: the image that each would be."""

    def read(self) -> Poses:
        return Poses.concatenate(list(self.chunks()))

    def mapped(self, change: Callable[[Poses], Poses]) -> "Clip":
        """With `change` made to each chunk as it is read."""
        return replace(self, chunks=lambda: map(change, self.chunks()))

    def looked_at(self, length: int) -> np.ndarray:
        """The frames that the clip answers for in a video of `length` frames."""
        return np.arange(self.step - 1, length, self.step) if self.step else self.frames[self.frames < length]

    def as_images(self) -> "Clip":
        """The other reading of a clip that has `stills`."""
        assert self.stills is not None
        return replace(
            self.mapped(lambda poses: poses.with_frames(np.searchsorted(self.frames, poses.frame))),
            frames=np.arange(len(self.frames)),
            images=tuple(self.stills[frame] for frame in self.frames.tolist()),
            video=None,
            step=0,
            stills=None,
        )

    def in_pixels(self, size_of: Callable[[int], tuple[int, int]]) -> "Clip":
        """Fractions as pixels, given the width and height of each frame's picture."""

        def scaled(poses: Poses) -> Poses:
            frames, row = np.unique(poses.frame, return_inverse=True)
            size = np.array([size_of(frame) for frame in frames.tolist()], np.float32).reshape(-1, 2)[row]
            poses = replace(poses, points=poses.points * size[:, None], box=poses.box * np.tile(size, 2))
            return from_corner(poses)

        return replace(self.mapped(scaled), units="pixels") if self.units == "fractions" else self


@dataclass(frozen=True)
class PoseFile:
    """A file of poses. Labels and predictions are never in the same clip."""

    path: Path
    format: str
    skeleton: Skeleton
    clips: tuple[Clip, ...]
    named: bool = True
    """False where the file has no keypoint names, so those of `skeleton` are a guess from their count."""
    notes: tuple[str, ...] = ()
    """What the reader left out or assumed, in sentences for the user."""
    ours: bool = False
    """The file says that posepick wrote it, so it calls each video by its source's name."""
    problems: tuple[str, ...] = ()
    """Those of `notes` that name a record, frame or file which was too faulty to use."""

    def renamed(self, skeleton: Skeleton) -> "PoseFile":
        """With other names for the same keypoints, in the same order."""

        def change(poses: Poses) -> Poses:
            return replace(poses, skeleton=skeleton) if len(poses) else Poses.empty(skeleton)

        clips = tuple(clip.mapped(change) for clip in self.clips)
        return replace(self, skeleton=skeleton, clips=clips, named=True)

    def settled(self, are_images: Callable[[Clip], bool]) -> "PoseFile":
        """With the clips that have `stills` read as images where `are_images` says so, all in one clip."""
        clips = [c.as_images() if c.stills and are_images(c) else c for c in self.clips]
        kinds = {(clip.kind, clip.model, clip.units) for clip in clips if clip.images}
        if all(a is b for a, b in zip(clips, self.clips, strict=True)) or len(kinds) > 1:
            return replace(self, clips=tuple(clips))
        parts = [clip for clip in clips if clip.images]
        images = tuple(image for clip in parts for image in clip.images or ())

        def chunks() -> Iterator[Poses]:
            first = 0
            for clip in parts:
                yield from (poses.with_frames(poses.frame + first) for poses in clip.chunks())
                first += len(clip.frames)

        complete = [clip.complete for clip in parts if clip.complete is not None]
        one = replace(parts[0], chunks=chunks, frames=np.arange(len(images)), images=images)
        one = replace(one, complete=np.concatenate(complete) if complete else None)
        return replace(self, clips=(*(clip for clip in clips if not clip.images), one))

    def preferring(self, kind: str) -> list[Clip]:
        """The clips of this kind or, if there are none, the others."""
        return [clip for clip in self.clips if clip.kind == kind] or list(self.clips)

    def has_instances(self) -> bool:
        return any(len(poses) for clip in self.clips for poses in clip.chunks())
