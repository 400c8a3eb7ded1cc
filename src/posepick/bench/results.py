"""What a benchmark gives, and the files that it writes."""

import json
import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from posepick.bench.replay import Trace
from posepick.bench.summary import BenchRun, Point, Summary
from posepick.core.files import replacing
from posepick.core.skeleton import Skeleton
from posepick.render.plots import Curve, plot_curves, plot_picks


@dataclass(frozen=True)
class Benchmark:
    settings: dict[str, Any]
    runs: list[BenchRun]
    reference: list[BenchRun]
    """The runs that the savings are measured against."""
    summary: dict[str, Summary]
    files: list[Path]
    notes: list[str]


@dataclass(frozen=True)
class Findings:
    """A `Benchmark` before it is written."""

    settings: dict[str, Any]
    runs: list[BenchRun]
    reference: list[BenchRun]
    summary: dict[str, Summary]
    curves: dict[str, list[Point]]
    notes: list[str]
    traces: dict[str, Trace] = field(default_factory=dict)


def write(found: Findings, settings: dict[str, Any], skeleton: Skeleton, stem: Path) -> Benchmark:
    files = [Path(f"{stem}.json"), Path(f"{stem}.png")]
    for name, trace in found.traces.items():
        files += _write_trace(trace, skeleton, name, stem)
    result = Benchmark(
        settings | found.settings, found.runs, found.reference, found.summary, files, found.notes
    )
    with replacing(files[0]) as scratch:
        scratch.write_text(json.dumps(asdict(result), default=os.fspath, indent=1))
    live = settings["live"]
    curves = [
        Curve(
            name, *zip(*((p.clicks if live else p.labels, p.error, p.interval) for p in points), strict=True)
        )
        for name, points in found.curves.items()
    ]
    title = "{set}, on {on}".format(**settings)
    title += f": mean of {settings['seeds']} seeds, with 95% intervals" if settings["seeds"] > 1 else ""
    plot_curves(curves, title, files[1], "clicks" if live else "labelled frames")
    return result


def _write_trace(trace: Trace, skeleton: Skeleton, name: str, stem: Path) -> list[Path]:
    """The poses that were picked, and whatever the strategy kept, such as a team."""
    folder = Path(f"{stem}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:80]}")
    for file, content in trace.state.items():
        with replacing(folder / file) as scratch:
            scratch.write_bytes(content)
    if not trace.poses:
        return []
    plot_picks(trace.poses, skeleton.edges, f"First picks of {name}, by round", folder / "picks.png")
    return [folder / file for file in (*trace.state, "picks.png")]
