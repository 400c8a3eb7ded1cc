"""A labelled set as a strategy sees it: only the labels that have been picked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from typing import Literal

import numpy as np
from PIL import Image

from posepick import media, signals
from posepick.bench.sets import Dataset
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.models import Model, Picture, WithFeatures
from posepick.strategies import Pool
from posepick.strategies.pool import Place

Sees = Literal["model", "predictions", "pixels"]
"""What a strategy is offered besides pixels: the model's predictions, features and heatmaps; its
predictions alone, as if they were imported; or nothing."""
Thumbnail = Callable[[int, int], tuple[np.ndarray, float]]
"""From a frame and the longest side wanted to small pixels and their scale."""


def thumbnails_of(data: Dataset) -> Thumbnail:
    """By the set's own index. Every round asks for much the same frames, so the last ones are kept."""

    @lru_cache(maxsize=1000)
    def thumbnail(index: int, max_side: int) -> tuple[np.ndarray, float]:
        image = Image.fromarray(media.to_rgb(data.pixels(index)))
        side = max(image.size)
        image.thumbnail((max_side, max_side))
        return np.asarray(image), max(image.size) / side

    return thumbnail


@dataclass
class SetFootage:
    """One source's pool frames. It is handed pictures and revealed labels, and never the set."""

    _frames: np.ndarray
    _pictures: Sequence[Picture]
    _thumbnail: Thumbnail
    _taken: np.ndarray
    _labels: Poses
    _model: Callable[[], Model]
    _predict: Callable[[], Poses]
    """The model's poses for these pictures."""
    _sees: Sees
    _video: bool

    def __post_init__(self) -> None:
        self._scores: dict[str, signals.Scores] = {}

    def open_frames(self) -> np.ndarray:
        return np.setdiff1d(self._frames, self._taken)

    def taken_frames(self) -> np.ndarray:
        return self._taken

    def cheap_frames(self) -> np.ndarray:
        return self._frames

    def labels(self) -> Poses | None:
        return self._labels if len(self._taken) else None

    def _seeing(self) -> WithFeatures:
        model = self._model()
        assert self._sees == "model" and isinstance(model, WithFeatures)
        return model

    @cached_property
    def _heatmaps(self) -> Heatmaps:
        heat = self._seeing().heatmaps(self._pictures)
        return replace(heat, poses=heat.poses.with_frames(self._frames[heat.poses.frame]))

    @cached_property
    def _predicted(self) -> Poses:
        if self._sees == "model":
            return self._heatmaps.poses
        poses = self._predict()
        return poses.with_frames(self._frames[poses.frame])

    def scores(self, signal: str) -> signals.Scores | None:
        if self._sees != "pixels" and signal not in self._scores:
            self._scores[signal] = signals.score_source(
                lambda: [self._predicted], self._frames, signal, video=self._video
            )
        return self._scores.get(signal)

    def predicted(self, frames: np.ndarray) -> Poses | None:
        return None if self._sees == "pixels" else self._predicted.in_frames(frames)

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        return (self._thumbnail(frame, max_side) for frame in frames.tolist())

    def features(self, frames: np.ndarray) -> np.ndarray:
        return self._seeing().features([self._pictures[i] for i in np.searchsorted(self._frames, frames)])

    def heatmaps(self, frames: np.ndarray) -> Heatmaps:
        return self._heatmaps[np.isin(self._heatmaps.poses.frame, frames)]


def pool_of(
    data: Dataset,
    crops: bool,
    labelled: Sequence[int],
    model: Callable[[], Model],
    error: Callable[[list[int], list[int]], float],
    state: dict[str, bytes],
    thumbnail: Thumbnail,
    sees: Sees = "model",
) -> tuple[Pool, dict[Place, int]]:
    """The pool once `labelled` are revealed, and the set's index of each (footage, frame) that is open.

    `error` fits a model to some of the set's frames and scores it on others.
    """
    by_source: dict[object, list[int]] = {}
    for index in data.pool.tolist():
        by_source.setdefault(data.frames[index].source, []).append(index)
    places = {
        (number, data.frames[index].number): index
        for number, members in enumerate(by_source.values())
        for index in members
    }

    def small(number: int, frame: int, max_side: int) -> tuple[np.ndarray, float]:
        return thumbnail(places[number, frame], max_side)

    @cache
    def predicted() -> Poses:
        """For all sources in one call, since that of an outside model starts a process."""
        return model().predict(data.pictures(places.values(), crops))

    def predict(first: int, count: int) -> Poses:
        poses = predicted().between(first, first + count)
        return poses.with_frames(poses.frame - first)

    footage, revealed, first = [], set(labelled), 0
    for number, members in enumerate(by_source.values()):
        frames = np.array([data.frames[index].number for index in members])
        known = np.array([index in revealed for index in members])
        labels = data.labels(np.array(members)[known], crops)
        labels = labels.with_frames(frames[known][labels.frame])
        pictures, video = data.pictures(members, crops), data.frames[members[0]].image is None
        own = partial(small, number), frames[known], labels, model, partial(predict, first, len(members))
        footage.append(SetFootage(frames, pictures, *own, sees, video))
        first += len(members)
    known_places = {place: index for place, index in places.items() if index in revealed}

    def trial(train: Sequence[Place], scored: Sequence[Place]) -> float:
        return error([known_places[place] for place in train], [known_places[place] for place in scored])

    cameras = [data.frames[members[0]].camera for members in by_source.values()]
    open_places = {place: index for place, index in places.items() if index not in revealed}
    return Pool(footage, data.skeleton, sees == "model", cameras, state, trial), open_places
