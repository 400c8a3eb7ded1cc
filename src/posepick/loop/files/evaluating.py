"""`evaluate`: join predictions to labels, and measure."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from posepick import formats, media
from posepick.core import metrics
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.poses import Poses
from posepick.core.presets import Keypoints
from posepick.formats.discovery.beside import video_near
from posepick.formats.model import Clip, PoseFile
from posepick.formats.registry import declared
from posepick.loop.files.loading import open_poses
from posepick.loop.files.truth import Truth
from posepick.loop.importing.incoming import read_options
from posepick.loop.importing.rotation import upright
from posepick.loop.importing.skeletons import names_for
from posepick.loop.importing.strides import check_reach, check_stride, explains, is_strided, tell_of_stride
from posepick.loop.outcome import Outcome, PathLike, counted


@dataclass(kw_only=True)
class Evaluated(Outcome):
    measures: metrics.Evaluation


def _named_alike(labels: PoseFile, predictions: PoseFile, told: Outcome) -> tuple[PoseFile, PoseFile]:
    """The two files, with unnamed keypoints under the other file's names."""
    defined = _by_id(predictions) and len(predictions.skeleton) == len(labels.skeleton)
    if not predictions.named and (defined or not predictions.has_instances()):
        return labels, predictions.renamed(labels.skeleton)
    if predictions.named:
        theirs = names_for(labels, predictions.skeleton, str(predictions.path), told)
        return labels.renamed(theirs), predictions
    return labels, predictions.renamed(names_for(predictions, labels.skeleton, str(labels.path), told))


def _by_id(file: PoseFile) -> bool:
    return declared(file.format).rows.numbering == "image ids"


def evaluate(
    truth: PathLike | Poses,
    poses: PathLike | Poses,
    *,
    partial: bool = False,
    keypoints: Keypoints | None = None,
    stride: int | None = None,
) -> Evaluated:
    """Measure `poses` against `truth`. With `partial`, some subjects in view may have no label.

    `keypoints` names the keypoints of a file that does not, and `stride` is YOLO's `vid_stride`.
    `Poses` are taken for the frames of one video.
    """
    told, options = Outcome(), read_options(keypoints, stride)
    labels, predictions = open_poses(truth, options), open_poses(poses, replace(options, predictions=True))
    for file in (labels, predictions):
        told.notes += [note for note in file.notes if note not in file.problems]
        told.problems += file.problems
    if any(clip.units == "fractions" for clip in labels.clips):
        raise PosepickError(
            f"{labels.path} is in fractions of its pictures' sizes, and they were not all found. "
            "Put them in the set's `images` folders."
        )
    if isinstance(truth, Poses) and _by_id(predictions):
        raise PosepickError(f"{predictions.path} gives images' ids, which Poses lack. Give the labels' file.")
    labels, predictions = _named_alike(labels, predictions, told)
    known = Truth(labels, partial)
    predictions = predictions.settled(known.has_images)
    if not known.poses.placed.any():
        raise PosepickError(f"{labels.path} has no labelled point to measure against.")
    parts, scope, seen = [Poses.empty(predictions.skeleton)], set[int](), set[int]()
    passed_over, cameras = set[int](), dict[int, Camera]()
    for clip in predictions.preferring("predictions"):
        if clip.images is not None or (_by_id(predictions) and known.by_id):
            index = known.of_images(clip)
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
                told.notes.append(
                    f"{predictions.path} does not name {video}, the only labelled video, but is taken for it."
                )
        seen.update(index[n] for n in clip.frames.tolist() if n in index)
        parts += _at_labels(clip, index, known)
        cameras |= {at: lens for n, at in index.items() if isinstance(lens := clip.tag(n, "camera"), Camera)}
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
    found, frames = Poses.concatenate(parts), sorted(scope)
    cameras |= known.cameras() if known.poses.dims == found.dims == 3 else {}
    camera = cameras if cameras.keys() >= scope.intersection(found.frame.tolist()) else None
    measures = metrics.evaluate(known.poses, found, frames=frames, complete=known.complete, camera=camera)
    if measures.error_3d is not None and camera is None and not isinstance(truth, Poses):
        measures = replace(measures, error_3d=None)  # It would mix pixels with millimetres.
        told.note("The 3D error needs the depth camera. Put a camera.json beside the labelled images.")
    if passed_over := passed_over - scope:
        told.note(f"Left out {counted(len(passed_over), 'labelled frame')} that the stride skips.")
    if other := len(known.frames) - len(scope) - len(passed_over):
        told.note(f"Left out {counted(other, 'labelled frame')} of other videos.")
    if absent := len(scope - seen):
        told.note(
            f"{predictions.path} has nothing for {counted(absent, 'labelled frame')}: they count as missed."
        )
    return Evaluated(measures=measures, notes=told.notes, problems=told.problems)


def _as_labelled(
    file: PoseFile, clip: Clip, index: dict[int, int], known: Truth, stride: int | None, told: Outcome
) -> Clip:
    """A video's predictions, counted and turned as its labels are."""
    labels, _ = known.rows[next(iter(index.values()))]
    named = formats.locate(labels.video, known.path) if labels.video and labels.images is None else None
    labelled = named if named and media.is_video(named) else None
    length, stated = labels.length, {labels.length or 0}
    needs_stride = stride is None and is_strided(file)
    path = labelled or (video_near(file, clip) if needs_stride else None)
    if video := _opened(path):
        with video:
            length, stated = len(video), video.stated_lengths()
            clip = upright(file, clip, video, told) if labelled else clip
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


def _at_labels(clip: Clip, index: dict[int, int], known: Truth) -> Iterator[Poses]:
    """The clip's poses in labelled frames, in pixels and under those frames' numbers."""
    kept = clip.mapped(lambda poses: poses.in_frames(list(index)))
    for poses in kept.in_pixels(lambda frame: known.size_of(index[frame])).chunks():
        yield poses.with_frames([index[frame] for frame in poses.frame.tolist()])
