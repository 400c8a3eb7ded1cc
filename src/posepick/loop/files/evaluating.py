"""`evaluate`: join a file of predictions to a file of labels, and measure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import cast

import numpy as np

from posepick import formats, media
from posepick.core import metrics
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.core.presets import Keypoints
from posepick.formats.model import ANY_SUFFIX, Clip, PoseFile, ReadOptions
from posepick.formats.writing.outgoing import FLAT
from posepick.loop.importing.prediction_checks import check_reach, check_stride, explains, tell_of_stride
from posepick.loop.importing.read_options import need_pictures, read_options, video_near
from posepick.loop.importing.rotation import upright
from posepick.loop.importing.skeletons import names_for
from posepick.loop.matching.match_images import extracted_number
from posepick.loop.outcome import Outcome, PathLike, counted


@dataclass(kw_only=True)
class Evaluated(Outcome):
    measures: metrics.Evaluation


class _Truth:
    """The labelled frames of a file, numbered from 0 and findable by every name that they go by."""

    def __init__(self, file: PoseFile, partial: bool) -> None:
        self.by_id: dict[object, int] = {}
        self.by_image: dict[str, list[tuple[PurePosixPath, int]]] = {}
        self.by_video: dict[str, dict[int, int]] = {}
        self.frames: list[int] = []
        self.complete: list[int] = []
        self.cameras: set[Camera | None] = set()
        self.path = file.path
        self._rows: list[tuple[Clip, int]] = []
        self._video_sizes: dict[Path, tuple[int, int]] = {}
        parts = []
        for clip in _clips(file, "labels"):
            first = len(self.frames)
            for i, frame in enumerate(clip.frames.tolist()):
                self.frames.append(first + i)
                if not partial and (clip.complete is None or clip.complete[i]):
                    self.complete.append(first + i)
                self._name(clip, frame, first + i)
                self._rows.append((clip, frame))
            poses = clip.read()
            parts.append(poses.with_frames(first + np.searchsorted(clip.frames, poses.frame)))
        self.poses = Poses.concatenate(parts or [Poses.empty(file.skeleton)])

    def _name(self, clip: Clip, frame: int, index: int) -> None:
        tags = clip.tags.get(frame, {})
        self.cameras.add(camera if isinstance(camera := tags.get("camera"), Camera) else None)
        if "id" in tags:
            self.by_id[tags["id"]] = index
        name = clip.images[frame] if clip.images else (clip.stills or {}).get(frame)
        if name:
            path = _unflattened(name)
            for key in {path.name, path.stem + ANY_SUFFIX}:
                self.by_image.setdefault(key, []).append((path, index))
        if clip.images is None:
            self.by_video.setdefault(clip.video or "", {})[frame] = index
            return
        if (number := extracted_number(path)) is not None:
            self.by_video.setdefault(f"{path.parent}.video", {})[number] = index

    def size_of(self, index: int) -> tuple[int, int]:
        """The width and height of a labelled frame, as the file states them or its picture has them."""
        clip, frame = self._rows[index]
        if size := clip.size or clip.tags.get(frame, {}).get("size"):
            return cast(tuple[int, int], size)
        named = clip.images[frame] if clip.images else clip.video or ""
        if (path := formats.locate(named, self.path)) is None:
            raise PosepickError(
                f"The predictions are in fractions of a picture's size, which {self.path} does not give. "
                f"Put {named or 'the video, named in the file,'} beside it."
            )
        if clip.images:
            return media.image_size(path)
        if path not in self._video_sizes:
            with media.open_media(path) as video:
                self._video_sizes[path] = video.size
        return self._video_sizes[path]

    def video_of(self, index: int) -> Path | None:
        """The video that a labelled frame is in, where the file names one that is at hand."""
        clip, _ = self._rows[index]
        path = formats.locate(clip.video, self.path) if clip.video and clip.images is None else None
        return path if path and media.is_video(path) else None

    def length_of(self, index: int) -> int | None:
        return self._rows[index][0].length

    def has_images(self, clip: Clip) -> bool:
        """Whether rows that may be images or a video's frames are the labelled images."""
        names = (PurePosixPath(name).name for name in (clip.stills or {}).values())
        return any(name in self.by_image for name in names)

    def of_image(self, name: str) -> int | None:
        path = _unflattened(name)
        same = [
            index
            for ours, index in self.by_image.get(path.name, [])
            if all(a == b for a, b in zip(ours.parent.parts[-1:], path.parent.parts[-1:], strict=False))
        ] or [index for _, index in self.by_image.get(path.name, []) if extracted_number(path) is None]
        if len(same) == 1:
            return same[0]
        videos = [
            frames for video, frames in self.by_video.items() if PurePosixPath(video).stem == path.parent.name
        ]
        number = extracted_number(path)
        return videos[0].get(number) if len(videos) == 1 and number is not None else None

    def of_video(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if len(self.by_video) == 1 and len({each.video for each in file.clips}) == 1:
            return next(iter(self.by_video.values()))
        return self.named_by(file, clip)

    def named_by(self, file: PoseFile, clip: Clip) -> dict[int, int]:
        if clip.video in self.by_video:
            return self.by_video[clip.video]
        videos = {Path(video): frames for video, frames in self.by_video.items()}
        named = [v for v in videos if v.stem == PurePosixPath(clip.video or "").stem]
        named = named or formats.video_named_by(file.path, list(videos))
        return videos[named[0]] if len(named) == 1 else {}


def _unflattened(name: str) -> PurePosixPath:
    """A picture's path, with `cam__000012.png` of a YOLO export as `cam/000012.png`."""
    path = PurePosixPath(name)
    flat = re.fullmatch(rf"(.+){FLAT}([0-9]+\.[^.]+)", path.name)
    return PurePosixPath(*flat.groups()) if flat else path


def _read_both(
    truth: PathLike, poses: PathLike, options: ReadOptions, told: Outcome
) -> tuple[PoseFile, PoseFile]:
    """The two files, with unnamed keypoints under the other file's names."""
    labels = formats.read(Path(truth), options=options)
    predictions = formats.read(Path(poses), options=replace(options, predictions=True))
    for file in (labels, predictions):
        need_pictures(file)
        told.notes += [note for note in file.notes if note not in file.problems]
        told.problems += file.problems
    if any(clip.units == "fractions" for clip in labels.clips):
        raise PosepickError(
            f"{labels.path} is in fractions of its pictures' sizes, and they were not all found. "
            "Put them in the set's `images` folders."
        )
    # COCO's results are by definition in the order of the annotations that they are measured against.
    defined = predictions.format == "coco-results" and len(predictions.skeleton) == len(labels.skeleton)
    if not predictions.named and (defined or not predictions.has_instances()):
        return labels, predictions.renamed(labels.skeleton)
    if predictions.named:
        return labels.renamed(
            names_for(labels, predictions.skeleton, str(predictions.path), told)
        ), predictions
    return labels, predictions.renamed(names_for(predictions, labels.skeleton, str(labels.path), told))


def evaluate(
    truth: PathLike,
    poses: PathLike,
    *,
    partial: bool = False,
    keypoints: Keypoints | None = None,
    stride: int | None = None,
) -> Evaluated:
    """Measure `poses` against `truth`. With `partial`, some subjects in view may have no label.

    `keypoints` names the keypoints of a file that does not, and `stride` is YOLO's `vid_stride`.
    """
    told = Outcome()
    labels, predictions = _read_both(truth, poses, read_options(keypoints, stride), told)
    known = _Truth(labels, partial)
    predictions = predictions.settled(known.has_images)
    if not known.poses.placed.any():
        raise PosepickError(f"{labels.path} has no labelled point to measure against.")
    parts, scope, seen = [Poses.empty(predictions.skeleton)], set[int](), set[int]()
    notes, passed_over = told.notes, set[int]()
    for clip in _clips(predictions, "predictions"):
        frames = clip.frames.tolist()
        if clip.images is not None:
            index = {n: at for n in frames if (at := known.of_image(clip.images[n])) is not None}
            scope.update(known.frames if index else ())
        elif predictions.format == "coco-results" and known.by_id:
            ids = {n: clip.tags.get(n, {}).get("id", n) for n in frames}
            index = {n: known.by_id[image] for n, image in ids.items() if image in known.by_id}
            scope.update(known.frames if index else ())
        else:
            index = known.of_video(predictions, clip)
            if index:
                clip = _as_labelled(predictions, clip, index, known, stride, told)
            if clip.step > 1:
                passed_over.update(at for n, at in index.items() if (n + 1) % clip.step)
            scope.update(at for at in index.values() if at not in passed_over)
            if len(known.by_video) == 1 and index and not known.named_by(predictions, clip):
                video = PurePosixPath(next(iter(known.by_video))).stem
                notes.append(
                    f"{predictions.path} does not name {video}, the only labelled video, but is taken for it."
                )
        seen.update(index[n] for n in frames if n in index)
        parts += _at_labels(clip, index, known)
    if not any(len(clip.frames) for clip in predictions.clips):
        scope.update(known.frames)
    if passed_over and not scope:
        raise PosepickError(
            f"With a stride of {stride}, {predictions.path} covers none of the frames of {labels.path}. "
            "Predict every frame."
        )
    if not scope:
        raise PosepickError(
            f"No frame of {predictions.path} could be matched to one of {labels.path}. They are joined by "
            "image name, COCO image id, or video name and frame number: name the file after its video."
        )
    measures = metrics.evaluate(
        known.poses,
        Poses.concatenate(parts),
        frames=sorted(scope),
        complete=known.complete,
        camera=next(iter(known.cameras)) if len(known.cameras) == 1 else None,
    )
    outcome = Evaluated(measures=measures, notes=notes, problems=told.problems)
    if passed_over := passed_over - scope:
        outcome.notes.append(f"Left out {counted(len(passed_over), 'labelled frame')} that the stride skips.")
    if other := len(known.frames) - len(scope) - len(passed_over):
        outcome.notes.append(f"Left out {counted(other, 'labelled frame')} of other videos.")
    if absent := len(scope - seen):
        outcome.notes.append(
            f"{predictions.path} has nothing for {counted(absent, 'labelled frame')}: they count as missed."
        )
    return outcome


def _as_labelled(
    file: PoseFile, clip: Clip, index: dict[int, int], known: _Truth, stride: int | None, told: Outcome
) -> Clip:
    """A video's predictions, counted and turned as its labels are."""
    some = next(iter(index.values()))
    labelled = known.video_of(some)
    length = known.length_of(some)
    stated = {length or 0}
    needs_stride = stride is None and file.format == "yolo"
    path = labelled or (video_near(file, clip) if needs_stride else None)
    if video := _opened(path):
        with video:
            length, stated = len(video), video.stated_lengths()
            clip, note = upright(file, clip, video) if labelled else (clip, None)
        told.notes += [note] if note else []
    if length and clip.length and not explains(stated, clip.length):
        told.problem(
            f"{file.path} is for {counted(clip.length, 'frame')}, and the labelled video has {length:,}, so "
            "these figures may compare different frames. Predict the video that was labelled."
        )
    if length:
        check_reach(file, clip, length)
    if needs_stride:
        command = f"posepick evaluate --truth {known.path} --poses {file.path} --stride N"
        check_stride(file, clip, path or "its video", length or max(index) + 1, command)
        if length is None:
            tell_of_stride(file, told)
    return clip


def _opened(path: Path | None) -> media.Media | None:
    """Measuring needs no video, so one that cannot be read is as good as none."""
    try:
        return media.open_media(path) if path else None
    except PosepickError:
        return None


def _at_labels(clip: Clip, index: dict[int, int], known: _Truth) -> Iterator[Poses]:
    """The clip's poses in labelled frames, in pixels and under those frames' numbers."""
    kept = clip.mapped(lambda poses: poses.in_frames(list(index)))
    for poses in kept.in_pixels(lambda frame: known.size_of(index[frame])).chunks():
        yield poses.with_frames([index[frame] for frame in poses.frame.tolist()])


def _clips(file: PoseFile, kind: str) -> list[Clip]:
    return [clip for clip in file.clips if clip.kind == kind] or list(file.clips)
