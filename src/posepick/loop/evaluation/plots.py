"""The report's plots, as SVG. report.html holds their styles."""

from html import escape
from itertools import accumulate

from posepick.loop.evaluation.effort import Spent
from posepick.loop.evaluation.status import Status

_WIDTH, _LEFT, _RIGHT, _TOP, _BELOW = 720, 56, 696, 14, 44


class _Axes:
    """Both start at 0, and the one across counts something."""

    def __init__(self, most_x: float, most_y: float, height: int) -> None:
        self._columns, self._rows = _ticks(1.04 * most_x, whole=True), _ticks(most_y)
        self._height, self._bottom = height, height - _BELOW

    def x(self, value: float) -> float:
        return round(_LEFT + value / self._columns[-1] * (_RIGHT - _LEFT), 1)

    def y(self, value: float) -> float:
        return round(self._bottom - value / self._rows[-1] * (self._bottom - _TOP), 1)

    def line(self, points: list[tuple]) -> str:
        path = " ".join(f"{self.x(x)},{self.y(y)}" for x, y, *_ in points)
        return f'<polyline points="{path}"/>'

    def dot(self, x: float, y: float, title: str) -> str:
        return f'<circle cx="{self.x(x)}" cy="{self.y(y)}" r="4"><title>{escape(title)}</title></circle>'

    def svg(self, title: str, counted: str, *drawn: str) -> str:
        x, y, height = self.x, self.y, self._height
        parts = [
            *(f'<path d="M{_LEFT} {y(v)}H{_RIGHT}" class="grid"/>' for v in self._rows),
            *(f'<text x="{_LEFT - 8}" y="{y(v) + 4}" text-anchor="end">{v:g}</text>' for v in self._rows),
            *(f'<text x="{x(n)}" y="{height - 26}" text-anchor="middle">{n:g}</text>' for n in self._columns),
            f'<text x="{(_LEFT + _RIGHT) / 2}" y="{height - 4}" text-anchor="middle">{counted}</text>',
            *drawn,
        ]
        return f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{title}">{"".join(parts)}</svg>'


def _ticks(most: float, whole: bool = False) -> list[float]:
    """Round numbers from 0 to `most` or just past it."""
    steps = (m * 10.0**power for power in range(0 if whole else -6, 12) for m in (1, 2, 5))
    step = next(step for step in steps if step * 6 >= most)
    return [i * step for i in range(int(-(-most // step)) + 1)]


def learning_curve(status: Status) -> str:
    last, gain = status.curve[-1], status.gain
    points = [(point.labels, point.error, *point.interval) for point in status.curve]
    ahead = []
    if gain:
        errors = (last.error * (1 - share) for share in (gain.share, *gain.interval[::-1]))
        ahead.append((last.labels + gain.labels, *errors))
    highest = max(status.target, *(point[3] for point in points + ahead))
    axes = _Axes(max(point[0] for point in points + ahead), highest, height=300)
    names = {point.labels: point.run for point in status.curve}

    def series(kind: str, line: list[tuple], marked: list[tuple]) -> str:
        marks = "".join(
            f'<path d="M{axes.x(n)} {axes.y(low)}V{axes.y(high)}" class="range"/>'
            + axes.dot(n, error, f"{names.get(n, kind)}, {n} labels: {error:.3g} ({low:.3g} to {high:.3g})")
            for n, error, low, high in marked
        )
        return f'<g class="{kind}">{axes.line(line)}{marks}</g>'

    plot = axes.svg(
        "Error by number of training labels",
        "training labels",
        f'<path d="M{_LEFT} {axes.y(status.target)}H{_RIGHT}" class="target"/>',
        f'<text x="{_LEFT + 6}" y="{axes.y(status.target) - 5}" class="target">target</text>',
        series("forecast", points[-1:] + ahead, ahead),
        series("measured", points, points),
    )
    forecast = " The hollow point is a forecast, relative to the last model." if gain else ""
    return f'{plot}<p class="aside">Error on the same audit frames, with 90% intervals.{forecast}</p>'


def clicks(trend: list[Spent]) -> str:
    done = list(accumulate(group.frames for group in trend))
    ours = [(n, group.clicks / group.frames) for n, group in zip(done, trend, strict=True)]
    scratch = [(n, group.scratch_clicks / group.frames) for n, group in zip(done, trend, strict=True)]
    axes = _Axes(done[-1], max(each for _, each in ours + scratch), height=200)
    dots = "".join(axes.dot(n, each, f"up to frame {n}: {each:.1f} clicks a frame") for n, each in ours)
    plot = axes.svg(
        "Clicks for a frame, as more frames were labelled",
        "frames labelled",
        f'<g class="scratch">{axes.line(scratch)}</g>',
        f'<g class="measured">{axes.line(ours)}{dots}</g>',
    )
    return (
        f'{plot}<p class="aside">Each point is the mean of the frames since the point before. The grey line '
        "is what the same labels take from scratch. Audit frames are left out.</p>"
    )
