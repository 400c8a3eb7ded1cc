"""Methods that take the top N by one signal."""

import numpy as np

from posepick.strategies.pool import Choice, LackingError, Pool


def continuity(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Mori et al., "Active Learning for Human Pose Estimation based on Temporal Pose Continuity"."""
    if not any(footage.scores("continuity") is not None for footage in pool.footage):
        raise LackingError(
            "The strategy `continuity` needs predictions for consecutive frames. Give some with --poses, "
            "run `posepick predict`, or use `auto`."
        )
    return _top(pool, n, rng, "continuity", 0, "no break in continuity; drawn at random")


def least_confidence(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Uncertainty sampling (Lewis and Catlett 1994), by the mean confidence of a frame's points."""
    scored = (footage.scores("least-confidence") for footage in pool.footage)
    if not any(scores is not None and scores.score.any() for scores in scored):
        raise LackingError(
            "The strategy `least-confidence` needs predictions with confidence. Give some with --poses, "
            "run `posepick train`, or use `auto`."
        )
    return _top(pool, n, rng, "least-confidence", -1, "no confidence to go by; drawn at random")


def _top(
    pool: Pool, n: int, rng: np.random.Generator, signal: str, unseen: float, plain: str
) -> list[Choice]:
    """Ties are broken at random. A frame with no prediction scores `unseen`."""
    best: list[tuple[float, float, Choice]] = []
    for index, footage in enumerate(pool.footage):
        frames, scores = footage.open_frames(), footage.scores(signal)
        values = np.full(len(frames), unseen) if scores is None else scores.at(frames, unseen)
        lots = rng.random(len(frames))
        for i in np.lexsort((lots, -values))[:n]:
            frame, value = int(frames[i]), float(values[i])
            if scores is not None and pool.skeleton and value > 0:
                reason = scores.reason(frame, pool.skeleton)
                choice = Choice(index, frame, value, reason, scores.suspects(frame))
            else:
                choice = Choice(index, frame, value, plain)
            best.append((-value, lots[i], choice))
        best = sorted(best, key=lambda entry: entry[:2])[:n]
    return [choice for *_, choice in best]
