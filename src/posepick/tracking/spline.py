"""A robust smoothing spline through many series at once: a Kalman smoother with heavy tails.

It minimises the weighted squares of the misses plus those of the accelerations. Each round trusts a point
less the farther it was missed, and stiffens the curve less the more sharply it bent.
"""

import numpy as np

_ROUNDS = 3
_OUTLYING = 4
"""A miss of the root of this many noise widths in each coordinate halves a point's weight."""
_YIELDING = 1.4
_SUDDEN = 15
"""In noise widths."""
_LEAST = 1e-6
"""Of a weight or a stiffness, which keeps the equations solvable."""


def fit_spline(values: np.ndarray, weight: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """The curve through `values`, (D, N) in widths of their noise.

    `stiffness`, (N,), is of the bend at each point, and is 0 at the ends of each series. A value with no
    `weight` is passed over, and must lie between two that have some, or have no stiffness beside it.
    """
    dims, bends = len(values), stiffness > 0
    seen = weight > 0
    loose = ~seen & ~bends

    def trusted(misses: np.ndarray) -> np.ndarray:
        return np.maximum(weight / (1 + misses / (_OUTLYING * dims)), _LEAST) * seen + loose

    def eased(stiff: np.ndarray, bend: np.ndarray) -> np.ndarray:
        return np.maximum(stiff / (1 + _YIELDING / dims * bend), _LEAST) * bends

    first = trusted((_jumps(values, bends & np.roll(seen, 1) & np.roll(seen, -1))) ** 2)
    # A sudden move between trusted points is real. Left stiff, the curve would miss them on both sides.
    witnessed = np.minimum(first, np.minimum(np.roll(first, 1), np.roll(first, -1))).clip(max=1) ** 2
    curve = _solve(
        values,
        first,
        eased(np.ones_like(weight), (_bends(values) * witnessed / _SUDDEN**2).clip(max=1e6) ** 2),
    )
    for _ in range(_ROUNDS - 1):
        bend = _bends(curve) * bends
        bend[1:-1] += bend[:-2] + bend[2:]
        curve = _solve(values, trusted(_squares(curve - values)), eased(stiffness, bend / 3))
    return curve


def _bends(values: np.ndarray) -> np.ndarray:
    return np.pad(_squares(np.diff(values, 2)), 1)


def _jumps(values: np.ndarray, between: np.ndarray) -> np.ndarray:
    """How much farther each point is from its neighbours than they are from each other or move themselves.

    `between` says which points have both neighbours.
    """
    steps, across = np.sqrt(_squares(np.diff(values))), np.sqrt(_squares(values[:, 2:] - values[:, :-2]))
    beyond = np.pad(steps * (between[:-1] | between[1:]), 1)
    usual = np.maximum(across, np.minimum(beyond[:-3], beyond[3:]))
    return np.pad((np.minimum(steps[:-1], steps[1:]) - usual).clip(0), 1) * between


def _squares(vectors: np.ndarray) -> np.ndarray:
    return np.einsum("dn,dn->n", vectors, vectors)


def _solve(values: np.ndarray, weight: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    from scipy.linalg import solveh_banded

    at = np.pad(stiffness.astype(float), 1)
    before, here, after = at[:-2], at[1:-1], at[2:]
    bands = np.empty((len(weight), 3)).T
    bands[0], bands[1], bands[2] = before + 4 * here + after + weight, -2 * (here + after), after
    pulls = np.multiply(values, weight, dtype=float).T
    curve = solveh_banded(bands, pulls, overwrite_ab=True, overwrite_b=True, lower=True, check_finite=False)
    return np.asarray(curve.T, np.float32)
