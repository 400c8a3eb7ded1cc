"""Parts of `auto` that judge a pose by itself."""

import numpy as np

from posepick.signals.norms import Norms
from posepick.signals.scene import Scene, known
from posepick.signals.scores import Cause

SHAPE_WEIGHT = 1.0
ODD = 0.05
"""The least oddness of a suspect point; it must also be ODD_TIMES the usual."""
ODD_TIMES = 4
CONFIDENCE_WEIGHT = 0.25
UNSURE = 0.5
"""The confidence under which a point is suspect, if that is also well under its usual one."""
LOST = 0.6
"""The mean squared doubt above which a subject's points are suspect, however usual that is."""


def shape(scene: Scene, norms: Norms) -> np.ndarray:
    """How far the distances between a pose's points are from any usual shape."""
    odd = np.minimum(norms.shapes.oddness(scene.xy), 1)
    worst = odd.max(axis=0)
    k, n = scene.blame((odd == worst) & (worst > max(ODD, ODD_TIMES * norms.shapes.usual)), odd)
    scene.note(scene.at[n], Cause.ODD, np.minimum(worst[n], 0.2), k)
    return scene.per_frame(SHAPE_WEIGHT * odd.sum(axis=0) / scene.points)


def confidence(scene: Scene, norms: Norms) -> np.ndarray:
    """The model's own doubt about its points; where it gives none, its doubt about the subject."""
    poses = scene.block.poses
    given = np.ascontiguousarray(poses.confidence.take(scene.rows, axis=0).T)
    sure = np.where(scene.placed, given / norms.certainty, np.nan).clip(0, 1)
    uncertainty = known((1 - sure) ** 2).sum(axis=0) / scene.points

    # A point that is always in doubt, as on the far side of an animal, says nothing about this frame.
    usual = norms.confidence[:, None]
    lost = uncertainty > LOST
    k, n = scene.blame((sure < UNSURE) & ((sure < 0.6 * usual) | lost), usual - sure)
    scene.note(scene.at[n], Cause.UNSURE, 0.1 + 0.4 * (usual[k, 0] - sure[k, n]).clip(0), k, given[k, n])

    n = np.flatnonzero(np.isnan(sure).all(axis=0))
    overall = poses.score[scene.rows[n]]
    uncertainty[n] = known((1 - overall.clip(0, 1)) ** 2)
    low = overall < UNSURE
    scene.note(scene.at[n[low]], Cause.UNSURE, 0.4 - 0.4 * overall[low], amount=overall[low])
    return scene.per_frame(CONFIDENCE_WEIGHT * uncertainty)
