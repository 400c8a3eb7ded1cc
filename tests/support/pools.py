"""Generated pools made of arrays, for testing strategies."""

from dataclasses import dataclass

import numpy as np

from posepick import Poses, signals
from posepick.core.geometry import extent
from posepick.core.heatmaps import Heatmaps
from posepick.strategies import Pool, resolve
from support.projects import MOUSE, walk
from support.videos import numbered_frame


@dataclass
class Arrays:
    count: int
    points: np.ndarray | None = None
    taken: tuple = ()

    def open_frames(self):
        return np.setdiff1d(np.arange(self.count), self.taken).astype(int)

    def taken_frames(self):
        return np.array(self.taken, int)

    def cheap_frames(self):
        return np.arange(0, self.count, 12)

    def labels(self):
        return Poses.of(MOUSE, self.taken, walk(self.taken)) if self.taken else None

    def scores(self, signal):
        everything = self.predicted(np.arange(self.count))
        return None if everything is None else signals.score(lambda: [everything], None, signal)

    def predicted(self, frames):
        return (
            None
            if self.points is None
            else Poses.of(MOUSE, frames, self.points[frames], confidence=self.sure(frames))
        )

    def sure(self, frames):
        return np.repeat(0.8 + 0.1 * np.sin(frames[:, None]), 3, axis=1)

    def thumbnails(self, frames, max_side):
        return ((numbered_frame(frame), 1.0) for frame in frames)

    def features(self, frames):
        return np.column_stack([np.sin(frames / 9), np.cos(frames / 13)])

    def risk(self, frames):
        return np.zeros(len(frames))

    def maps(self, frames):
        return np.full((len(frames), 3, 5, 5), 1 / 25)

    def heatmaps(self, frames):
        poses = Poses.of(MOUSE, frames, walk(frames), confidence=self.sure(frames))
        embeddings = np.repeat(self.features(frames)[:, None, None], 3, axis=1)
        return Heatmaps(
            poses,
            self.maps(frames),
            extent(poses.xy),
            np.ones((len(frames), 3)),
            embeddings,
            self.risk(frames),
        )


def run(name, footage, n, seed=0, has_features=False, **more):
    choices = resolve(name)(Pool(footage, MOUSE, has_features, **more), n, np.random.default_rng(seed))
    return choices, [(choice.footage, choice.frame) for choice in choices]
