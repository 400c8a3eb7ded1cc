"""Learning curves as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from posepick.core.files import replacing


@dataclass(frozen=True)
class Curve:
    name: str
    labels: Sequence[int]
    errors: Sequence[float | None]
    intervals: Sequence[tuple[float, float] | None] = ()


def plot_curves(curves: Sequence[Curve], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for curve in curves:
        colour, dashes = ("0.35", "--") if curve.name == "random" else (None, "-")
        errors = np.array(curve.errors, float)
        (line,) = axes.plot(
            curve.labels, errors, marker="o", label=curve.name, color=colour, linestyle=dashes
        )
        if any(curve.intervals):
            low, high = np.array([each or (np.nan, np.nan) for each in curve.intervals]).T
            axes.fill_between(
                curve.labels, low.clip(0), high, color=line.get_color(), alpha=0.13, linewidth=0
            )
    axes.set_xscale("log")
    ticks = sorted({labels for curve in curves for labels in curve.labels})
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.minorticks_off()
    axes.set(xlabel="labelled frames", ylabel="mean error (share of the subject's size)")
    axes.set_title(title, parse_math=False, fontsize=11)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if len(curves) > 1:
        axes.legend(frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)
