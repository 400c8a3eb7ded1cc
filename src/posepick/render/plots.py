"""Plots: learning curves, and the poses picked in each round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posepick.core.files import replacing
from posepick.core.geometry import extent, spanning_edges

_GREY = {"random": "--", "reference": ":"}
"""The curves that others are held against, with their dashes."""
TRUE, PREDICTED = "#1565c0", "#e53935"
Pair = tuple[np.ndarray, np.ndarray]
"""A frame's true and predicted (subjects, K, 2) points."""


@dataclass(frozen=True)
class Curve:
    name: str
    spent: Sequence[float]
    """Labels or clicks."""
    errors: Sequence[float | None]
    intervals: Sequence[tuple[float, float] | None] = ()


def plot_curves(curves: Sequence[Curve], title: str, path: Path, unit: str = "labelled frames") -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for curve in curves:
        colour, dashes = ("0.35", _GREY[curve.name]) if curve.name in _GREY else (None, "-")
        errors = np.array(curve.errors, float)
        (line,) = axes.plot(curve.spent, errors, marker="o", label=curve.name, color=colour, linestyle=dashes)
        if any(curve.intervals):
            low, high = np.array([each or (np.nan, np.nan) for each in curve.intervals]).T
            axes.fill_between(curve.spent, low.clip(0), high, color=line.get_color(), alpha=0.13, linewidth=0)
    axes.set_xscale("log")
    ticks: list[int] = []
    for spent in sorted({round(spent) for curve in curves for spent in curve.spent}):
        if not ticks or spent >= 1.3 * ticks[-1]:
            ticks.append(spent)
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.set(xlabel=unit, ylabel="mean error (share of the subject's size)")
    axes.set_title(title, parse_math=False, fontsize=11)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)


def plot_picks(
    rounds: Mapping[str, Sequence[Pair]],
    edges: Sequence[tuple[int, int]],
    title: str,
    path: Path,
    predicted: str = "predicted before labelling",
) -> None:
    """Bare skeletons, true and predicted: a column for each named round, and a row for each frame."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    edges = edges or spanning_edges(np.concatenate([true for pairs in rounds.values() for true, _ in pairs]))
    bones = np.array(edges, int).reshape(-1, 2)
    rows = max(map(len, rounds.values()))
    figure = Figure(figsize=(max(2 * len(rounds), 5), 1.5 * rows + 1), dpi=100, layout="constrained")
    grid = figure.subplots(rows, len(rounds), squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for column, (name, pairs) in zip(grid.T, rounds.items(), strict=True):
        column[0].set_title(name, fontsize=10)
        for axes, pair in zip(column, pairs, strict=False):
            for subjects, colour in zip(pair, (TRUE, PREDICTED), strict=True):
                for points in subjects:
                    axes.plot(*points[bones].T, color=colour, linewidth=1.3)
                    axes.plot(*points.T, ".", color=colour, markersize=3)
            if np.isfinite(pair[0]).any():
                x, y, width, height = extent(pair[0].reshape(-1, 2))
                margin = 0.15 * max(width, height, 1)
                axes.set(xlim=(x - margin, x + width + margin), ylim=(y + height + margin, y - margin))
            axes.set_aspect("equal")
    marks = [Line2D([], [], color=colour) for colour in (TRUE, PREDICTED)]
    figure.legend(marks, ["truth", predicted], loc="outside lower center", ncols=2, frameon=False)
    figure.suptitle(title, parse_math=False, fontsize=11)
    with replacing(path) as scratch:
        figure.savefig(scratch)
