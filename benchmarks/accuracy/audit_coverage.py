"""Replay when-to-stop on real predictions.

python -m benchmarks.accuracy.audit_coverage coverage|gain|review [SET...]

The data is found through POSEPICK_SHARED (default ../shared). Predictions are made once and kept in
benchmarks/out/audit; delete that folder after a change to the model.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from benchmarks.common import OUT, SHARED, load_set, row
from posepick import models
from posepick.bench.datasets import Dataset
from posepick.core.estimate import Estimate, forecast, mean_error
from posepick.core.metrics import evaluate, median_subject_size, scorable, subject_sizes
from posepick.core.poses import COLUMNS, Poses
from posepick.core.skeleton import Skeleton
from posepick.loop.evaluation.suspect_labels import suspect_labels

RESULTS = OUT / "audit"
NYU = {"nyu-1": slice(2440), "nyu-2": slice(2440, None)}
NYU_MODELS = ("deepprior", "deepprior_pp", "v2v")
CURVE = (10, 20, 40, 80)
FAULTS = ("sides swapped", "pair swapped", "point moved")
HELD_OUT, DRAWS = 300, 4000


@cache
def labelled_set(name: str) -> Dataset:
    return load_set(name)


@cache
def predicted(name: str, labels: int) -> tuple[Poses, Poses]:
    """The truth and the built-in model's predictions, in pool and test frames that no fit here sees."""
    data, rng = labelled_set(name), np.random.default_rng(0)
    pool = rng.permutation(data.pool)
    held = np.sort(rng.permutation([*pool[max(CURVE) :], *data.test])[:HELD_OUT])
    path = RESULTS / f"{name}-{labels}.npz"
    if not path.exists():
        model = models.create(data.skeleton)
        model.fit(data.examples(np.sort(pool[:labels]), crops=False))
        poses = model.predict(data.pictures(held, crops=False))
        RESULTS.mkdir(parents=True, exist_ok=True)
        np.savez(path, **{column: getattr(poses, column) for column in COLUMNS})
    return data.labels(held, crops=False), Poses(data.skeleton, **np.load(path))


def nyu(part: str, name: str) -> Poses:
    points = np.load(SHARED / "data/nyu/poses.npz")[name][NYU[part], :, :2]
    return Poses.of(Skeleton(tuple(map(str, range(14)))), np.arange(len(points)), points)


def by_frame(truth: Poses, guess: Poses) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's summed error and number of scored points."""
    scores = evaluate(truth, guess)
    sums = np.nansum(scores.errors, axis=1), np.isfinite(scores.errors).sum(axis=1)
    return np.bincount(scores.frame, sums[0]), np.bincount(scores.frame, sums[1])


def populations(name: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    if name in NYU:
        return {model: by_frame(nyu(name, "truth"), nyu(name, model)) for model in NYU_MODELS}
    return {f"{labels} labels": by_frame(*predicted(name, labels)) for labels in (20, 80)}


def replay(
    totals: np.ndarray, counts: np.ndarray, frames: int, estimator: Callable = mean_error
) -> np.ndarray:
    """(3, draws) estimates and their intervals. Draws are with replacement, as from endless footage."""
    draws = np.random.default_rng(0).integers(len(totals), size=(DRAWS, frames))
    estimates = (estimator(totals[draw], counts[draw], np.ones(frames)) for draw in draws)
    return np.array([(each.value, each.low, each.high) for each in estimates]).T


def plain_t(totals: np.ndarray, counts: np.ndarray, _: np.ndarray) -> Estimate:
    """The textbook interval for a ratio from 30 frames, to compare with."""
    value = totals.sum() / counts.sum()
    reach = 1.699 * np.std(totals - value * counts, ddof=1) / counts.mean() / np.sqrt(30)
    return Estimate(value, value - reach, value + reach)


def coverage(names: list[str]) -> None:
    row("Set", "Model", "Error", "Covered", "Too low", "Median reach", "20 frames", "60 frames", "Plain t")
    for name in names:
        for model, (totals, counts) in populations(name).items():
            true = totals.sum() / counts.sum()
            runs = [replay(totals, counts, frames) for frames in (30, 20, 60)]
            runs.append(replay(totals, counts, 30, plain_t))
            covered = [f"{np.mean((low <= true) & (true <= high)):.0%}" for _, low, high in runs]
            value, low, high = runs[0]
            reach = f"{np.median(low / value) - 1:+.0%} {np.median(high / value) - 1:+.0%}"
            row(name, model, f"{true:.3f}", covered[0], f"{np.mean(high < true):.0%}", reach, *covered[1:])


def gain(names: list[str]) -> None:
    """Forecast from all but the last model of the curve and 30 audit frames, and compare with the last."""
    row("Set", "Errors along the curve", "True gain", "Forecast given", "Its median (90%)", "Covered")
    for name in names:
        totals, counts = np.array([by_frame(*predicted(name, labels)) for labels in CURVE]).swapaxes(0, 1)
        errors = totals.sum(axis=1) / counts.sum(axis=1)
        true = 1 - errors[-1] / errors[-2]
        draws = np.random.default_rng(0).integers(totals.shape[1], size=(DRAWS, 30))
        gains = [forecast(np.array(CURVE[:-1]), totals[:-1, draw], np.ones(30)) for draw in draws]
        given, said, covered = [(each.share, *each.interval) for each in gains if each], "-", "-"
        if given:
            share, low, high = np.array(given).T
            said = f"{np.median(share):.0%} ({np.median(low):.0%} to {np.median(high):.0%})"
            covered = f"{np.mean((low <= true) & (true <= high)):.0%}"
        curve = ", ".join(f"{error:.3f}" for error in errors)
        row(name, curve, f"{true:.0%}", f"{len(given) / DRAWS:.0%}", said, covered)


def planted(truth: Poses, rng: np.random.Generator) -> tuple[Poses, np.ndarray]:
    """The labels with one of FAULTS in about a tenth of the subjects, and each subject's fault or ""."""
    kinds = np.where(scorable(truth) & (rng.random(len(truth)) < 0.1), rng.choice(FAULTS, len(truth)), "")
    points, visibility = truth.points.copy(), truth.visibility.copy()
    sizes = subject_sizes(truth, median_subject_size(truth))
    for i in np.flatnonzero(kinds != ""):
        pairs = [list(pair) for pair in truth.skeleton.pairs if truth.placed[i, pair].any()]
        if kinds[i] == "point moved":
            shift = rng.uniform(0.2, 0.5) * sizes[i] * np.exp(2j * np.pi * rng.random())
            points[i, rng.choice(np.flatnonzero(truth.placed[i])), :2] += shift.real, shift.imag
        elif not pairs:
            kinds[i] = ""
        else:
            for pair in pairs if kinds[i] == "sides swapped" else [rng.choice(pairs)]:
                points[i, pair], visibility[i, pair] = points[i, pair[::-1]], visibility[i, pair[::-1]]
    return replace(truth, points=points, visibility=visibility), kinds


def review(names: list[str]) -> None:
    """Projects of 60 labels, for which each of `review`'s models learns from 40."""
    row("Set", *(f"Planted: {fault}" for fault in FAULTS), "No fault planted")
    for name in names:
        (truth, guess), rng = predicted(name, 40), np.random.default_rng(0)
        kinds, listed = [], []
        for _ in range(200):
            frames = rng.choice(np.unique(truth.frame), 60, replace=False)
            labels, kind = planted(truth.in_frames(frames), rng)
            rows = [suspect.row for suspect in suspect_labels(labels, guess.in_frames(frames))]
            kinds += kind.tolist()
            listed += np.isin(np.arange(len(labels)), rows).tolist()
        of_kind = (np.array(listed)[np.array(kinds) == kind] for kind in (*FAULTS, ""))
        row(name, *(f"{each.mean():.1%}" if len(each) else "no pairs" for each in of_kind))


if __name__ == "__main__":
    {"coverage": coverage, "gain": gain, "review": review}[sys.argv[1]](sys.argv[2:])
