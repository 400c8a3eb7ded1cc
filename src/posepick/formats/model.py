"""What readers give and what writers take, whatever the format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from posepick.core.geometry import Camera
from posepick.core.naming import Naming, meant_by
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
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

    def tag(self, frame: int, name: str) -> object:
        return self.tags.get(frame, {}).get(name)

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
            tags={i: self.tags[frame] for i, frame in enumerate(self.frames.tolist()) if frame in self.tags},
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
        tags = [clip.tags.get(frame, {}) for clip in parts for frame in range(len(clip.frames))]
        one = replace(
            one, complete=np.concatenate(complete) if complete else None, tags=dict(enumerate(tags))
        )
        return replace(self, clips=(*(clip for clip in clips if not clip.images), one))

    def preferring(self, kind: str) -> list[Clip]:
        """The clips of this kind or, if there are none, the others."""
        return [clip for clip in self.clips if clip.kind == kind] or list(self.clips)

    def has_instances(self) -> bool:
        return any(len(poses) for clip in self.clips for poses in clip.chunks())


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
    times: np.ndarray | None = None
    """For each frame, the seconds since the first, if the video is at hand."""
    fps: float | None = None
    treatment: str = ""
    """In a sentence, what was done to the model's poses, such as tracking and smoothing."""
    camera: Camera | None = None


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
