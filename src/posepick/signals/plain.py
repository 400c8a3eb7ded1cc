"""The plain measures that published methods rank frames by."""

from collections.abc import Iterator

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.signals.continuity import identified
from posepick.signals.recording import Recording
from posepick.signals.scene import Scene, known
from posepick.signals.scores import Cause, Scores


def largest_step(recording: Recording) -> Iterator[Scores]:
    """The pixels that any point has moved since the frame before, which DeepLabCut's rule `jump` tests."""
    for block in recording.blocks(identified(recording)):
        scene = Scene(block, block.poses.track)
        steps = known(scene.step)
        k, n = scene.blame((steps > 0) & (steps == steps.max(axis=0)), steps)
        scene.note(scene.at[n], Cause.LEAPS, steps[k, n], k, steps[k, n])
        largest = np.zeros(len(block.frames))
        np.maximum.at(largest, scene.at[n], steps[k, n])
        yield scene.scores(largest)


def least_confidence(recording: Recording) -> Iterator[Scores]:
    """1 less the mean confidence of a frame's points. A frame with no confidence at all scores 0."""
    for block in recording.blocks():
        scene = Scene(block, np.arange(len(block.poses)))
        given = block.poses.confidence[scene.rows].T
        sure = nan_mean(given, 0)
        sure = np.where(np.isnan(sure), block.poses.score[scene.rows], sure)
        lowest = np.where(scene.placed, given, np.nan)
        k, n = scene.blame(lowest == np.fmin.reduce(lowest, axis=0), -lowest)
        scene.note(scene.at[n], Cause.UNSURE, -lowest[k, n], k, lowest[k, n])
        stated = np.maximum(scene.per_frame(~np.isnan(sure)), 1)
        yield scene.scores(scene.per_frame(np.nan_to_num(1 - sure)) / stated)
