"""Where in a destination each format keeps its labels and its queue, and how its tool treats them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Literal

from posepick.formats.tools.deeplabcut.workspace import machine_labels, project_config

Training = Literal["on all", "split", "never", "unknown"]
"""Whether the tool trains on all that is labelled in it, on one side of a split, or not itself."""


@dataclass(frozen=True)
class Destination:
    suffixes: tuple[str, ...] = ()
    """A DEST with one of these is the file itself, and any other is its folder."""
    names: tuple[str, str, str] = ("", "", "")
    """The file's name in that folder, for the queue, the labels and the predictions."""
    training: Training = "unknown"
    find: Callable[[str, Path], list[Path]] | None = None
    """Lists the files for the queue or the labels, where there is more than that one."""
    remade: bool = False
    """A file is written anew each time, in the project's present keypoints."""
    one_project: bool = False
    """The queue and the labels lie side by side, and a stale pre-label could be saved over a label."""

    def file(self, what: str, dest: Path) -> Path:
        name = self.names[("queue", "labels", "predictions").index(what)]
        return dest if dest.suffix.lower() in self.suffixes else dest / name

    def folder(self, dest: Path) -> Path:
        """All that an export writes lies in this."""
        return dest.parent if dest.suffix.lower() in self.suffixes or dest.is_file() else dest

    def documents(self, what: str, dest: Path) -> list[Path]:
        """The files at `dest` that an export of the queue or the labels is merged into."""
        found = self.find(what, dest) if self.find else [self.file(what, dest)]
        return [path for path in found if path.is_file()]


def numbered(first: Path) -> Iterator[Path]:
    """`first`, `first-2`, `first-3` and so on."""
    yield first
    yield from (first.with_stem(f"{first.stem}-{number}") for number in count(2))


def _deeplabcut(what: str, dest: Path) -> list[Path]:
    if (config := project_config(dest)) is None:
        return []
    folders = sorted(config.path.parent.glob("labeled-data/*/"))
    if what == "queue":
        return [path for path in machine_labels(folders) if path.suffix == ".h5"]
    tables = (folder / f"CollectedData_{config.scorer}.h5" for folder in folders)
    return [path if path.exists() else path.with_suffix(".csv") for path in tables]


def _lightning_pose(what: str, dest: Path) -> list[Path]:
    if what == "queue":
        return [dest / "machinelabels.csv"]
    return [dest / "CollectedData.csv", *sorted(dest.glob("CollectedData_*.csv"))]


def _batches(format: str) -> Callable[[str, Path], list[Path]]:
    """A queue that has gone to a server is out of reach, so only labels are merged."""

    def find(what: str, dest: Path) -> list[Path]:
        first = destination(format).file(what, dest)
        return list(takewhile(Path.exists, numbered(first))) if what == "labels" else []

    return find


_YAML = (".yaml", ".yml")
_DESTINATIONS = {
    "deeplabcut": Destination(_YAML, training="on all", find=_deeplabcut, one_project=True),
    "lightning-pose": Destination(training="on all", find=_lightning_pose, one_project=True),
    "sleap": Destination((".slp",), ("queue.pkg.slp", "labels.pkg.slp", "predictions.slp"), "on all"),
    "coco": Destination((".json",), ("queue.json", "labels.json", "predictions.json"), "split"),
    "yolo": Destination(_YAML, ("data.yaml",) * 3, "split"),
    "csv": Destination((".csv",), ("queue.csv", "labels.csv", "predictions.csv"), remade=True),
    "cvat": Destination((".zip",), ("queue.zip", "labels.zip", ""), "never", _batches("cvat"), remade=True),
    "label-studio": Destination(
        (".json",), ("tasks.json", "labels.json", ""), "never", _batches("label-studio"), remade=True
    ),
}


def destination(format: str) -> Destination:
    """Of another package's format nothing is known, so its writer is given every frame as new."""
    return _DESTINATIONS.get(format) or Destination(find=lambda what, dest: [])
