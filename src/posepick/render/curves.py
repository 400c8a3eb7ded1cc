"""Learning curves as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from posepick.core.files import replacing

_REFERENCES = ("random", "reference")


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
        colour, dashes = ("0.35", "--") if curve.name in _REFERENCES else (None, "-")
        errors = np.array(curve.errors, float)
        (line,) = axes.plot(curve.spent, errors, marker="o", label=curve.name, color=colour, linestyle=dashes)
        if any(curve.intervals):
            low, high = np.array([each or (np.nan, np.nan) for each in curve.intervals]).T
            axes.fill_between(curve.spent, low.clip(0), high, color=line.get_color(), alpha=0.13, linewidth=0)
    axes.set_xscale("log")
    ticks = sorted({round(spent) for curve in curves for spent in curve.spent})
    if any(later < 1.2 * earlier for earlier, later in pairwise(ticks)):
        ticks = [round(spent) for spent in max(curves, key=lambda curve: len(curve.spent)).spent]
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
