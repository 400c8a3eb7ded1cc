"""Making tracks agree with the identities that a person has given to poses."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from posepick.tracking.motion import Encounter
from posepick.tracking.timeline import Timeline

SURE_ODDS = 4.0
"""In nats. An encounter with lower odds is listed for the user to check."""
Returns = dict[int, list[tuple[int, int]]]
"""By subject, the frames in which it came back, each with how long it had been away."""


class Mark(NamedTuple):
    """A person says that this subject has this name in this frame."""

    frame: int
    subject: int
    name: str


class Naming:
    """Gives each subject a track in each frame. A track has its first subject's number.

    Where a mark contradicts an earlier one, two subjects exchange tracks at their most doubtful encounter
    between the two marks. If they had none, they do so after the longest absence, or else at the later mark.
    """

    def __init__(
        self, spans: dict[int, range], doubts: Sequence[Encounter], returns: Returns, fixed: bool
    ) -> None:
        """`spans` are the subjects' frames. Unless their number is `fixed`, a new name is a new subject."""
        self._spans, self._returns, self._fixed = dict(spans), returns, fixed
        self._track = {subject: subject for subject in spans}
        self._holder = dict(self._track)
        self._changes = [(subject, 0, subject) for subject in spans]
        self._known_until = dict.fromkeys(spans, -1)
        self._met: dict[frozenset[int], list[Encounter]] = defaultdict(list)
        for doubt in doubts:
            self._met[frozenset(doubt.paths)].append(doubt)
        self.tracks: dict[str, int] = {}
        """By name."""
        self.settled: set[int] = set()
        """The ids of the encounters that the marks leave no doubt about."""
        self.overruled: set[int] = set()
        """The frames of the marks that contradict what the tracker was sure of."""

    def obey(self, marks: Iterable[Mark]) -> Timeline:
        for mark in sorted(marks):
            if mark.name not in self.tracks:
                self.tracks[mark.name] = self._unnamed(mark)
            if (other := self._holder[self.tracks[mark.name]]) != mark.subject:
                self._exchange(mark, other)
            else:
                self._confirm(mark)
            self._known_until[mark.subject] = mark.frame
        return Timeline(self._changes)

    def _unnamed(self, mark: Mark) -> int:
        """The track for a name that comes for the first time."""
        named = set(self.tracks.values())
        if self._track[mark.subject] not in named:
            return self._track[mark.subject]
        others = [subject for subject, track in self._track.items() if track not in named]
        met = [(doubt.odds, other) for other in others for doubt in self._since_known(mark, other)]
        if met or (others and self._fixed):
            return self._track[min(met)[1] if met else others[0]]
        new = max(self._track) + 1
        self._track[new], self._holder[new], self._known_until[new] = new, new, -1
        self._spans[new] = range(mark.frame, mark.frame)
        return new

    def _since_known(self, mark: Mark, other: int) -> list[Encounter]:
        met = self._met.get(frozenset((mark.subject, other)), [])
        since = max(self._known_until[mark.subject], self._known_until[other])
        first, last = (bisect_right(met, frame, key=lambda each: each.frame) for frame in (since, mark.frame))
        return met[first:last]

    def _exchange(self, mark: Mark, other: int) -> None:
        subject, frame = mark.subject, mark.frame
        known = max(self._known_until[subject], self._known_until[other])
        if self._spans[other].stop <= self._spans[subject].start and known < self._spans[subject].start:
            frame = self._spans[subject].start  # It has come back.
        elif met := self._since_known(mark, other):
            weakest = min(met, key=lambda each: each.odds)
            frame = weakest.frame
            self.settled |= {id(weakest)} if len(met) == 1 else set()
            self.overruled |= {mark.frame} if weakest.odds >= SURE_ODDS else set()
        elif absences := [(away, at) for at, away in self._returns.get(subject, ()) if known < at <= frame]:
            frame = max(absences)[1]
        else:
            self.overruled.add(frame)
        self._track[subject], self._track[other] = self._track[other], self._track[subject]
        for each in (subject, other):
            self._holder[self._track[each]] = each
            self._changes.append((each, frame, self._track[each]))
        self._known_until[other] = max(self._known_until[other], frame - 1)

    def _confirm(self, mark: Mark) -> None:
        """A lone encounter between two marks that agree went as the tracker said."""
        if self._known_until[mark.subject] >= 0:
            for pair in (pair for pair in self._met if mark.subject in pair):
                (other,) = pair - {mark.subject}
                if len(met := self._since_known(mark, other)) == 1:
                    self.settled.add(id(met[0]))
