"""Parts of `auto` that compare a subject with itself in the frames around."""

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.signals.norms import Norms
from posepick.signals.scene import Scene, known, length
from posepick.signals.scores import Cause

STRAY = 0.12
"""The distance from its path, in subject sizes, at which a point is suspect."""
LEAP = 0.25
"""The same for a sudden step from which it does not return."""
WOBBLE = 0.05
"""The same for the mean jitter of all points."""
MIN_PIXELS = 3
JITTER_WEIGHT = 2.0
SWAP_ERROR = 0.2


def jump(scene: Scene, norms: Norms) -> np.ndarray:
    """Each point's distance from its running median over 5 frames."""
    size = norms.size(scene)
    around = (scene.before, scene.after, scene.shift(scene.xy, -2), scene.shift(scene.xy, 2))
    off = length(scene.xy - _median(scene.xy, *around))
    error = known(np.minimum(off / size, 1))
    strays = off > np.maximum(STRAY * size, MIN_PIXELS)

    k, n = scene.blame(strays, off)
    out, back = scene.step[k, n], length(scene.xy[:, k, n] - scene.after[:, k, n])
    returns = length(scene.after[:, k, n] - scene.before[:, k, n]) < np.minimum(out, back) / 3
    cause, amount = np.where(returns, Cause.RETURNS, Cause.STRAYS), np.where(returns, out, off[k, n])
    together = (strays[:, n] & (off[:, n] > 0.8 * off[k, n])).sum(axis=0)
    whole = (together == scene.points[n]) & (together > 1)
    scene.note(scene.at[n], cause, 0.3 + error[k, n], np.where(whole, -1, k), amount)

    steady = np.fmax(scene.shift(scene.step, -1), scene.shift(scene.step, 1))
    leaps = scene.step > 3 * steady + np.maximum(LEAP * size, MIN_PIXELS)
    leaps &= ~strays & ~np.roll(strays, 1, axis=1)
    k, n = scene.blame(leaps, scene.step)
    far = np.minimum(scene.step[k, n] / size[n], 1)
    scene.note(scene.at[n], Cause.LEAPS, 0.2 + far / 2, k, scene.step[k, n])

    total = error.sum(axis=0)
    total[n] += (leaps[:, n] * known(np.minimum(scene.step[:, n] / size[n], 1))).sum(axis=0) / 2
    return scene.per_frame(total / scene.points)


def _median(own: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """The median of five. A missing neighbour agrees with `own`, so a gap is never a jump."""
    a, b, c, d = (np.where(np.isnan(other), own, other) for other in others)
    low = np.maximum(np.minimum(a, b), np.minimum(c, d))
    high = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.minimum(np.maximum(own, np.minimum(low, high)), np.maximum(low, high))


def jitter(scene: Scene, norms: Norms) -> np.ndarray:
    """How unsteady the pose is around a frame. A model that has lost its subject wobbles for a while."""
    size = norms.size(scene)
    bend = scene.xy - (scene.before + scene.after) / 2
    if len(bend[0]) > 2:
        bend -= nan_mean(bend, 1)[:, None]
    # A point's share is capped, so that one wild frame does not put all its neighbours in doubt.
    own = nan_mean(np.minimum(length(bend) / size, STRAY), 0)
    around = scene.smooth(scene.smooth(own, 8), 4)
    n = np.flatnonzero((around > WOBBLE) & (around * size > 1))
    scene.note(scene.at[n], Cause.WOBBLES, around[n], amount=around[n] * size[n])
    return scene.per_frame(JITTER_WEIGHT * around)


def swap(scene: Scene, norms: Norms) -> np.ndarray:
    """Frames in which two subjects, followed by their geometry, take each other's given identity."""
    name = scene.block.poses.track[scene.rows].astype(np.int64)
    old = np.roll(name, 1)
    n = np.flatnonzero((scene.run[0] < np.arange(len(scene))) & (name != old) & (name >= 0) & (old >= 0))
    # Pieces of two tangled animals change hands too, but that is a bad pose and not a swap.
    n = n[2 * (scene.step[:, n] >= 0).sum(axis=0) > np.maximum(scene.points[n], scene.points[n - 1])]
    changes = list(zip(scene.at[n].tolist(), old[n].tolist(), name[n].tolist(), strict=True))
    made = set(changes)
    n = n[np.array([(at, new, was) in made for at, was, new in changes], bool)]
    scene.suspect[:, n] = True
    scene.note(scene.at[n], Cause.SWAP, 2)
    return SWAP_ERROR * np.bincount(scene.at[n], minlength=len(scene.subjects))
