"""Projects with generated labels and predictions of a known error, made without a model or a picker."""

import numpy as np

from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.project import Queued
from support.videos import numbered_video

SKELETON = Skeleton.from_names(["nose", "left_ear", "right_ear", "left_hip", "right_hip", "tail"])
SHAPE = np.array([[0, 0], [20, -15], [20, 15], [70, -20], [70, 20], [100, 0]], float)
"""100 pixels long, so a pixel is an error of 0.01."""


def poses(frames, off=0.0):
    """The true pose in each frame, moved down by `off` pixels: one number, or one a frame."""
    frames = np.atleast_1d(frames)
    shift = np.stack([frames % 7, frames % 5 + np.broadcast_to(off, len(frames))], axis=-1)
    return Poses.of(SKELETON, frames, SHAPE + shift[:, None] + 30, confidence=0.9)


def add_source(project, name="a", frames=120):
    if project.skeleton is None:
        project.set_skeleton(SKELETON)
    video = numbered_video(
        project.home.parent / f"{name}.mp4", frames, first=200 * len(project.sources.all())
    )
    return project.sources.add(video)


def queue(project, source, numbers, audit=True):
    for number in numbers:
        project.frames.keep_image(source, number, np.full((96, 160, 3), number, np.uint8))
    return project.frames.queue(Queued(source, number, "test", audit=audit) for number in numbers)


def save(project, frame, label=None, complete=True, cost=None):
    label = poses(frame.frame) if label is None else label
    base = project.frames.get(frame.id).label
    project.frames.save_label(frame, label, complete=complete, origin="test", base=base, cost=cost)


def label(project, source, numbers, audit=True):
    frames = queue(project, source, numbers, audit)
    with project.transaction():
        for frame in frames:
            save(project, frame)
    return frames


def import_run(project, source, predicted, looked_at=None, maker="theirs"):
    seen = np.arange(source.frames) if looked_at is None else np.asarray(looked_at)
    run = project.runs.add_imported(
        source, maker, f"{maker}-{source.name}", predicted.skeleton, lambda into: into.append(predicted, seen)
    )
    project.runs.use(run)
    return run


def add_model(project, labels, off):
    """A trained model's record, with predictions for every audit frame that are `off` pixels wrong."""
    run = project.runs.add_model(SKELETON, labels, project.frames.training_stamp(), lambda _: None)
    if off is not None:
        project.runs.save_predictions(run, ((f, poses(f.frame, off)) for f in project.frames.audit()))
    return run
