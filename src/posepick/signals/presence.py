"""The part of `auto` that looks for points and subjects that should be there, or should not."""

import numpy as np

from posepick.signals.norms import Norms
from posepick.signals.scene import Scene, product
from posepick.signals.scores import Cause
from posepick.tracking.poseflow import MAX_GAP

BRIEF = 3
"""The most frames for which an absence or an appearance is a flicker."""
USUALLY = 0.9
FRAGMENT = 0.35
MISS_ERROR = 0.6
"""A miss has error 1, but what is not found may truly be hidden."""
FEWER_ERROR = 0.1
_WITNESSES = 10


def missing(scene: Scene, norms: Norms) -> np.ndarray:
    """Points and subjects that vanish and come back, or are usually there; subjects that flicker."""
    absent = np.maximum(norms.subjects - scene.subjects, 0)
    at = np.flatnonzero(absent)
    scene.note(at, Cause.FEWER, 0.15, amount=absent[at])
    error, whole = _points(scene, norms)
    lost = np.maximum(_vanished(scene, whole), FEWER_ERROR * absent)
    # The frame's score is a mean over the subjects that were found; one that was not joins that mean.
    share = np.maximum(scene.subjects, 1) / (scene.subjects + 1)
    return lost * share + scene.per_frame(error + _flickers(scene, whole))


def _points(scene: Scene, norms: Norms) -> tuple[np.ndarray, np.ndarray]:
    """(N,) the expected error from missing points, and the share of its usual points that a subject has."""
    placed = scene.placed
    if placed.all():
        return np.zeros(len(scene)), np.ones(len(scene))
    here = np.arange(len(scene), dtype=np.int32)
    last = np.maximum.accumulate(np.where(placed, here, np.int32(-1)), axis=1)
    coming = np.minimum.accumulate(np.where(placed, here, np.int32(len(scene)))[:, ::-1], axis=1)[:, ::-1]
    k, n = np.nonzero(~placed)
    last, coming = last[k, n], coming[k, n]
    frames = coming - last - 1
    brief = (last >= scene.run[0][n]) & (coming <= scene.run[1][n]) & (frames <= BRIEF)
    expected = product(norms.together, placed.astype(np.float32))[k, n] / scene.points[n]
    likely = np.maximum(brief / frames, expected**4 / 2)

    noted = brief | (expected >= USUALLY)
    cause = np.where(brief, Cause.VANISHES, Cause.MISSING)[noted]
    strength = 0.1 + 0.3 * (likely * expected)[noted]
    scene.note(scene.at[n[noted]], cause, strength, k[noted], frames[noted])
    wanted = scene.points + np.bincount(n, np.maximum(brief, expected), len(scene))
    whole = scene.points / wanted
    fragment = whole < FRAGMENT
    scene.suspect[:, fragment] = True
    scene.note(scene.at[fragment], Cause.FRAGMENT, 0.45, amount=scene.points[fragment])
    return MISS_ERROR * np.bincount(n, likely, len(scene)) / wanted, whole


def _vanished(scene: Scene, whole: np.ndarray) -> np.ndarray:
    """For each frame, the expected error of the subjects that are seen before and after it but not in it."""
    frames = np.diff(scene.at) - 1
    looked = np.diff(scene.tick) - 1 == frames
    n = np.flatnonzero((np.diff(scene.track) == 0) & looked & (frames > 0) & (frames <= MAX_GAP))
    frames = frames[n]
    # A gap is a miss if it is short beside the runs round it; else those are the stray detections.
    seen = np.minimum(n - scene.run[0][n] + 1, _WITNESSES) + np.minimum(scene.run[1][n + 1] - n, _WITNESSES)
    belief = np.repeat(seen / (seen + frames) * np.sqrt(np.minimum(whole[n], whole[n + 1])), frames)
    at = np.arange(len(belief)) + np.repeat(scene.at[n] + 1 - (np.cumsum(frames) - frames), frames)
    noted = belief > 0.5
    scene.note(at[noted], Cause.VANISHES, 1.5 * belief[noted], amount=np.repeat(frames, frames)[noted])
    return MISS_ERROR * np.bincount(at, belief**2, len(scene.subjects))


def _flickers(scene: Scene, whole: np.ndarray) -> np.ndarray:
    """(N,) the expected error of subjects that are seen for a moment, and not shortly before or after."""
    first, last = scene.run
    frames = last - first + 1
    # For each frame, and one more: whether the model looked at the frame just before it.
    joined = np.pad(np.diff(scene.block.ticks) == 1, 1)
    resumes = np.pad((np.diff(scene.track) == 0) & (np.diff(scene.tick) <= _WITNESSES), 1)
    brief = (frames <= BRIEF) & joined[scene.at[first]] & joined[scene.at[last] + 1]
    brief &= ~resumes[first] & ~resumes[last + 1]
    scene.suspect[:, brief] = True
    scene.note(scene.at[brief], Cause.APPEARS, (whole / frames)[brief], amount=frames[brief])
    return MISS_ERROR * brief * whole / frames
