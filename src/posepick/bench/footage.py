"""A labelled set as a strategy sees it: only the labels that have been picked."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np
from PIL import Image

from posepick import media, signals
from posepick.bench.sets import LabelledSet
from posepick.core.poses import Poses
from posepick.models import Model, Picture
from posepick.strategies import Pool
from posepick.strategies.pool import Place


class SetFootage:
    """One source's pool frames. It is handed pictures and revealed labels, and never the set."""

    def __init__(
        self,
        frames: np.ndarray,
        pictures: Sequence[Picture],
        taken: np.ndarray,
        labels: Poses,
        model: Callable[[], Model],
        video: bool,
    ) -> None:
        self._frames, self._pictures, self._taken, self._labels = frames, pictures, taken, labels
        self._model, self._video = model, video
        self._scores: dict[str, signals.Scores] = {}

    def _of(self, frames: np.ndarray) -> list[Picture]:
        return [self._pictures[i] for i in np.searchsorted(self._frames, frames)]

    def open_frames(self) -> np.ndarray:
        return np.setdiff1d(self._frames, self._taken)

    def taken_frames(self) -> np.ndarray:
        return self._taken

    def cheap_frames(self) -> np.ndarray:
        return self._frames

    def labels(self) -> Poses | None:
        return self._labels if len(self._taken) else None

    @cached_property
    def _predicted(self) -> Poses:
        poses = self._model().predict(self._pictures)
        return poses.with_frames(self._frames[poses.frame])

    def scores(self, signal: str) -> signals.Scores:
        if signal not in self._scores:
            self._scores[signal] = signals.score_source(
                lambda: [self._predicted], self._frames, signal, video=self._video
            )
        return self._scores[signal]

    def predicted(self, frames: np.ndarray) -> Poses:
        return self._predicted.in_frames(frames)

    def thumbnails(self, frames: np.ndarray, max_side: int) -> Iterator[tuple[np.ndarray, float]]:
        for picture in self._of(frames):
            image = Image.fromarray(media.to_rgb(picture.load()))
            side = max(image.size)
            image.thumbnail((max_side, max_side))
            yield np.asarray(image), max(image.size) / side

    def features(self, frames: np.ndarray) -> np.ndarray:
        return self._model().features(self._of(frames))


def pool_of(
    data: LabelledSet,
    crops: bool,
    labelled: Sequence[int],
    model: Callable[[], Model],
    error: Callable[[list[int], list[int]], float],
    shelf: dict[str, bytes],
) -> tuple[Pool, dict[tuple[int, int], int]]:
    """The pool once `labelled` are revealed, and the set's index of each (footage, frame) that is open.

    `error` fits a model to some of the set's frames and scores it on others.
    """
    by_source: dict[object, list[int]] = {}
    for index in data.pool.tolist():
        by_source.setdefault(data.frames[index].source, []).append(index)
    footage, indices, revealed = [], dict[tuple[int, int], int](), set(labelled)
    known_places = dict[Place, int]()
    for number, members in enumerate(by_source.values()):
        frames = np.array([data.frames[index].number for index in members])
        known = np.array([index in revealed for index in members])
        labels = data.labels(np.array(members)[known], crops)
        labels = labels.with_frames(frames[known][labels.frame])
        video = data.frames[members[0]].image is None
        footage.append(SetFootage(frames, data.pictures(members, crops), frames[known], labels, model, video))
        indices |= {(number, data.frames[i].number): i for i in members if i not in revealed}
        known_places |= {(number, data.frames[i].number): i for i in members if i in revealed}

    def trial(train: Sequence[Place], scored: Sequence[Place]) -> float:
        return error([known_places[place] for place in train], [known_places[place] for place in scored])

    cameras = [data.frames[members[0]].camera for members in by_source.values()]
    return Pool(footage, data.skeleton, True, cameras, shelf, trial), indices
