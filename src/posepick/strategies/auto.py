"""The default: frames that are likely wrong, and unlike each other and all that is labelled or queued."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from posepick.strategies import spaces
from posepick.strategies.lcmd import lcmd
from posepick.strategies.pool import Choice, Pool
from posepick.strategies.shortlist import Sample, join, open_sample, taken_sample, within

CANDIDATES = 4000
"""Predicted frames that are compared by pose, which needs no decoding."""
DECODED = 120
"""Of those, the frames that are decoded; at least five for each pick."""
UNSEEN = 400
"""Frames that are decoded where there are no predictions to narrow them down."""
TAKEN = 400
"""Labelled and queued frames that new picks are compared with."""
GAP = 15
"""Frames between two picks, where the footage is long enough to allow it."""
Space = tuple[np.ndarray, np.ndarray]
"""Each item's features, and how much there is to label in it, from 0 to 1."""


def auto(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """Narrow the pool by predicted pose, decode what is left, and choose by weighted LCMD."""
    total = int(pool.sizes().sum())
    if total == 0 or n == 0:
        return []
    decoded = max(5 * n, DECODED)
    sample = open_sample(pool, n, max(CANDIDATES, 2 * decoded), max(UNSEEN, decoded), rng)
    taken = taken_sample(pool, TAKEN, rng)
    gap = min(GAP, total / (4 * (n + len(taken))))
    known = ~np.isnan(sample.doubt)
    usual = float(np.average(sample.doubt[known], weights=sample.mass[known])) if known.any() else 0.0

    def by_pose(items: spaces.Items) -> Space:
        blocks = (1.0, spaces.posture(items)), (0.3, spaces.place(items)), (0.5, spaces.moment(items, rng))
        return spaces.balanced(*blocks), np.ones(len(items.row))

    def by_looks(items: spaces.Items) -> Space:
        blocks, content = [(0.02, spaces.moment(items, rng))], np.ones(len(items.row))
        if known.any():
            blocks.append((1.0, spaces.posture(items)))
        if pool.has_features:
            blocks.append((2.0, spaces.learnt(pool, items)))
        else:
            scenes, subjects = spaces.pixels(pool, items)
            backdrop, pattern, amount = spaces.foreground(items, scenes)
            blocks += [(0.5, backdrop), (1.0 if not known.any() else 0.5, pattern)]
            blocks += [(1.0, subjects)] if known.any() else []
            content = np.where(np.isnan(items.points).all(axis=(1, 2)), amount, 1)
        return spaces.balanced(*blocks), content

    if not pool.has_features and known.sum() > decoded:
        shortlist, _ = _choose(pool, sample[known], taken, decoded, by_pose, usual, gap)
        sample = join([shortlist, sample[~known]])
    chosen, shares = _choose(pool, sample, taken, n, by_looks, usual, gap)
    return sorted(_explained(pool, chosen, shares, total, len(taken) > 0), key=lambda choice: -choice.score)


def _choose(
    pool: Pool,
    sample: Sample,
    taken: Sample,
    n: int,
    space: Callable[[spaces.Items], Space],
    usual_doubt: float,
    gap: float,
) -> tuple[Sample, np.ndarray]:
    """The chosen frames, each with the mass of the frames nearest to it, and their LCMD shares."""
    both = join([sample, taken])
    order = np.argsort(both.time)
    items = spaces.items_of(pool, both[order])
    features, content = space(items)
    rows = order[items.row]
    is_open = rows < len(sample)
    rows = rows[is_open]
    # A frame with the usual doubt, or with no prediction, is worth 2; one with four times that, 17.
    worth = 1 + np.nan_to_num(sample.doubt / (usual_doubt or 1), nan=1) ** 2
    mass = (sample.mass / np.bincount(rows))[rows]
    steps, clusters = lcmd(
        features[is_open],
        features[~is_open],
        n,
        mass=mass,
        worth=worth[rows] * content[is_open],
        group=rows,
        time=sample.time[rows],
        gap=gap,
        crowded=_near_taken(pool, sample, gap)[rows],
    )
    picked = rows[[step.item for step in steps]]
    # Centres were added in this order: the taken items, then each chosen frame's.
    owners = np.repeat(np.arange(len(picked) + 1), [(~is_open).sum(), *np.bincount(rows)[picked]])
    gathered = np.bincount(owners[clusters.owner], mass, len(picked) + 1)[1:]
    return replace(sample[picked], mass=gathered.clip(1)), np.array([step.share for step in steps])


def _near_taken(pool: Pool, sample: Sample, gap: float) -> np.ndarray:
    near = np.zeros(len(sample), bool)
    for index, rows in sample.by_footage():
        near[rows] = within(sample.frame[rows], pool.footage[index].taken_frames(), gap)
    return near


def _explained(pool: Pool, chosen: Sample, shares: np.ndarray, total: int, any_taken: bool) -> list[Choice]:
    choices = []
    for index, rows in chosen.by_footage():
        scores = pool.footage[index].scores("auto")
        for row in rows:
            frame, share = int(chosen.frame[row]), float(shares[row])
            if scores is not None and pool.skeleton and chosen.doubt[row] > 0 and scores.doubtful(frame):
                choices.append(
                    Choice(index, frame, share, scores.reason(frame, pool.skeleton), scores.suspects(frame))
                )
                continue
            part = chosen.mass[row] / total
            extent = f"stands for {part:.0%} of the footage" if part >= 0.01 else "a rare view"
            others = "the frames labelled or queued" if any_taken else "the other picks"
            choices.append(Choice(index, frame, share, f"{extent}, unlike {others}"))
    return choices
