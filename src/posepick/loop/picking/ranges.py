"""Moments and stretches of footage as a user writes them: `90s`, `1:30`, `300-600f`, `cam@1:00-`."""

import re
from dataclasses import dataclass

import numpy as np

from posepick.core.errors import UsageError
from posepick.project import Project, Source

_FRAME = re.compile(r"([0-9]{1,12})f")
_SECONDS = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?)s")
_CLOCK = re.compile(r"[0-9]{1,9}(?::[0-5][0-9]){1,2}(?:\.[0-9]+)?")
_BARE = re.compile(r"[0-9.]+")
_SLACK = 0.001
"""Seconds. Some containers round their timestamps to this."""


@dataclass(frozen=True)
class Moment:
    value: float
    is_frame: bool

    @classmethod
    def parse(cls, text: str) -> "Moment | None":
        if frame := _FRAME.fullmatch(text):
            return cls(int(frame[1]), True)
        if seconds := _SECONDS.fullmatch(text):
            return cls(float(seconds[1]), False)
        if _CLOCK.fullmatch(text):
            return cls(sum(float(part) * 60**i for i, part in enumerate(reversed(text.split(":")))), False)
        return None


@dataclass(frozen=True)
class Range:
    """Both ends belong to it. An end that is None is the footage's own."""

    text: str
    first: Moment | None
    last: Moment | None

    @classmethod
    def parse(cls, text: str, bare: str = "") -> "Range":
        """`A-B`, `A-`, `-B` or one moment. A number with no unit takes the other end's, or else `bare`."""
        ends = [end.strip() for end in text.lower().replace("\N{EN DASH}", "-").split("-")]
        unit = next((end[-1] for end in ends if end.endswith(("s", "f"))), bare)
        unit = "s" if ends[0] == "0" and ":" in text else unit
        moments = [Moment.parse(end + unit if _BARE.fullmatch(end) else end) for end in ends]
        if len(ends) > 2 or not any(ends) or any(end and not m for end, m in zip(ends, moments, strict=True)):
            raise UsageError(
                f"Cannot read {text!r} as a time or a range. Write seconds as 90-120s, "
                "a clock as 1:30-2:00 or 1:00:00-, and frames as 300-600f."
            )
        first, last = moments[0], moments[-1]
        if first and last and first.is_frame != last.is_frame:
            raise UsageError(f"The range {text} mixes frames and time. Give both ends in the same unit.")
        if first and last and first.value > last.value:
            raise UsageError(f"The range {text} ends before it starts.")
        return cls(text.strip(), first, last)

    @property
    def is_timed(self) -> bool:
        return any(end and not end.is_frame for end in (self.first, self.last))

    def frames(self, project: Project, source: Source) -> range:
        """Its frames in a source, by each frame's own timestamp. One moment gives the frame on show then."""
        low, high = self.first.value if self.first else 0, self.last.value if self.last else np.inf
        if not self.is_timed:
            return range(int(low), int(min(high + 1, source.frames)))
        times = project.sources.media(source).times
        if times is None:
            raise UsageError(
                f"{source.path} has no frame times, so {self.text} means nothing in it. "
                "Give frames, such as 300-600f, or name the videos: VIDEO@START-END."
            )
        stop = int(np.searchsorted(times, high + _SLACK))
        if self.first == self.last and low < duration(times) - _SLACK:
            return range(stop - 1, stop)
        return range(int(np.searchsorted(times, low - _SLACK)), stop)


def duration(times: np.ndarray) -> float:
    """Seconds until the last frame has been shown for as long as the one before it."""
    return float(2 * times[-1] - times[-2:][0])


def extent(project: Project, source: Source) -> str:
    """What a range in this source can hold, for a message."""
    times = project.sources.media(source).times
    seconds = "" if times is None else f", or 0-{times[-1]:.2f}s"
    return f"{source.name} has 0-{source.frames - 1}f{seconds}"
