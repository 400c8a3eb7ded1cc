"""What a format says of itself, so that nothing above `formats` needs its name. All of it is optional."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Literal

from posepick.core.errors import UsageError
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Export, PoseFile, Written
from posepick.formats.paths import numbered
from posepick.formats.probe import Probe

RESERVED_TRACK = "single"
"""DeepLabCut's individual for the points that belong to no animal. No subject may be called so."""
_FILE_SUFFIXES = (".csv", ".h5", ".json", ".nwb", ".slp")
"""A new DEST that ends so is meant as a file."""


@dataclass(frozen=True)
class Holds:
    """What a file can say of a label. A label that comes back keeps what the file could not say."""

    occlusion: bool = True
    crowds: bool = True
    completeness: Literal["marked", "mark stays", "by points", "always"] = "marked"
    """What shows that all of a frame's subjects are labelled: a person's mark, a mark that stays when the
    points are cleared, any point, or nothing, so that a frame is empty before anyone has looked at it."""
    fixed_individuals: bool = False
    """It has room for a set list of individuals, and puts any other under one of their names."""
    needs_class: bool = False
    corner_origin: bool = False
    """It counts from the picture's corner. Version 0.1.0 did not convert such points."""
    runs: bool = True
    """Its predictions are a model's run, and not what the tool filled in between a person's labels."""
    clipped: Callable[[Poses, tuple[int, int]], Poses] | None = None
    """Gives poses as it holds them, where it has no place for what lies outside a picture of that size."""
    boxed: Callable[[Poses], Poses] | None = None
    """Gives poses with the boxes that the writer makes up for subjects that have none."""

    def held(self, poses: Poses, size: tuple[int, int]) -> Poses:
        """Our poses as they come back, if nobody touches them."""
        return self.clipped(poses, size) if self.clipped else poses


@dataclass(frozen=True)
class Addressing:
    """How the rows of predictions find their place in the footage."""

    numbering: Literal["frames", "every frame", "strided", "image ids"] = "frames"
    """Rows are some of a video's frames, all of them, those that the tool looked at with a stride that it
    does not record, or the ids of a labelled set's images, with the keypoints in that set's order."""
    may_count_from_1: bool = False
    may_ignore_rotation: bool = False
    """Some versions of the tool pass over a video's rotation tag."""


@dataclass(frozen=True)
class Files:
    """The other files that the tool keeps with one of poses."""

    twins: tuple[str, ...] = ()
    """The suffixes under which it saves the same table. The first is the one that it goes by."""
    parts: str | None = None
    """A pattern, from the file's folder, for the files that hold its rows."""
    prelabels: str | None = None
    """Starts the name of a table of pre-labels, in which a correction looks just like a prediction."""
    trained_on: str | None = None
    """A pattern, in lower case, for the names of the files whose every label the tool trains on."""
    drawn_copy: bool = False
    """Beside the file lies a copy of the video, under the same name, with the poses drawn on."""

    def document(self, path: Path) -> Path:
        """The one path by which a project remembers a file and its twins."""
        return path.with_suffix(self.twins[0]) if self.twins else path

    def edited_at(self, path: Path) -> float:
        twins = map(path.with_suffix, self.twins[1:])
        parts = path.parent.glob(self.parts) if self.parts else ()
        return max(each.stat().st_mtime for each in (path, *twins, *parts) if each.exists())


@dataclass(frozen=True, kw_only=True)
class Format:
    holds: Holds = Holds()
    rows: Addressing = Addressing()
    files: Files = Files()


@dataclass(frozen=True)
class Reader(Format):
    recognises: Callable[[Probe], bool]
    read: Callable[[Probe], PoseFile]


@dataclass(frozen=True)
class Writer:
    """How to write a format, where in a destination its files lie, and how its tool treats them."""

    write: Callable[[Export, Path], Written]
    suffixes: tuple[str, ...] = ()
    """A DEST with one of these is the file itself, and any other is its folder."""
    names: tuple[str, str, str] = ("", "", "")
    """The file's name in that folder: for the queue, the labels and the predictions."""
    find: Callable[[str, Path], list[Path]] | None = None
    """Lists the files for the queue or the labels. With no `names` either, every frame is given as new."""
    batched: bool = False
    """Each round goes to a server in a numbered file. The queue is then out of reach, and is not merged."""
    remade: bool = False
    """A file is written anew each time, in the project's present keypoints."""
    links_videos: bool = False
    """The tool may take a frame from its video, so the writer needs `ExportedFrame.linkable`."""
    prelabels: Literal["labels", "machine labels", "predictions"] = "labels"
    """What the queue goes out as. Machine labels are predictions that a person corrects in place, beside
    the labels, where a stale one could be saved over a label. Other predictions cannot be edited."""
    training: Literal["on all", "split", "never", "unknown"] = "unknown"
    """Whether the tool trains on all that is labelled in it, on one side of a split, or not itself."""
    trains_on_queue: bool = False
    """The queue is a set to train on as it stands, although the labels are split."""
    skeleton_at: Callable[[Path], Skeleton | None] = lambda dest: None
    """The keypoints of the user's own project, if DEST is one."""
    takes_labels: bool = True
    """False for a format that holds only predictions, and so neither labels nor the queue."""
    one_video: tuple[str, ...] = ()
    """A DEST that ends in one of these is the file itself, which holds the predictions of one video."""
    predicted_in: Callable[[Path, str, str], list[Path]] | None = None
    """Where a video's predictions go in any other DEST, given the names of the source and the model."""

    @property
    def takes_predictions(self) -> bool:
        return bool(self.names[2]) or not any(self.names)

    def file(self, what: str, dest: Path) -> Path:
        if dest.suffix.lower() in self.suffixes:
            return dest
        return dest / self.names[("queue", "labels", "predictions").index(what)]

    def is_one_file(self, dest: Path) -> bool:
        """Whether DEST names the file for one video's predictions."""
        return dest.name.lower().endswith(self.one_video) and not dest.is_dir()

    def prediction_files(self, dest: Path, names: Sequence[tuple[str, str]]) -> list[Path]:
        """What an export of predictions would write, for each source's name and its model's.

        Refuses a DEST that cannot hold them. Gives nothing for a writer that does not say.
        """
        if self.is_one_file(dest):
            if len(names) > 1:
                raise UsageError(
                    f"{dest} can hold the predictions of one video, and there are {len(names):,}. "
                    "Give a folder, which gets a file for each."
                )
            return [dest]
        if not (self.predicted_in or self.names[2]):
            return []
        meant_as_file = dest.is_file() or (dest.suffix.lower() in _FILE_SUFFIXES and not dest.is_dir())
        if meant_as_file and dest.suffix.lower() not in self.suffixes:
            endings = " or ".join(self.one_video or self.suffixes)
            remedy = f"Give a folder, or end the name in {endings}." if endings else "Give a folder."
            raise UsageError(f"This format has no such file as {dest}. {remedy}")
        if self.predicted_in is None:
            return [self.file("predictions", dest)]
        return list(dict.fromkeys(path for name in names for path in self.predicted_in(dest, *name)))

    def folder(self, dest: Path) -> Path:
        """All that an export writes lies in this."""
        if dest.suffix.lower() in self.suffixes or dest.is_file() or self.is_one_file(dest):
            return dest.parent
        # A writer that declares nothing may take a new DEST for a file, so no folder is made there.
        declared = self.find or self.predicted_in or any(self.names)
        return dest if dest.is_dir() or declared else dest.parent

    def documents(self, what: str, dest: Path) -> list[Path]:
        """The files at `dest` that an export of the queue or the labels is merged into."""
        if self.find:
            found = self.find(what, dest)
        elif self.batched:
            found = list(takewhile(Path.exists, numbered(self.file(what, dest)))) if what == "labels" else []
        else:
            found = [self.file(what, dest)] if any(self.names) else []
        return [path for path in found if path.is_file()]
