"""Candidate pairs between two sets of rows, and the best one-to-one choice among them."""

import numpy as np

from posepick.core.geometry import nan_mean


def pairs_within(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with `first[i] == second[j]`, ordered by i and then j."""
    order = np.argsort(second, kind="stable")
    keys = second[order]
    start = np.searchsorted(keys, first)
    count = np.searchsorted(keys, first, side="right") - start
    i = np.repeat(np.arange(len(first)), count)
    return i, order[np.arange(len(i)) + np.repeat(start - (np.cumsum(count) - count), count)]


def first_rows(i: np.ndarray, j: np.ndarray, count: int) -> np.ndarray:
    """For each row, where its run begins, given that rows `j` follow rows `i`."""
    first = np.arange(count)
    first[j] = i
    while ((earlier := first[first]) != first).any():
        first = earlier
    return first


def assign(i: np.ndarray, j: np.ndarray, gain: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Which pairs to keep so that no i or j is used twice and the summed gain is largest.

    A pair with no positive gain is never kept. Pairs of different groups share no row.
    """
    kept = np.zeros(len(gain), bool)
    useful = np.flatnonzero(gain > 0)
    if not len(useful):
        return kept
    # Where each i can have its favourite j, that is the best choice, and most groups are like that.
    by_gain = useful[np.lexsort((-gain[useful], i[useful]))]
    favourite = by_gain[np.diff(i[by_gain], prepend=-1) != 0]
    contested = np.unique(group[favourite[np.bincount(j[favourite])[j[favourite]] > 1]])
    kept[favourite[~np.isin(group[favourite], contested)]] = True
    if len(contested):
        rest = useful[np.isin(group[useful], contested)]
        rest = rest[np.argsort(group[rest], kind="stable")]
        for pairs in np.split(rest, np.flatnonzero(np.diff(group[rest])) + 1):
            kept[pairs[_solve(i[pairs], j[pairs], gain[pairs])]] = True
    return kept


def nearest_pairs(a: np.ndarray, b: np.ndarray) -> dict[int, int]:
    """For each of one frame's subjects `a`, (N, K, 2), the nearest of `b`, one to one."""
    if min(len(a), len(b)) == 0 or len(a) == len(b) == 1:
        return {0: 0} if len(a) and len(b) else {}
    from scipy.optimize import linear_sum_assignment

    apart = nan_mean(np.linalg.norm(a[:, None] - b[None], axis=-1), 2)
    rows, columns = linear_sum_assignment(np.nan_to_num(apart, nan=1e6))
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))


def _solve(i: np.ndarray, j: np.ndarray, gain: np.ndarray) -> np.ndarray:
    if i.min() == i.max() or j.min() == j.max():
        return gain.argmax(axis=0, keepdims=True)
    from scipy.optimize import linear_sum_assignment

    rows, columns = np.unique(i, return_inverse=True)[1], np.unique(j, return_inverse=True)[1]
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    table[rows, columns] = gain
    pair = np.full(table.shape, -1)
    pair[rows, columns] = np.arange(len(gain))
    chosen = pair[linear_sum_assignment(table, maximize=True)]
    return chosen[chosen >= 0]
