"""Mori et al., "Active Learning for Human Pose Estimation based on Temporal Pose Continuity"."""

import numpy as np

from posepick.core.errors import PosepickError
from posepick.strategies.pool import Choice, Pool


def continuity(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """The frames with the highest continuity score, with ties broken at random.

    A frame with no prediction scores 0.
    """
    best: list[tuple[float, float, Choice]] = []
    scored = False
    for index, footage in enumerate(pool.footage):
        frames = footage.open_frames()
        scores = footage.scores("continuity")
        scored = scored or scores is not None
        values = np.zeros(len(frames)) if scores is None else scores.at(frames, 0)
        lots = rng.random(len(frames))
        for i in np.lexsort((lots, -values))[:n]:
            frame, value = int(frames[i]), float(values[i])
            if scores is not None and pool.skeleton and value > 0:
                choice = Choice(
                    index, frame, value, scores.reason(frame, pool.skeleton), scores.suspects(frame)
                )
            else:
                choice = Choice(index, frame, value, "no break in continuity; drawn at random")
            best.append((-value, lots[i], choice))
        best = sorted(best, key=lambda entry: entry[:2])[:n]
    if not scored:
        raise PosepickError(
            "The strategy `continuity` needs predictions for consecutive frames. Give some with --poses, "
            "run `posepick predict`, or use `auto`."
        )
    return [choice for *_, choice in best]
