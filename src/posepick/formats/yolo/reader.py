"""Reads a labelled set from its data.yaml, and text files of labels or predictions on their own."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.formats.model import ANY_SUFFIX, Clip, Hints, PoseFile
from posepick.formats.probe import Probe, files_in
from posepick.formats.records import numbered_skeleton, skeleton_for
from posepick.formats.yolo import dataset as sets
from posepick.formats.yolo.rows import Shape, poses_of, rows_of, shape_of

FRAME = re.compile(r"(.*[^_])_([1-9][0-9]{0,8})\.txt")
"""A video's nth frame looked at, counted from 1."""
ROW = re.compile(rb"(\xef\xbb\xbf)?\s*[0-9]+(\.0*)?([ \t]+[-+0-9.eE]+){4}")
_CHUNK_FILES = 5_000
_SAMPLE_FILES = 200


def recognises(probe: Probe) -> bool:
    if not sets.is_rows_name(probe.path):
        return sets.is_dataset(probe.path)
    return bool(ROW.match(probe.head) or (not probe.head.strip() and sets.governing(probe.path)))


def read(probe: Probe) -> PoseFile:
    if sets.is_rows_name(probe.path):
        return read_files([probe.path], probe.path, probe.hints)
    dataset = sets.open_dataset(probe.path)
    beside = probe.path.parent / "labels"
    if (
        not dataset.entries()
        and beside.is_dir()
        and (files := [*filter(sets.is_rows_name, files_in(beside))])
    ):
        return read_files(files, probe.path, probe.hints)
    splits, missing = dataset.label_files()
    if not splits:
        where = f", such as {sets.swapped(missing[0], 'images', 'labels')}" if missing else ""
        raise PosepickError(f"It describes a YOLO set, but no label file is in its folders{where}.")
    files = sorted(splits, key=lambda file: natural_key(str(file)))
    clip = _Run.of(dataset, labels=True).images(files)
    clip = replace(clip, tags={i: {"split": splits[file]} for i, file in enumerate(files)})
    notes = tuple(f"{probe.path} names {entry}, whose labels were not found." for entry in missing)
    return PoseFile(probe.path, "yolo", dataset.skeleton, (clip,), named=dataset.named, notes=notes)


def read_files(files: Sequence[Path], path: Path, hints: Hints) -> PoseFile:
    """The text files of one folder: labels if a set lists them or they have flags, or else predictions."""
    files = sorted(files, key=lambda file: natural_key(file.name))
    sample = [row for file in files[:: len(files) // _SAMPLE_FILES + 1] for row in rows_of(file)]
    sample = sample or next(filter(None, map(rows_of, files)), [])
    if dataset := sets.governing(files[0]):
        run, named = _Run.of(dataset, labels=dataset.lists(files[0])), dataset.named
        if run.shape.has_flags([row for row in sample if len(row) == run.shape.width]):
            run = replace(run, labels=True)
    else:
        shape = shape_of(sample, len(hints.keypoints) if hints.keypoints else None)
        plain = all(len(row) == shape.width for row in sample) and not hints.predictions
        in_a_set = plain and shape.dims == 2 and _pictures(files[0].parent).get(files[0].stem)
        guess = skeleton_for if shape.count == 17 else numbered_skeleton
        run, named = _Run(shape, guess(shape.count), (), shape.has_flags(sample) or bool(in_a_set)), False
    videos: dict[str, dict[int, Path]] = {}
    stills = []
    home = files[0].absolute().parent
    pictured = _pictures(home) | (_pictures(home.parent) if sets.is_run(home.parent) else {})
    for file in files:
        if not run.labels and file.stem not in pictured and (numbered := FRAME.fullmatch(file.name)):
            videos.setdefault(numbered[1], {})[int(numbered[2]) * (hints.stride or 1) - 1] = file
        else:
            stills.append(file)
    clips = [run.video(stem, shown, hints.stride or 1) for stem, shown in videos.items()]
    clips += [run.images(stills, sized=not videos)] if stills else []
    ours = dataset is not None and "posepick" in dataset.spec
    return PoseFile(path, "yolo", run.skeleton, tuple(clips), named, ours=ours)


def _pictures(labels: Path) -> dict[str, Path]:
    """The pictures that a folder's text files may be of, by stem."""
    from posepick.media import is_image

    folders = (labels.absolute(), sets.swapped(labels.absolute(), "labels", "images"))
    return {f.stem: f for folder in folders if folder.is_dir() for f in files_in(folder) if is_image(f)}


@dataclass(frozen=True)
class _Run:
    shape: Shape
    skeleton: Skeleton
    classes: tuple[str, ...]
    labels: bool

    @classmethod
    def of(cls, dataset: sets.Dataset, labels: bool) -> "_Run":
        return cls(Shape(len(dataset.skeleton), dataset.dims), dataset.skeleton, dataset.classes, labels)

    def _chunks(self, files: list[tuple[int, Path]]) -> Callable[[], Iterator[Poses]]:
        return lambda: (
            poses_of(
                files[start : start + _CHUNK_FILES], self.shape, self.skeleton, self.classes, self.labels
            )
            for start in range(0, len(files), _CHUNK_FILES)
        )

    def video(self, stem: str, shown: dict[int, Path], stride: int) -> Clip:
        return Clip(
            "predictions",
            self._chunks(list(shown.items())),
            np.array(list(shown), np.int64),
            video=stem + ANY_SUFFIX,
            units="fractions",
            step=stride,
            stills={frame: file.stem + ANY_SUFFIX for frame, file in shown.items()},
        )

    def images(self, files: list[Path], sized: bool = True) -> Clip:
        """With `sized`, in pixels if every picture is at hand."""
        from posepick.media import image_size

        pictures = cache(_pictures)
        found = [pictures(file.parent).get(file.stem) for file in files]
        clip = Clip(
            "labels" if self.labels else "predictions",
            self._chunks(list(enumerate(files))),
            np.arange(len(files)),
            images=tuple(
                picture.as_posix() if picture else file.stem + ANY_SUFFIX
                for picture, file in zip(found, files, strict=True)
            ),
            complete=np.ones(len(files), bool) if self.labels else None,
            units="fractions",
        )
        here = list(filter(None, found))
        return (
            clip.in_pixels(lambda row: image_size(here[row])) if sized and len(here) == len(files) else clip
        )
