"""Whether predicted points lie on what moves in their video."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

from posepick.core.poses import Poses
from posepick.media import Media, sketch

FRAMES = 24
_FEWEST = 8
_NOISE = 8
"""Grey levels by which a block of the backdrop may flicker."""
_MOST_COVERED = 0.25
"""Where more of the picture changes, as with a moving camera, any point lies on something that moves."""


@dataclass(frozen=True)
class Fit:
    """How much the picture differs from its backdrop under the points; 1 is as much as it does anywhere."""

    own: float
    """Under each frame's own points."""
    chance: float
    """Under the points of the other sampled frames."""
    certainty: float
    """The difference of the two, in standard errors."""


class Movement:
    """What differs from the backdrop in a few frames from all through a video."""

    def __init__(self, video: Media) -> None:
        small = sketch.Sketcher(video).at(sketch.cheap_spread(video, FRAMES))
        self.frames = np.array(list(small), np.int64)
        self._block = sketch.block_of(video.size)
        self.is_telling = False
        """Whether the scene stands still, and something small moves about in it."""
        if len(small) < _FEWEST or len({each.shape for each in small.values()}) > 1:
            return
        pixels = np.array(list(small.values()), np.float32)
        pixels -= np.median(pixels, axis=(1, 2), keepdims=True)
        change = (np.abs(pixels - np.median(pixels, axis=0)) - _NOISE).clip(0)
        # A keypoint lies on its subject's edge as often as within it.
        change = maximum_filter(change, (1, 3, 3))
        peaks = change.max(axis=(1, 2))
        self._maps = (2 * change / max(float(np.median(peaks)), 1)).clip(0, 1)
        self.is_telling = bool(np.median(peaks) > _NOISE and np.median(self._maps.mean(axis=(1, 2))) < _MOST_COVERED)

    def fit(self, poses_at: Callable[[int], Poses]) -> Fit | None:
        """None where too few of the frames have points to tell by."""
        if not self.is_telling:
            return None
        points = {row: _surer_points(poses_at(frame)) for row, frame in enumerate(self.frames.tolist())}
        points = {row: xy for row, xy in points.items() if len(xy)}
        if len(points) < _FEWEST:
            return None
        under = np.array([self._under(xy)[list(points)] for xy in points.values()])
        own = under.diagonal()
        chance = (under.sum(axis=1) - own) / (len(own) - 1)
        error = max(float(np.std(own - chance)), 0.05) / np.sqrt(len(own))
        return Fit(float(own.mean()), float(chance.mean()), float((own - chance).mean() / error))

    def _under(self, xy: np.ndarray) -> np.ndarray:
        """The mean change under these points in each frame. There is none outside the picture."""
        height, width = self._maps.shape[1:]
        x, y = np.floor((xy.clip(-1e6, 1e6) + 0.5) / self._block).astype(np.int64).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return self._maps[:, y[inside], x[inside]].sum(axis=1) / len(xy)


def _surer_points(poses: Poses) -> np.ndarray:
    """The half of a frame's points that the model is surest of."""
    confidence = np.nan_to_num(poses.confidence[poses.placed], nan=1)
    points = poses.xy[poses.placed]
    return points[confidence >= np.median(confidence)] if len(points) else points
