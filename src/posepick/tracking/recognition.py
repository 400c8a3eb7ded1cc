"""Telling subjects apart by their looks, after they have met or been away.

How much each feature says is learnt from the recording: a stretch of one path shows how one subject
varies, and two at the same time show how subjects differ. So subjects that look alike are left to motion.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posepick.core.geometry import nan_mean
from posepick.tracking.appearance import LEAST_SPREAD
from posepick.tracking.motion import Encounter, Path
from posepick.tracking.timeline import Timeline

_SAMPLES = 6
_EDGE_FRAMES = 2
_MOST_REMEMBERED = 24
"""A subject's looks are the mean of about so many of its latest samples."""
_LOOK_AHEAD = 50
_SUREST = 4.0
"""The most odds that one comparison gives, in nats."""
_SUREST_MOTION = 7.0
_RETURNING, _AHEAD_OF_OTHERS = 2.5, 2.0
_MOST_CANDIDATES = 50


class Fragments:
    """The stretches of the paths between their encounters, in order of time, and their looks."""

    def __init__(self, paths: Sequence[Path], encounters: Sequence[Encounter], features: int) -> None:
        cuts = {(path.first, number) for number, path in enumerate(paths)}
        cuts |= {(each.frame, number) for each in encounters for number in each.paths}
        self.start, self.path = np.array(sorted(cuts), np.int64).reshape(-1, 2).T
        self.timeline = Timeline(zip(self.path, self.start, range(len(cuts)), strict=True))
        self.stop = np.array([path.last + 1 for path in paths], np.int64)[self.path]
        self.following = np.full(len(cuts), -1)
        order = np.argsort(self.path, kind="stable")
        goes_on = np.diff(self.path[order]) == 0
        earlier, later = order[:-1][goes_on], order[1:][goes_on]
        self.stop[earlier], self.following[earlier] = self.start[later], later
        self.count, self.total = np.zeros((2, len(cuts), features), np.float32)
        self._squares = np.zeros(features)

    def is_sampled(self, fragment: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """At multiples of a power of 2, so that fragments share the frames that must be decoded."""
        start, stop = self.start[fragment] + _EDGE_FRAMES, self.stop[fragment] - _EDGE_FRAMES
        stride = 2 ** np.log2(np.maximum((stop - start) / _SAMPLES, 2)).astype(np.int64)
        return (frame % stride == 0) & (frame >= start) & (frame < stop)

    def add(self, fragments: np.ndarray, features: np.ndarray) -> None:
        np.add.at(self.count, fragments, ~np.isnan(features))
        np.add.at(self.total, fragments, np.nan_to_num(features))
        self._squares += np.nansum(features**2, axis=0)

    def looks(self, fragment: int | np.ndarray) -> "Looks":
        return Looks(self.total[fragment], self.count[fragment])

    def spreads(self) -> tuple[np.ndarray, np.ndarray]:
        """For each feature, its variance in one subject, and what two subjects differ by on top of that."""
        explained = (self.total.astype(float) ** 2 / self.count.clip(1)).sum(axis=0)
        freedom = (self.count - 1).clip(0).sum(axis=0)
        within = (self._squares - explained).clip(0) / freedom.clip(1) + LEAST_SPREAD**2
        seen = np.flatnonzero(self.count.any(axis=1))
        together = self.start[seen[1:]] < self.stop[seen[:-1]]
        gap, scale = self.looks(seen[:-1][together]).gap_to(self.looks(seen[1:][together]))
        return within, np.nan_to_num(nan_mean(gap**2 - scale * within, 0)).clip(0)


@dataclass(frozen=True)
class Looks:
    total: np.ndarray
    count: np.ndarray

    def __add__(self, later: "Looks") -> "Looks":
        kept = np.minimum(_MOST_REMEMBERED / self.count.clip(1), 1)
        return Looks(self.total * kept + later.total, self.count * kept + later.count)

    def gap_to(self, other: "Looks") -> tuple[np.ndarray, np.ndarray]:
        """The difference of the means, and its variance over one sample's if both are of one subject."""
        ours, theirs = (np.where(each.count > 0, each.count, np.nan) for each in (self, other))
        return self.total / ours - other.total / theirs, 0.5 + 1 / ours + 1 / theirs


class Recogniser:
    """Goes through the fragments in order, and says whose each is. A subject has its first path's number."""

    def __init__(self, fragments: Fragments, paths: Sequence[Path], returning: bool) -> None:
        """With `returning`, a new path may be a subject whose path has ended."""
        self._fragments, self._paths, self._returning = fragments, paths, returning
        self._within, self._between = fragments.spreads()
        self._subject = list(range(len(paths)))
        self._looks: dict[int, Looks] = {}
        self._recent: deque[int] = deque(maxlen=_MOST_CANDIDATES)
        self.doubts: list[Encounter] = []
        """Between subjects, with the odds that remain."""

    def run(self, encounters: Sequence[Encounter]) -> np.ndarray:
        """Each fragment's subject."""
        fragments, due = self._fragments, defaultdict(list)
        for encounter in encounters:
            due[encounter.frame].append(encounter)
        subjects = np.empty(len(fragments.path), np.int64)
        for fragment, (start, path) in enumerate(
            zip(fragments.start.tolist(), fragments.path.tolist(), strict=True)
        ):
            for encounter in due.pop(start, ()):
                self._decide(encounter)
            if self._returning and start == self._paths[path].first:
                self._welcome(path, start)
            subjects[fragment] = subject = self._subject[path]
            looks = fragments.looks(fragment)
            self._looks[subject] = self._looks[subject] + looks if subject in self._looks else looks
        return subjects

    def _decide(self, encounter: Encounter) -> None:
        a, b = encounter.paths
        subjects = self._subject[a], self._subject[b]
        after = [self._ahead(path, encounter.frame) for path in (a, b)]
        (stays_a, takes_b), (takes_a, stays_b) = (
            [self._odds(who, each) for each in after] for who in subjects
        )
        odds = min(encounter.odds, _SUREST_MOTION) + stays_a + stays_b - takes_a - takes_b
        if odds < 0:
            self._subject[b], self._subject[a] = subjects
        self.doubts.append(replace(encounter, paths=subjects, odds=abs(odds)))

    def _welcome(self, path: int, frame: int) -> None:
        looks = self._ahead(path, frame)
        away = [n for n in self._recent if self._paths[n].last < frame]
        ranked = sorted(((self._odds(self._subject[n], looks), n) for n in away), reverse=True)
        (odds, earlier), (second, _) = [*ranked, (0.0, -1), (0.0, -1)][:2]
        if odds >= _RETURNING and odds - second >= _AHEAD_OF_OTHERS:
            self._subject[path], self._subject[earlier] = self._subject[earlier], self._subject[path]
            self._recent.remove(earlier)
        self._recent.append(path)

    def _ahead(self, path: int, frame: int) -> Looks:
        """Of the path's first fragment from this frame on that was sampled, if that comes soon."""
        fragments = self._fragments
        fragment = int(fragments.timeline.at(path, frame))
        while not fragments.count[fragment].any() and (later := fragments.following[fragment]) >= 0:
            if fragments.start[later] > frame + _LOOK_AHEAD:
                break
            fragment = later
        return fragments.looks(fragment)

    def _odds(self, subject: int, looks: Looks) -> float:
        """That these are the subject's looks, and not another's."""
        gap, scale = self._looks[subject].gap_to(looks)
        same, other = scale * self._within, scale * self._within + self._between
        odds = 2.5 * (np.log1p(gap**2 / other / 4) - np.log1p(gap**2 / same / 4)) + np.log(other / same) / 2
        # Features say much the same, so their odds do not simply add up.
        telling = int(np.count_nonzero(np.nan_to_num(odds)))
        return float(np.clip(np.nansum(odds) / max(telling, 1) ** 0.5 * 1.5, -_SUREST, _SUREST))
