"""DeepLabCut's `extract_frames` with k-means, and its `extract_outlier_frames` with the rule `jump`."""

from dataclasses import replace

import numpy as np
from PIL import Image

from posepick.strategies.baselines.distance import Clusters
from posepick.strategies.pool import Choice, Pool
from posepick.strategies.shortlist import Sample, thumbnails

WIDTH = 30
EPSILON = 20
"""Pixels that a point must move."""
MOST_FRAMES = 20_000
"""DeepLabCut decodes every frame. Past this many, an even sample is clustered."""
_BATCH = 100
_BATCHES = 300
_THUMBNAIL_SIDE = 120


def kmeans(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """A random member of each of N clusters of tiny grey frames. It knows nothing of earlier labels."""
    return _clustered(pool, np.arange(pool.sizes().sum()), n, rng)


def jump(pool: Pool, n: int, rng: np.random.Generator) -> list[Choice]:
    """`kmeans` among the frames in which a point has jumped. If those are too few, among the rest too."""
    scores = [footage.scores("largest-step") for footage in pool.footage]
    flags = [
        np.zeros(size, bool) if found is None else found.at(footage.open_frames(), 0) > EPSILON
        for footage, found, size in zip(pool.footage, scores, pool.sizes(), strict=True)
    ]
    flagged = np.concatenate(flags)
    choices = []
    for choice in _clustered(pool, np.flatnonzero(flagged), n, rng):
        found, frame = scores[choice.footage], choice.frame
        assert found is not None and pool.skeleton
        reason, suspects = found.reason(frame, pool.skeleton), found.suspects(frame)
        choices.append(replace(choice, score=1 + choice.score, reason=reason, suspects=suspects))
    if rest := _clustered(pool, np.flatnonzero(~flagged), n - len(choices), rng):
        pool.notes.append(
            f"A predicted point jumps over {EPSILON} px in only {len(choices)} of the open frames. "
            "`kmeans` picked the rest."
            if any(found is not None for found in scores)
            else "`jump` needs predictions for consecutive frames, and there are none. Used `kmeans` instead."
        )
    return choices + rest


def _clustered(pool: Pool, positions: np.ndarray, n: int, rng: np.random.Generator) -> list[Choice]:
    """The score is the cluster's share of the frames. An empty cluster gives way to a random frame."""
    if (n := min(n, len(positions))) == 0:
        return []
    even = np.linspace(0, len(positions) - 1, min(len(positions), MOST_FRAMES), dtype=int)
    sample = Sample.of(*np.transpose(pool.frames_at(positions[even])))
    owner = _minibatch_kmeans(_grey(pool, sample), n, rng)
    shares = np.bincount(owner) / len(owner)
    order = rng.permutation(len(owner))
    members = np.zeros(len(owner), bool)
    members[order[np.unique(owner[order], return_index=True)[1]]] = True
    scores = np.where(members, shares[owner], 0)
    best = order[np.argsort(-scores[order], kind="stable")[:n]]
    reason = "one of a cluster of {:.0%} of the frames"
    return [sample.choice(row, scores[row], reason.format(shares[owner[row]])) for row in best]


def _grey(pool: Pool, sample: Sample) -> np.ndarray:
    """A row a frame. All take the shape of the first, since one clustering spans all footage."""
    rows, size = [], None
    for image, _ in thumbnails(pool, sample, _THUMBNAIL_SIDE):
        size = size or (WIDTH, int(np.clip(round(WIDTH * image.height / image.width), 1, 4 * WIDTH)))
        rows.append(np.asarray(image.convert("L").resize(size, Image.Resampling.BOX)).ravel())
    pixels = np.array(rows, np.float32)
    return pixels - pixels.mean(axis=0)


def _minibatch_kmeans(items: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Each item's cluster (Sculley 2010), from centres that k-means++ draws."""
    seeds = [int(rng.integers(len(items)))]
    clusters = Clusters(items, items[seeds])
    while len(seeds) < n and (total := clusters.distance.sum()) > 0:
        seeds.append(int(rng.choice(len(items), p=clusters.distance / total)))
        clusters.add(items[seeds[-1:]])
    centres, counts = items[seeds], np.zeros(len(seeds))
    for _ in range(_BATCHES):
        batch = items[rng.integers(len(items), size=_BATCH)]
        owner = Clusters(batch, centres).owner
        hit, which, members = np.unique(owner, return_inverse=True, return_counts=True)
        sums = (which == np.arange(len(hit))[:, None]).astype(np.float32) @ batch
        counts[hit] += members
        centres[hit] += (sums - members[:, None] * centres[hit]) / counts[hit, None]
    return Clusters(items, centres).owner
