"""Tools that write a file for each image or frame: finding their files, and reading them as one."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile, ReadOptions
from posepick.formats.paths import locate
from posepick.formats.probe import checking, decoded, files_in
from posepick.formats.reading.clips import chunked
from posepick.formats.reading.left_out import LeftOut
from posepick.formats.registry import read_file
from posepick.formats.tools import openpose
from posepick.formats.tools.yolo import dataset
from posepick.formats.tools.yolo import reader as yolo

_PIFPAF = ".predictions.json"
_STARTS = {
    "openpose": re.compile(r'\s*\{[^\[]*"people"\s*:'),
    "mmpose": re.compile(r'\s*\[\s*\{\s*"keypoints"\s*:\s*\[\s*\['),
}
_SAMPLE = 50


def kind_of(path: Path) -> str | None:
    """The tool whose file of one image or frame this is, by its name and first bytes."""
    if openpose.FRAME.fullmatch(path.name):
        return "openpose"
    if path.suffix.lower() not in (".json", ".txt") or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = decoded(file.read(256))
    except OSError:  # Reading it will say why.
        return None
    if dataset.is_rows_name(path):
        return "yolo" if yolo.ROW.match(head) or not head.strip() else None
    if path.name.endswith(_PIFPAF):
        return None if '"frame"' in head else "openpifpaf"
    return next((kind for kind, start in _STARTS.items() if start.match(head)), None)


def grouped(paths: Iterable[Path]) -> list[list[Path]]:
    """Each path alone, but for one tool's files of a frame each that share a folder."""
    groups: dict[object, list[Path]] = {}
    for path in dict.fromkeys(paths):
        groups.setdefault((kind, path.parent) if (kind := kind_of(path)) else path, []).append(path)
    return list(groups.values())


def beside_images(folder: Path, names: Sequence[str]) -> list[Path]:
    """OpenPifPaf's and OpenPose's files in a folder of images."""
    usual = (each for name in names for each in (name + _PIFPAF, Path(name).stem + openpose.SUFFIX))
    return [path for name in usual if (path := folder / name).is_file()]


def _members(folder: Path) -> list[Path]:
    """One tool's files in a folder. A damaged file counts if it is named like the rest, so it is told of."""
    with checking(folder):
        files = sorted(file for file in files_in(folder) if file.suffix.lower() in (".json", ".txt"))
    sample = files[:: len(files) // _SAMPLE + 1]
    kinds = {kind for file in sample if file.stat().st_size and (kind := kind_of(file))}
    if len(kinds) > 1:
        raise PosepickError(
            f"{folder} holds files of {' and '.join(sorted(kinds))}. Keep one run in a folder."
        )
    named_so: dict[str, Callable[[Path], bool]] = {
        "yolo": dataset.is_rows_name,
        "openpifpaf": lambda file: file.name.endswith(_PIFPAF),
        "openpose": lambda file: file.name.endswith(openpose.SUFFIX) or kind_of(file) == "openpose",
        "mmpose": lambda file: file.suffix.lower() == ".json",
    }
    return [file for kind in kinds for file in files if named_so[kind](file)]


def files_of_run(folder: Path) -> list[Path]:
    return _members(folder) or (_members(folder / "labels") if (folder / "labels").is_dir() else [])


def holds_poses(folder: Path, *, even_with_media: bool = False) -> bool:
    """Whether a folder is to be read as poses, and not searched for videos and images."""
    if not folder.is_dir():
        return False
    if dataset.is_run(folder):
        return True
    if not even_with_media and media.find_media(folder):
        return False
    return bool(dataset.dataset_in(folder) or files_of_run(folder))


def read_folder(folder: Path, options: ReadOptions) -> PoseFile:
    if config := dataset.dataset_in(folder):
        return read_file(config, options)
    if not (files := files_of_run(folder)):
        raise PosepickError(
            f"{folder} holds no data.yaml, and no files of OpenPose, YOLO, MMPose or OpenPifPaf for single "
            "frames. Give the file of poses itself."
        )
    return read_files(files, folder, options)


def read_files(files: list[Path], path: Path, options: ReadOptions) -> PoseFile:
    """One tool's files, as the poses of `path`."""
    kind = next(filter(None, map(kind_of, files)), None)
    with checking(path):
        if kind in ("openpose", "yolo"):
            return (openpose.read_files if kind == "openpose" else yolo.read_files)(files, path, options)
        left_out, read = LeftOut(path, "image"), []
        for file in sorted(files, key=lambda file: natural_key(file.name)):
            with left_out.attempt(file):
                read.append(read_file(file, options))
        left_out.check()
        return left_out.onto(_joined(read, left_out))


def _joined(files: Sequence[PoseFile], left_out: LeftOut) -> PoseFile:
    """One file of predictions, with an image for each of `files` that is like most of them."""
    read = [(file, file.clips[0].read()) for file in files]
    # An image with no detection says nothing of the format or the skeleton.
    telling = [file for file, poses in read if len(poses)] or files[:1]
    usual = Counter((file.format, file.skeleton) for file in telling).most_common(1)[0][0]
    model = next(file for file in telling if (file.format, file.skeleton) == usual)
    kept: list[tuple[PoseFile, Poses]] = []
    for file, poses in read:
        if len(poses) and ((file.format, file.skeleton) != usual or file.clips[0].frames.tolist() != [0]):
            left_out.sound -= 1
            left_out.add(f"{file.path} is not one image's poses like the rest. Give it on its own.")
        else:
            kept.append((file, poses.with_skeleton(model.skeleton).with_frames(len(kept))))
    left_out.check()
    chunks = chunked(Poses.concatenate([poses for _, poses in kept]))
    images = tuple(_image_of(file.path) for file, _ in kept)
    clip = Clip("predictions", chunks, np.arange(len(kept)), images=images, units=model.clips[0].units)
    notes = tuple(note for file, _ in kept for note in file.notes)
    problems = tuple(problem for file, _ in kept for problem in file.problems)
    return replace(model, clips=(clip,), notes=notes, problems=problems)


def _image_of(path: Path) -> str:
    if not path.name.endswith(_PIFPAF):
        return path.stem + ANY_SUFFIX
    name = path.name.removesuffix(_PIFPAF)
    return Path(locate(name, path) or name).as_posix()
