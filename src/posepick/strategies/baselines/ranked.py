"""Methods that take the top N by one signal."""

from bisect import bisect, insort

import numpy as np

from posepick.strategies.pool import Choice, LackingError, Pool

GAP = 15
"""Frames between two picks of `continuity-adaptive`, where the footage is long enough."""


def continuity(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Mori et al., "Active Learning for Human Pose Estimation based on Temporal Pose Continuity"."""
    picks = _by_continuity(pool, n, rng, "continuity")
    best = max((choice.score for choice in picks), default=0)
    scored = ((footage.scores("continuity"), footage.open_frames()) for footage in pool.footage)
    tied = sum(int((scores.at(frames, 0) == best).sum()) for scores, frames in scored if scores is not None)
    if picks and tied > n:
        pool.notes.append(
            f"{tied:,} frames share the highest continuity score, so the picks are a random sample of those."
        )
    return picks


def adaptive_continuity(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """The same with a threshold that follows the subject's speed, and with picks kept apart in time."""
    taken = [footage.taken_frames().tolist() for footage in pool.footage]
    wanted = n + sum(map(len, taken))
    gap = int(np.clip(pool.sizes().sum() // max(2 * wanted, 1) + 1, 1, GAP))
    ranked, picks = _by_continuity(pool, 2 * gap * wanted, rng, "continuity-adaptive"), list[Choice]()
    for apart in range(gap, 0, -1):  # Nearer frames are taken only if the others run out.
        for choice in ranked:
            frames = taken[choice.footage]
            is_alone = bisect(frames, choice.frame - apart) == bisect(frames, choice.frame + apart - 1)
            if is_alone and len(picks) < n:
                insort(frames, choice.frame)
                picks.append(choice)
    return sorted(picks, key=lambda choice: -choice.score)


def _by_continuity(pool: Pool, n: int, rng: np.random.Generator, signal: str) -> list[Choice]:
    if not any(footage.scores(signal) is not None for footage in pool.footage):
        raise LackingError(
            f"The strategy `{signal}` needs predictions for consecutive frames. Give some with --poses, "
            "run `posepick predict`, or use `auto`."
        )
    return _top(pool, n, rng, signal, 0, "no break in continuity; drawn at random")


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
