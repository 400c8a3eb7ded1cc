"""Predictions as each track's arrays over every frame, for the formats that are kept in HDF5."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posepick.core.skeleton import Skeleton
from posepick.formats.model import ExportedPredictions
from posepick.formats.writing.every_frame import block_frames, every_frame
from posepick.formats.writing.outgoing import Losses
from posepick.formats.writing.places import Census, Places


class Stretch(NamedTuple):
    """One place's values for some frames. Those of a frame in which it is empty are NaN."""

    place: int
    frames: slice
    points: np.ndarray  # (frames, keypoints, 2)
    confidence: np.ndarray  # (frames, keypoints)
    score: np.ndarray  # (frames,)
    present: np.ndarray  # (frames,) bool


def places_for(predicted: ExportedPredictions) -> Places:
    census = Census()
    for poses in predicted.chunks():
        census.add(poses, poses.placed.any(axis=1) & ~poses.crowd)
    return census.lasting_places()


def stretches(
    predicted: ExportedPredictions, skeleton: Skeleton, places: Places, losses: Losses
) -> Iterator[Stretch]:
    """A block of frames in which a place stays empty is left out."""
    for frames, poses in every_frame(predicted, block_frames(len(skeleton))):
        poses = losses.flatten(poses.with_skeleton(skeleton))
        assigned = places.assign(poses, losses)
        columns = poses.points, np.where(poses.placed, poses.confidence, np.nan), poses.score
        for place in np.unique(assigned).tolist():
            own = np.flatnonzero(assigned == place)
            present = np.zeros(len(frames), bool)
            present[poses.frame[own] - frames.start] = True
            points, sure, score = (_spread(column[own], present) for column in columns)
            yield Stretch(place, slice(frames.start, frames.stop), points, sure, score, present)


def _spread(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    spread = np.full((len(present), *values.shape[1:]), np.nan, np.float32)
    spread[present] = values
    return spread
