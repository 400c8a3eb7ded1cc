"""The clicks that posepick saves: python -m benchmarks.accuracy.effort [SET...]

Runs `posepick bench SET --live --seeds 3` on each design set, or on those named. A set's result is kept in
benchmarks/out/effort: delete it to measure again. With no argument, this then rewrites the tables and the
plot of benchmarks/reports/effort.md.
"""

import json
import sys

import numpy as np
from matplotlib.figure import Figure

import posepick
from benchmarks.common import OUT, REPORTS, SHARED, fill, ranged, table
from posepick.bench.effort_saving import effort_comparisons, marks_read, tolerance_of
from posepick.bench.summary import BenchRun, curve_of

DESIGN = ("campus", "actions", "hands", "horse", "treadmill", "openfield")
GROUPS = {"People and hands": DESIGN[:3], "Animals": DESIGN[3:], "All six": DESIGN}
RESULTS, PAGE = OUT / "effort", REPORTS / "effort.md"


def measured(name):
    """Our runs, and the reference's."""
    if not (path := RESULTS / f"{name}-live.json").exists():
        posepick.benchmark(SHARED / "data" / name, live=True, seeds=3, out=RESULTS)
    result = json.loads(path.read_bytes())
    assert result["settings"]["reference"] == "stored", f"Measure the reference of {name} first."
    return tuple([BenchRun(**run) for run in result[side]] for side in ("runs", "reference"))


def cells(comparisons):
    """From a `Comparison` for each subset of the seeds, as an array."""
    flag = "†" if comparisons[0, 3] else "*" if comparisons[0, 2] else ""
    saving = ranged(comparisons[:, 0], ".2f", np.exp) + flag
    return [saving, ranged(comparisons[:, 1], ".0%")]


def clicks_a_frame(runs):
    """In the last round that all seeds reached."""
    *_, before, last = curve_of(runs)
    return (last.clicks - before.clicks) / (last.labels - before.labels), f"{before.labels + 1}-{last.labels}"


def savings(results):
    rows, found = [], {}
    for name, (runs, reference) in results.items():
        at = marks_read(runs, reference)
        found[name] = np.array(effort_comparisons(runs, reference, at))
        (ours, frames), scratch = clicks_a_frame(runs), curve_of(reference)[-1]
        facts = [", ".join(f"{clicks:,}" for clicks in at), f"{tolerance_of(reference):.3f}"]
        facts += [f"{ours:.1f} (frames {frames})", f"{scratch.clicks / scratch.labels:.1f}"]
        rows.append([f"`{name}`", *cells(found[name]), *facts])
    for group, names in GROUPS.items():
        rows.append([f"**{group}**", *cells(np.mean([found[name] for name in names], axis=0)), *[""] * 4])
    titles = (
        "Set",
        "Effort saving",
        "Less error",
        "Read at clicks",
        "Tolerance",
        "Clicks a frame",
        "From scratch",
    )
    return table(titles, rows)


def plot(results):
    figure = Figure(figsize=(11, 6.2), dpi=100, layout="constrained")
    for axes, (name, sides) in zip(figure.subplots(2, 3).ravel(), results.items(), strict=True):
        for runs, title, colour in zip(sides, ("posepick", "reference"), ("C0", "0.35"), strict=True):
            curve = curve_of(runs)
            axes.plot([p.clicks for p in curve], [p.error for p in curve], "o-", color=colour, label=title)
            axes.plot(
                [run.clicks for run in runs], [run.error for run in runs], ".", color=colour, alpha=0.35
            )
        axes.set(title=name, xscale="log", ylim=(0, None))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(alpha=0.25)
    figure.axes[0].legend(frameon=False)
    figure.supxlabel("clicks")
    figure.supylabel("mean test error (share of the subject's size)")
    figure.savefig(PAGE.with_suffix(".png"))


if __name__ == "__main__":
    results = {name: measured(name) for name in sys.argv[1:] or DESIGN}
    if not sys.argv[1:]:
        fill("savings", savings(results), PAGE)
        plot(results)
