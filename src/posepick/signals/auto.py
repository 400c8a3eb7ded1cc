"""`auto`, and each of its parts as a signal of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from posepick.signals import motion, presence, single_pose
from posepick.signals.norms import Norms
from posepick.signals.recording import Block, Recording
from posepick.signals.scene import Scene
from posepick.signals.scores import Scores
from posepick.tracking.poseflow import Tracker

Part = Callable[[Scene, Norms], np.ndarray]
"""Notes its findings in the scene, and gives each frame's expected error, summed over its subjects."""


def combine(parts: tuple[Part, ...], recording: Recording) -> Iterator[Scores]:
    """The parts' expected errors, added up and averaged over each frame's subjects."""
    norms = Norms(recording)
    for block in recording.blocks():
        scene = Scene(block, _tracks(block, recording))
        terms = np.array([part(scene, norms) for part in parts]) / np.maximum(scene.subjects, 1)
        yield scene.scores(terms.sum(axis=0), terms.T)


def _tracks(block: Block, recording: Recording) -> np.ndarray:
    """Subjects are followed by their geometry, so that a wrong identity is never read as a jump."""
    poses = block.poses
    if not recording.ordered:
        return np.arange(len(poses))
    if recording.most <= 1:
        return np.zeros(len(poses), int)
    return Tracker().identify(replace(poses, frame=block.ticks[np.searchsorted(block.frames, poses.frame)]))


jump = partial(combine, (motion.jump,))
jitter = partial(combine, (motion.jitter,))
swap = partial(combine, (motion.swap,))
shape = partial(combine, (single_pose.shape,))
confidence = partial(combine, (single_pose.confidence,))
missing = partial(combine, (presence.missing,))
auto = partial(
    combine,
    (motion.jump, motion.jitter, motion.swap, single_pose.shape, single_pose.confidence, presence.missing),
)
