"""A pool and a test split for a set that names none, such that no test frame has a near twin in the pool."""

import numpy as np

TEST_SHARE = 0.2
_BLOCKS = 3
_GAP_SHARE = 0.02


def make_split(source: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """`pool`, `test` or `gap` for each frame: by source if that tests about a fifth, else by time."""
    test = _test_sources(source)
    if TEST_SHARE / 2 <= test.mean() <= 0.5:
        return np.where(test, "test", "pool")
    split = np.full(len(source), "pool")
    for each in np.unique(source):
        rows = np.flatnonzero(source == each)
        split[rows[np.argsort(frame[rows], kind="stable")]] = _time_blocks(len(rows))
    return split


def _test_sources(source: np.ndarray) -> np.ndarray:
    """Whether each frame's source is among some, drawn with a fixed seed, that hold nearest to a fifth."""
    names, counts = np.unique(source, return_counts=True)
    wanted = TEST_SHARE * len(source)
    chosen, held = [], 0
    for i in np.random.default_rng(0).permutation(len(names)):
        if abs(held + counts[i] - wanted) < abs(held - wanted):
            chosen.append(names[i])
            held += counts[i]
    return np.isin(source, chosen or names[counts.argmin()])


def _time_blocks(count: int) -> np.ndarray:
    """A test block in the middle of each third of a recording, with a gap on both sides."""
    split = np.full(count, "pool")
    for part in np.array_split(np.arange(count), _BLOCKS if count >= 60 else 1):
        if len(part) < 2:
            continue
        size = max(1, round(TEST_SHARE * len(part)))
        gap = round(_GAP_SHARE * count)
        first = part[0] + (len(part) - size + 1) // 2
        split[first - gap : first + size + gap] = "gap"
        split[first : first + size] = "test"
    return split
