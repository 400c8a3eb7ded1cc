"""Which frame of the video each point is of. NWB gives times, and its writers mean different things by them.

Most have a row for every frame, and then a row's place is its frame. SLEAP's leave out what was not found,
so their frames are worked out from the times. Tools that had no video give frame numbers as the times.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posepick.core.errors import PosepickError
from posepick.formats.probe import check_size
from posepick.formats.tools.nwb.contents import Series

Frames = range | np.ndarray
"""The frame of each of a series' first rows, ascending."""
_SAMPLE = 1000
_OFF_FRAME = 0.2
"""A time may be this share of a frame away from its frame's."""


@dataclass
class Timing:
    frames: list[Frames]
    """For each series."""
    length: int | None = None
    """The video's number of frames, if there is a row for each."""
    notes: list[str] = field(default_factory=list)


def timing_of(file: Any, series: Sequence[Series], *, skips_frames: bool) -> Timing:
    """For the series of one video."""
    starts = [_times(file, each, _SAMPLE) for each in series]
    alike = len({each.length for each in series}) == 1
    alike = alike and all(np.array_equal(times, starts[0], equal_nan=True) for times in starts)
    if _are_frame_numbers(starts) and any(each.timestamps or each.rate for each in series):
        timing = _on_grid(file, series, [1.0])
    elif skips_frames or not alike:
        timing = _on_grid(file, series, _likely_rates(file, series))
    else:
        timing = None
    if timing:
        return timing
    first = starts[0][0]
    if not alike or (skips_frames and first != 0):
        raise PosepickError(
            "It leaves out some frames, and its times follow no even frame rate, so its points cannot be put "
            "on their frames. Give the file that it was made from, such as SLEAP's .slp."
        )
    notes = [f"its times start at {first:g} s, and its first row was taken for frame 0"] if first else []
    if skips_frames:
        notes.append("its times follow no even frame rate, so it was taken to have a row for every frame")
    return Timing([range(each.length) for each in series], series[0].length, notes)


def _times(file: Any, series: Series, most: int | None = None) -> np.ndarray:
    """sleap-io rounds a rate down, and one of 0 tells only the first row's time."""
    if series.timestamps:
        return np.asarray(file[series.timestamps][:most], float)
    if not series.rate:
        return np.array([series.start])
    return series.start + np.arange(min(series.length, most or series.length)) / series.rate


def _are_frame_numbers(starts: list[np.ndarray]) -> bool:
    """They are whole, and some are neighbours."""
    times = np.unique(np.concatenate(starts))
    return bool((times == np.rint(times)).all() and (len(times) == 1 or np.diff(times).min() == 1))


def _likely_rates(file: Any, series: Sequence[Series]) -> list[float]:
    """From the series with the most timestamps, or else from the highest rate."""
    stamped = [each for each in series if each.timestamps and each.length > 1]
    stated = max(each.rate for each in series)
    # sleap-io writes 29 for 29.97, and often for 30.
    rounded_up = [stated + 1, (stated + 1) / 1.001] if stated % 1 == 0 < stated else []
    rates = [*rounded_up, stated] if stated % 5 == 4 else [stated, *rounded_up]
    if stamped:
        rates.insert(0, _measured_rate(_times(file, max(stamped, key=lambda each: each.length))))
    return [rate for rate in rates if 0 < rate < np.inf]


def _measured_rate(times: np.ndarray) -> float:
    """Taking the shortest steps for one frame. 0 if the times do not ascend."""
    steps = np.diff(times)
    if not (np.isfinite(steps) & (steps > 0)).all():
        return 0
    period = steps[steps < 1.5 * steps.min()].mean()
    return float(np.rint(steps / period).sum() / steps.sum())


def _on_grid(file: Any, series: Sequence[Series], rates: list[float]) -> Timing | None:
    """At the first of `rates` that puts every time on a frame."""
    for rate in rates:
        found: list[Frames] = []
        while len(found) < len(series) and (frames := _frames(file, series[len(found)], rate)) is not None:
            found.append(frames)
        if len(found) < len(series):
            continue
        notes = [f"its frames were worked out from its times, at {rate:.6g} a second"] if rate != 1 else []
        if lost := sum(each.length - len(frames) for each, frames in zip(series, found, strict=True)):
            notes.append(f"{lost:,} points were left out, since a rate of 0 gives them no time")
        return Timing(found, notes=notes)
    return None


def _frames(file: Any, series: Series, rate: float) -> Frames | None:
    """None if its times are not those of frames at this rate."""
    exact = (_times(file, series) if series.timestamps else np.array([series.start])) * rate
    if not np.isfinite(exact).all():
        return None
    frames = np.rint(exact)
    if np.abs(exact - frames).max() > _OFF_FRAME or frames[0] < 0 or (frames[1:] <= frames[:-1]).any():
        return None
    first, last = int(frames[0]), int(frames[-1])
    check_size(last, 0)
    if series.timestamps or (not series.rate and rate >= 1):
        return range(first, last + 1) if last - first == len(frames) - 1 else frames.astype(np.int32)
    step = max(round(rate / series.rate), 1) if series.rate else 1
    if abs(rate / step - series.rate) > 1.01:  # More than rounding it down would make.
        return None
    check_size(first + step * series.length, 0)
    return range(first, first + step * series.length, step)
