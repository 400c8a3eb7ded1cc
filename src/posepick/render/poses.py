"""The poses picked in each round, as bare skeletons: the truth, and what the model made of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from posepick.core.files import replacing
from posepick.core.geometry import extent, spanning_edges

TRUE, PREDICTED = "#1565c0", "#e53935"
Pair = tuple[np.ndarray, np.ndarray]
"""A frame's true and predicted (subjects, K, 2) points."""


def plot_picks(
    rounds: Mapping[str, Sequence[Pair]], edges: Sequence[tuple[int, int]], title: str, path: Path
) -> None:
    """A column for each named round, and a row for each of its frames."""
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
    figure.legend(
        marks, ["truth", "predicted before labelling"], loc="outside lower center", ncols=2, frameon=False
    )
    figure.suptitle(title, parse_math=False, fontsize=11)
    with replacing(path) as scratch:
        figure.savefig(scratch)
