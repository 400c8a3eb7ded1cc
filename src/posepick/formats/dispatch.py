"""The registries of readers and writers, and the functions that choose from them."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import FULL, is_full
from posepick.core.registry import Registry
from posepick.formats.discovery import many_files
from posepick.formats.model import Export, PoseFile, ReadOptions, Written
from posepick.formats.probe import JSON_START, Probe, checking

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xml", ".yaml", ".yml")


class Reader(Protocol):
    """A module or object that reads one format."""

    def recognises(self, probe: Probe) -> bool: ...

    def read(self, probe: Probe) -> PoseFile: ...


READERS: Registry[Reader] = Registry(
    "format",
    "posepick.readers",
    {
        "deeplabcut": "posepick.formats.tools.deeplabcut.reader",
        "lightning-pose": "posepick.formats.tools.deeplabcut.lightning_reader",
        "sleap": "posepick.formats.tools.sleap.reader",
        "coco": "posepick.formats.tools.coco.reader",
        "coco-results": "posepick.formats.tools.coco.results",
        "posetrack": "posepick.formats.tools.posetrack",
        "mpii": "posepick.formats.tools.mpii",
        "openpifpaf": "posepick.formats.tools.openpifpaf",
        "openpose": "posepick.formats.tools.openpose",
        "alphapose": "posepick.formats.tools.alphapose",
        "mmpose": "posepick.formats.tools.mmpose",
        "yolo": "posepick.formats.tools.yolo.reader",
        "sleap-analysis": "posepick.formats.tools.sleap.analysis",
        "csv": "posepick.formats.tools.plain_csv.reader",
        "cvat": "posepick.formats.tools.cvat.reader",
        "label-studio": "posepick.formats.tools.label_studio.reader",
    },
)
WRITERS: Registry[Callable[[Export, Path], Written]] = Registry(
    "export format",
    "posepick.writers",
    {
        "deeplabcut": "posepick.formats.tools.deeplabcut.writer:write",
        "lightning-pose": "posepick.formats.tools.deeplabcut.lightning_writer:write",
        "sleap": "posepick.formats.tools.sleap.writer:write",
        "coco": "posepick.formats.tools.coco.writer:write",
        "cvat": "posepick.formats.tools.cvat.writer:write",
        "label-studio": "posepick.formats.tools.label_studio.writer:write",
        "yolo": "posepick.formats.tools.yolo.writer:write",
        "csv": "posepick.formats.tools.plain_csv.writer:write",
    },
)


@cache
def _readers() -> dict[str, Reader]:
    return {name: READERS.get(name) for name in READERS.names()}


def readers_of(probe: Probe) -> list[str]:
    """The formats that claim a file."""
    return [name for name, reader in _readers().items() if reader.recognises(probe)]


def read(path: str | Path | Sequence[Path], *, options: ReadOptions | None = None) -> PoseFile:
    """Open poses in any format that we read: a file, a folder, or a run's files of one frame each."""
    options, paths = options or ReadOptions(), [Path(path)] if isinstance(path, str | Path) else list(path)
    one = partial(_read_file, options=options)
    if len(paths) > 1:
        file = many_files.read_files(paths, paths[0].parent, options, one)
    else:
        file = many_files.read_folder(paths[0], options, one) if paths[0].is_dir() else one(paths[0])
    if file.named or options.keypoints is None:
        return file
    if len(options.keypoints) != len(file.skeleton) and file.has_instances():
        raise PosepickError(
            f"{file.path} has {len(file.skeleton)} keypoints, "
            f"and --keypoints gives {len(options.keypoints)}. Name each one, in the file's order."
        )
    return file.renamed(options.keypoints)


def _read_file(path: Path, options: ReadOptions) -> PoseFile:
    with checking(path):
        if not path.is_file():
            cause = "is not a file" if path.exists() else "does not exist"
            raise PosepickError(f"{path} {cause}. Give the path of a file of poses.")
        probe = Probe(path, options)
        found = readers_of(probe)
        if len(found) > 1:
            raise PosepickError(f"{path} fits {' and '.join(found)} alike. Export it in one format only.")
        if found:
            return _readers()[found[0]].read(probe)
        if path.suffix.lower() in _TEXT_SUFFIXES:  # Text in another encoding is told as such.
            codecs.utf_8_decode(probe.head)
    cause = "is not in a format that posepick reads" if probe.head else "is empty"
    if probe.head and path.suffix.lower() == ".csv":
        cause += ": no header was found with x and y columns, such as `frame,nose_x,nose_y`"
    elif probe.head and path.suffix.lower() in (".json", ".jsonl") and not JSON_START.match(probe.text):
        cause += f": JSON of poses does not start with {probe.text[:12]!r}"
    raise PosepickError(f"{path} {cause}. The formats are: {', '.join(_readers())}.")


def write(format: str, export: Export, dest: str | Path) -> Written:
    """Export `export` to `dest`. Whatever is already there is kept, unless the bundle says otherwise."""
    with writing(dest):
        return WRITERS.get(format)(export, Path(dest))


@contextmanager
def writing(dest: str | Path) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        cause = f"{error.strerror}. {FULL}" if is_full(error) else f"{error}. Choose another place."
        raise PosepickError(f"Cannot write to {dest}: {cause}") from error


def summary(file: PoseFile) -> dict[str, Any]:
    """What a file holds, as JSON can say it. `frames` hold an instance, and `frames_listed` need not."""
    held: dict[object, np.ndarray] = {}
    listed: dict[object, np.ndarray] = {}
    instances = {"labels": 0, "predictions": 0}
    tracks: set[str] = set()
    for number, clip in enumerate(file.clips):
        place = (clip.video, clip.images) if clip.video or clip.images else number
        listed[place] = np.union1d(listed.get(place, clip.frames[:0]), clip.frames)
        frames = [held.get(place, clip.frames[:0])]
        for poses in clip.chunks():
            frames.append(np.unique(poses.frame))
            instances[clip.kind] += len(poses)
            tracks.update(poses.track_names[i] for i in np.unique(poses.track) if i >= 0)
        held[place] = np.unique(np.concatenate(frames))
    total = sum(instances.values())
    return {
        "format": file.format,
        "frames": sum(map(len, held.values())),
        "instances": total,
        "keypoints": list(file.skeleton.names) if file.named or total else [],
        "keypoints_guessed": not file.named,
        "frames_listed": sum(map(len, listed.values())),
        **instances,
        "tracks": len(tracks),
        "videos": list(dict.fromkeys(clip.video for clip in file.clips if clip.video)),
        "images": len({image for clip in file.clips for image in clip.images or ()}),
        "units": next((clip.units for clip in file.clips if clip.units != "pixels"), "pixels"),
        "models": list(dict.fromkeys(clip.model for clip in file.clips if clip.model)),
        "notes": list(file.notes),
    }
