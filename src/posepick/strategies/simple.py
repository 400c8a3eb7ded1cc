"""Strategies that look at nothing."""

import numpy as np

from posepick.strategies.pool import Choice, Pool


def random(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Every open frame is as likely as any other."""
    total = int(pool.sizes().sum())
    positions = rng.choice(total, min(n, total), replace=False)
    return [Choice(footage, frame, 0.0, "drawn at random") for footage, frame in pool.frames_at(positions)]


def stride(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Even steps through all footage, from the start that keeps farthest from the frames already taken."""
    total = int(pool.sizes().sum())
    n = min(n, total)
    if n == 0:
        return []
    taken = [footage.taken_frames() for footage in pool.footage]

    def clearance(frames: list[tuple[int, int]]) -> float:
        return sum(float(np.log(np.abs(taken[at] - frame).min(initial=total))) for at, frame in frames)

    phases = (0.5, 0.0, 0.25, 0.75) if any(map(len, taken)) else (0.5,)
    options = [pool.frames_at(((np.arange(n) + phase) * total / n).astype(np.int64)) for phase in phases]
    reason = f"one frame in every {total / n:.0f}"
    return [Choice(footage, frame, 0.0, reason) for footage, frame in max(options, key=clearance)]
