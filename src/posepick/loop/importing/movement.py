"""Whether predicted points lie on what moves in their video."""

from dataclasses import dataclass

import numpy as np

from posepick.core.poses import Poses
from posepick.media import Media, sketch

FRAMES, _BUDGET = 20, 1000
MOST_LAG = 30
_FEWEST = 8
_NOISE = 8
"""Grey levels by which a block of the backdrop may flicker."""
_MOST_COVERED = 0.25
"""Where more of the picture changes, as with a moving camera, any point lies on something that moves."""
_SURE = 3.5
"""Standard errors by which a difference is taken for real."""
_BETTER = 0.15
"""By how much one reading of the points must fit better than another."""
_CONFIDENT = 0.6
"""DeepLabCut's usual cut-off."""


@dataclass(frozen=True)
class _Fit:
    """For each sampled frame that has points, the change under them, from 0 to 1."""

    rows: np.ndarray
    own: np.ndarray
    chance: np.ndarray
    """The mean change under the same points in the other frames."""

    @property
    def is_good(self) -> bool:
        return _certainty(self.own - self.chance) > _SURE

    def beats(self, other: "_Fit") -> bool:
        _, ours, theirs = np.intersect1d(self.rows, other.rows, return_indices=True)
        gain = self.own[ours] - other.own[theirs]
        return len(gain) >= _FEWEST and bool(gain.mean() > _BETTER) and _certainty(gain) > _SURE


def _certainty(gains: np.ndarray) -> float:
    return float(gains.mean() * np.sqrt(len(gains)) / max(gains.std(), 0.05))


class Movement:
    """What differs from the backdrop in a few frames from all through a video."""

    def __init__(self, video: Media) -> None:
        small = sketch.Sketcher(video).at(sketch.cheap_spread(video, FRAMES, _BUDGET))
        self.frames = np.array(list(small), np.int64)
        self._block = sketch.block_of(video.size)
        self._is_telling = False
        """Whether the scene stands still, and something small moves about in it."""
        if len(small) < _FEWEST or len({each.shape for each in small.values()}) > 1:
            return
        pixels = np.array(list(small.values()), np.float32)
        pixels -= np.median(pixels, axis=(1, 2), keepdims=True)
        change = (np.abs(pixels - np.median(pixels, axis=0)) - _NOISE).clip(0)
        # A keypoint lies on its subject's edge as often as within it.
        change = _widened(change)
        peaks = change.max(axis=(1, 2))
        self._maps = (2 * change / max(float(np.median(peaks)), 1)).clip(0, 1)
        self._is_telling = bool(
            np.median(peaks) > _NOISE and np.median(self._maps.mean(axis=(1, 2))) < _MOST_COVERED
        )

    @property
    def around(self) -> np.ndarray:
        """The frames whose poses the questions below look at."""
        frames = np.unique(self.frames[:, None] + np.arange(-MOST_LAG, MOST_LAG + 1))
        return frames[frames >= 0] if self._is_telling else frames[:0]

    def confirms(self, poses: Poses) -> bool:
        return (fit := self._fit(poses)) is not None and fit.is_good

    def prefers(self, one: Poses, other: Poses) -> bool | None:
        """Whether the first points fit clearly better. False if the others do, and None if neither."""
        first, second = self._fit(one), self._fit(other)
        if first and second:
            if first.is_good and first.beats(second):
                return True
            if second.is_good and second.beats(first):
                return False
        return None

    def lag(self, poses: Poses) -> int:
        """How many frames on lie the points that fit clearly better than a frame's own; 0 if none do."""
        near = [self._fit(poses, lag) for lag in (-1, 0, 1)]
        if near[1] is None or near[1].own.mean() > 1 - _BETTER:
            return 0
        fits = {lag: fit for lag in range(-MOST_LAG, MOST_LAG + 1) if (fit := self._fit(poses, lag))}
        lag = max(fits, key=lambda lag: (fits[lag].own.mean(), -abs(lag)))
        best = fits[lag]
        clear = best.is_good and best.own.mean() > 0.6 and all(best.beats(fit) for fit in near if fit)
        return lag if clear else 0

    def misses(self, poses: Poses) -> bool:
        """Whether the points follow a subject that is not in this video.

        A weak model's points miss the subject too, but they are unsure, stay in one place, or jump about.
        """
        fit = self._fit(poses)
        if fit is None or fit.own.mean() > 0.5 or _certainty(fit.own - fit.chance) > _SURE / 2:
            return False
        sampled = poses.in_frames(self.frames)
        if np.median(np.nan_to_num(sampled.confidence[sampled.placed], nan=1)) < _CONFIDENT:
            return False
        here, then = (np.array([_centre(poses.at(n + on)) for n in self.frames.tolist()]) for on in (0, 1))
        steps = np.linalg.norm(then - here, axis=1)
        if np.isfinite(steps).sum() < _FEWEST:
            return False
        roaming = np.nanmedian(np.linalg.norm(here - np.nanmedian(here, axis=0), axis=1))
        return bool(roaming > max(3 * self._block, 5 * np.nanquantile(steps, 0.8)))

    def _fit(self, poses: Poses, lag: int = 0) -> _Fit | None:
        """None where too few of the frames have points to tell by."""
        if not self._is_telling:
            return None
        points = [_surer_points(poses.at(frame + lag)) for frame in self.frames.tolist()]
        rows = np.flatnonzero(list(map(len, points)))
        if len(rows) < _FEWEST:
            return None
        under = np.array([self._under(points[row])[rows] for row in rows])
        own = under.diagonal()
        return _Fit(rows, own, (under.sum(axis=1) - own) / (len(rows) - 1))

    def _under(self, xy: np.ndarray) -> np.ndarray:
        """The mean change under these points in each frame. There is none outside the picture."""
        height, width = self._maps.shape[1:]
        x, y = np.floor((xy.clip(-1e6, 1e6) + 0.5) / self._block).astype(np.int64).T
        inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        return self._maps[:, y[inside], x[inside]].sum(axis=1) / len(xy)


def _widened(maps: np.ndarray) -> np.ndarray:
    """Each block takes the largest value of the nine around it."""
    padded = np.pad(maps, ((0, 0), (1, 1), (1, 1)))
    rows = np.maximum.reduce([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]])
    return np.maximum.reduce([rows[..., :-2], rows[..., 1:-1], rows[..., 2:]])


def _centre(poses: Poses) -> np.ndarray:
    return poses.xy[poses.placed].mean(axis=0) if poses.placed.any() else np.full(2, np.nan)


def _surer_points(poses: Poses) -> np.ndarray:
    """The half of a frame's points that the model is surest of."""
    confidence = np.nan_to_num(poses.confidence[poses.placed], nan=1)
    points = poses.xy[poses.placed]
    return points[confidence >= np.median(confidence)] if len(points) else points
