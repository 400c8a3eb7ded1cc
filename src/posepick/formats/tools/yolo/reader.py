"""Reads a labelled set from its data.yaml, and text files of labels or predictions on their own."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.files import natural_key
from posepick.core.poses import Poses
from posepick.formats.declarations import Addressing, Files, Holds, Reader
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile, ReadOptions
from posepick.formats.probe import Probe, files_in
from posepick.formats.reading.clips import series
from posepick.formats.reading.detections import numbered_skeleton, skeleton_for
from posepick.formats.reading.left_out import LeftOut, readable
from posepick.formats.tools.yolo import dataset as sets
from posepick.formats.tools.yolo.holding import as_held, boxed
from posepick.formats.tools.yolo.rows import Row, RowFormat, holds_two_runs, rows_of, shape_of

FRAME = re.compile(r"(.*[^_])_([1-9][0-9]{0,8})\.(?i:txt)")
"""A video's nth frame looked at, counted from 1."""
ROW = re.compile(r"\s*[0-9]+(\.0*)?([ \t]+[-+0-9.eE]+){4}")
_SAMPLE_FILES = 200


def recognises(probe: Probe) -> bool:
    if not sets.is_rows_name(probe.path):
        return sets.is_dataset(probe.path)
    return bool(ROW.match(probe.text) or (not probe.text.strip() and sets.governing(probe.path)))


def read(probe: Probe) -> PoseFile:
    if sets.is_rows_name(probe.path):
        return read_files([probe.path], probe.path, probe.options)
    dataset = sets.open_dataset(probe.path)
    beside = probe.path.parent / "labels"
    unlisted = files_in(beside) if not dataset.entries() and beside.is_dir() else []
    if files := list(filter(sets.is_rows_name, unlisted)):
        return read_files(files, probe.path, probe.options)
    splits, missing = dataset.label_files()
    if not splits:
        where = f", such as {sets.swapped(missing[0], 'images', 'labels')}" if missing else ""
        raise PosepickError(f"It describes a YOLO set, but no label file is in its folders{where}.")
    files = sorted(splits, key=lambda file: natural_key(str(file)))
    left_out = LeftOut(probe.path, "picture")
    clip = _stills(files, dataset.rows(labels=True), left_out)
    clip = replace(clip.as_images(), tags={i: {"split": splits[files[f]]} for i, f in enumerate(clip.frames)})
    notes = list(dataset.notes)
    notes += [f"{probe.path} names {entry}, whose labels were not found." for entry in missing]
    if "posepick" not in dataset.spec and (bare := dataset.count_pictures() - len(files)) > 0:
        notes.append(f"{probe.path}: the pictures with no label file ({bare:,}) count as not labelled.")
    notes += _repeats(probe.path, _sample(files))
    file = PoseFile(probe.path, "yolo", dataset.skeleton, (clip,), named=dataset.named, notes=tuple(notes))
    return left_out.onto(file)


def _sample(files: Sequence[Path]) -> list[list[Row]]:
    """The lines of some of the files that have any."""
    some = files[:: len(files) // _SAMPLE_FILES + 1]
    sample = list(filter(None, readable(some, rows_of)))
    return sample or list(islice(filter(None, readable(files, rows_of)), 1))


def _repeats(path: Path, sample: list[list[Row]]) -> list[str]:
    repeated = any(len(set(rows)) < len(rows) for rows in sample)
    return [f"{path} repeats lines, as when YOLO is run twice into one folder. Each counts once."] * repeated


def _usual(sample: list[list[Row]]) -> list[Row]:
    """The lines of the most common length. Others may be cut off."""
    rows = [row for each in sample for row in each]
    usual = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    return [row for row in rows if len(row) == usual]


def read_files(files: Sequence[Path], path: Path, options: ReadOptions) -> PoseFile:
    """The text files of one folder: labels if a set lists them or they have flags, or else predictions."""
    files = sorted(files, key=lambda file: natural_key(file.name))
    sampled, left_out = _sample(files), LeftOut(path, "frame")
    sample = _usual(sampled)
    if dataset := sets.governing(files[0]):
        run = dataset.rows(labels=dataset.lists(files[0]))
        if run.shape.has_flags([row for row in sample if len(row) == run.shape.width]):
            run = dataset.rows(labels=True)
    else:
        shape = shape_of(sample, len(options.keypoints) if options.keypoints else None)
        plain = all(len(row) == shape.width for row in sample) and not options.predictions
        in_a_set = plain and shape.dims == 2 and _pictures(files[0].parent).get(files[0].stem)
        guess = skeleton_for if shape.count == 17 else numbered_skeleton
        run = RowFormat(shape, guess(shape.count), (), labels=shape.has_flags(sample) or bool(in_a_set))
    named, ours = bool(dataset and dataset.named), bool(dataset and "posepick" in dataset.spec)
    doubled = 0 if run.labels or ours else sum(holds_two_runs(rows, run.shape) for rows in sampled)
    if 2 * doubled > len(sampled) > 2:
        raise PosepickError(
            "Most of its files have two lines for one subject, as when two models are run into one folder. "
            "Run YOLO again into a new folder."
        )
    videos: dict[str, dict[int, Path]] = {}
    stills, stride = [], options.stride or 1
    home = files[0].absolute().parent
    pictured = _pictures(home) | (_pictures(home.parent) if sets.is_run(home.parent) else {})
    for file in files:
        if not run.labels and file.stem not in pictured and (numbered := FRAME.fullmatch(file.name)):
            videos.setdefault(numbered[1], {})[int(numbered[2]) * stride - 1] = file
        else:
            stills.append(file)
    clips = [_video(stem, shown, stride, run, left_out) for stem, shown in videos.items()]
    clips += [_stills(stills, run, left_out, sized=not videos).as_images()] if stills else []
    notes = (*(dataset.notes if dataset else ()), *_repeats(path, sampled))
    return left_out.onto(PoseFile(path, "yolo", run.skeleton, tuple(clips), named, notes, ours=ours))


def _pictures(labels: Path) -> dict[str, Path]:
    """The pictures that a folder's text files may be of, by stem."""
    folders = (labels.absolute(), sets.swapped(labels.absolute(), "labels", "images"))
    return {f.stem: f for folder in folders if folder.is_dir() for f in files_in(folder) if media.is_image(f)}


def _video(stem: str, shown: dict[int, Path], stride: int, run: RowFormat, left_out: LeftOut) -> Clip:
    frames, chunks = series(shown.items, run.poses, lambda each: each[1], left_out)
    stills = {frame: shown[frame].stem + ANY_SUFFIX for frame in frames.tolist()}
    video = stem + ANY_SUFFIX
    return Clip("predictions", chunks, frames, video, units="fractions", step=stride, stills=stills)


def _stills(files: list[Path], run: RowFormat, left_out: LeftOut, sized: bool = True) -> Clip:
    """Its frames index `files`. With `sized`, it is in pixels if every picture is at hand."""
    pictures = cache(_pictures)
    found = {i: picture for i, file in enumerate(files) if (picture := pictures(file.parent).get(file.stem))}
    sized = sized and len(found) == len(files)
    sizes: dict[int, tuple[int, int]] = {}

    def convert(batch: Sequence[tuple[int, Path]]) -> Poses:
        sizes.update({row: media.image_size(found[row]) for row, _ in batch if sized and row not in sizes})
        return run.poses(batch)

    rows, chunks = series(lambda: enumerate(files), convert, lambda each: each[1], left_out)
    names = {r: found[r].as_posix() if r in found else files[r].stem + ANY_SUFFIX for r in rows.tolist()}
    clip = Clip("predictions", chunks, rows, units="fractions", stills=names)
    if run.labels:
        clip = replace(clip, kind="labels", complete=np.ones(len(rows), bool))
    return clip.in_pixels(sizes.__getitem__) if sized else clip


_HOLDS = Holds(crowds=False, completeness="always", corner_origin=True, clipped=as_held, boxed=boxed)
_FILES = Files(parts="labels/*/*.txt")
READER = Reader(recognises, read, holds=_HOLDS, rows=Addressing("strided"), files=_FILES)
