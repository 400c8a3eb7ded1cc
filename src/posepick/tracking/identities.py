"""Identities for one kind of subject in one recording: by motion, then by looks, then as a person says.

The recording is read once for each of these, and once more for the result. Besides a byte or two for each
pose, memory grows only with the number of encounters.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from posepick.core.matching import assign, pairs_within
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.tracking.appearance import describe, feature_count
from posepick.tracking.bodies import Bodies, compare
from posepick.tracking.motion import Encounter, Follower
from posepick.tracking.naming import SURE_ODDS, Mark, Naming, Returns
from posepick.tracking.recognition import Fragments, Recogniser

Blocks = Callable[[str], Iterable[tuple[range, Poses]]]
"""Reads the poses anew, in the same blocks each time, and reports that as the progress of a task."""
Pictures = Callable[[list[int]], Iterable[tuple[int, np.ndarray]]]
"""Decodes those of some frames that it can, in order."""

_FEWEST_POSES = 5
"""Where subjects come and go, a shorter path is taken to be false."""
_SAME_POSE = 0.5
"""In subject sizes: how near a pose must be to one that a person has named."""
_FEWEST_CONTRADICTIONS, _MOST_CONTRADICTED = 3, 0.2


@dataclass(frozen=True)
class Guidance:
    """What is known besides the poses. Of `labels` and `mends`, only the named poses count."""

    pictures: Pictures | None = None
    labels: Poses | None = None
    mends: Poses | None = None
    """These are obeyed whatever they say."""


class Identities:
    """Tracks are numbered in no particular way."""

    def __init__(self, blocks: Blocks, skeleton: Skeleton, subjects: int | None, guidance: Guidance) -> None:
        self.blocks, self.skeleton, self.subjects, self.guidance = blocks, skeleton, subjects, guidance
        self.poses = 0
        """How many are on a track."""
        self.names: dict[int, str | None] = {}
        """For each track, in order of appearance: the name that a person gave it, or else its poses had."""
        self.doubts: list[Encounter] = []
        """Between tracks."""
        self.labels_ignored = False
        """Whether the labels' identities were found to change from frame to frame at random."""
        self._follow()
        self._look()
        self._name()

    def of_block(self, frames: range, frame: np.ndarray) -> np.ndarray:
        """(N,) the track, or -1, of each pose in a block, given its `frame`."""
        rows, fragments = self._fragments_in(frames, frame)
        tracks = np.full(len(frame), -1)
        tracks[rows] = self._timeline.at(self._subject[fragments], frame[rows])
        return tracks

    def _follow(self) -> None:
        self._follower = follower = Follower(self.subjects)
        self._paths: dict[int, np.ndarray] = {}
        for frames, poses in self.blocks("Tracking"):
            paths = follower.follow(poses)
            self._paths[frames.start] = paths.astype(np.min_scalar_type(-len(follower.paths) - 1))
        lengths = np.array([path.poses for path in follower.paths], int)
        fewest = 1 if self.subjects else min(_FEWEST_POSES, lengths.max(initial=1))
        self._real = np.append(lengths >= fewest, False)
        real = (each for each in follower.encounters if self._real[list(each.paths)].all())
        self._encounters = sorted(real, key=lambda each: each.frame)
        self._fragments = Fragments(follower.paths, self._encounters, feature_count(self.skeleton))
        self.poses = int(lengths[self._real[:-1]].sum())

    def _fragments_in(self, frames: range, frame: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of a block that are on a path, and their fragments."""
        paths = self._paths[frames.start]
        rows = np.flatnonzero(self._real[paths])
        return rows, self._fragments.timeline.at(paths[rows], frame[rows])

    def _look(self) -> None:
        """Gather the fragments' looks, the names that their poses came with, and a person's marks."""
        self._votes: Counter[tuple[int, str]] = Counter()
        self._marks: dict[str, list[Mark]] = {"labels": [], "mends": []}
        needs_looks = self._encounters or self.subjects is None
        for frames, poses in self.blocks("Telling subjects apart"):
            rows, fragments = self._fragments_in(frames, poses.frame)
            poses = poses[rows] if len(rows) < len(poses) else poses
            self._count_names(poses, fragments)
            for kind, marks in self._marks.items():
                marks += _marks(getattr(self.guidance, kind), frames, poses, fragments)
            if needs_looks and (sampled := self._fragments.is_sampled(fragments, poses.frame)).any():
                self._sample(poses[sampled], fragments[sampled])

    def _count_names(self, poses: Poses, fragments: np.ndarray) -> None:
        width = len(poses.track_names)
        pairs, counts = np.unique((fragments * width + poses.track)[poses.track >= 0], return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self._votes[pair // width, poses.track_names[pair % width]] += count

    def _sample(self, poses: Poses, fragments: np.ndarray) -> None:
        if self.guidance.pictures is None:
            self._fragments.add(fragments, describe(poses, None))
            return
        for frame, picture in self.guidance.pictures(np.unique(poses.frame).tolist()):
            self._fragments.add(fragments[poses.frame == frame], describe(poses.at(frame), picture))

    def _name(self) -> None:
        fragments = self._fragments
        recogniser = Recogniser(fragments, self._follower.paths, returning=self.subjects is None)
        self._subject = recogniser.run(self._encounters)
        real, spans = np.flatnonzero(self._real[fragments.path]), dict[int, range]()
        for subject, start, stop in np.c_[self._subject, fragments.start, fragments.stop][real].tolist():
            span = spans.get(subject, range(start, stop))
            spans[subject] = range(span.start, max(span.stop, stop))
        labels, mends = (
            [m._replace(subject=int(self._subject[m.subject])) for m in marks]
            for marks in self._marks.values()
        )

        returns: Returns = defaultdict(list)
        for frame, path, away in self._follower.returns:
            returns[int(self._subject[fragments.timeline.at(path, frame)])].append((frame, away))

        def obeying(marks: list[Mark]) -> Naming:
            naming = Naming(spans, recogniser.doubts, returns, fixed=self.subjects is not None)
            self._timeline = naming.obey(marks)
            return naming

        allowed = max(_MOST_CONTRADICTED * len({mark.frame for mark in labels}), _FEWEST_CONTRADICTIONS - 1)
        self.labels_ignored = len(obeying(labels).overruled) > allowed
        mended = {mark.frame for mark in mends}
        naming = obeying([m for m in labels if not self.labels_ignored and m.frame not in mended] + mends)
        tracks = self._timeline.at(self._subject[real], fragments.start[real])
        self.names = dict.fromkeys(tracks.tolist()) | {track: name for name, track in naming.tracks.items()}
        self._keep_names(dict(zip(real.tolist(), tracks.tolist(), strict=True)))
        for doubt in recogniser.doubts:
            if doubt.odds < SURE_ODDS and id(doubt) not in naming.settled:
                a, b = self._timeline.at(doubt.paths, doubt.frame).tolist()
                self.doubts.append(Encounter(doubt.frame, (a, b), doubt.odds))

    def _keep_names(self, track_of: dict[int, int]) -> None:
        """A track that nobody has named takes the name that most of its poses came with."""
        votes: Counter[tuple[int, str]] = Counter()
        for (fragment, name), count in self._votes.items():
            votes[track_of[fragment], name] += count
        taken = set(self.names.values())
        for (track, name), _ in votes.most_common():
            if self.names[track] is None and name not in taken:
                self.names[track] = name
                taken.add(name)


def _marks(named: Poses | None, frames: range, poses: Poses, fragments: np.ndarray) -> Iterator[Mark]:
    """The named poses of a block, each with the fragment that it lies on in the place of a subject."""
    if named is None or not len(named := named.between(frames.start, frames.stop)):
        return
    named, rows = named.with_skeleton(poses.skeleton).with_points(), np.isin(poses.frame, named.frame)
    poses, fragments = poses[rows], fragments[rows]
    i, j = pairs_within(named.frame, poses.frame)
    distance = compare(Bodies.of(named)[i], Bodies.of(poses)[j])[0]
    # Poses with no name take part, so that a named one is not matched with their subject.
    kept = assign(i, j, _SAME_POSE - distance, named.frame[i]) & (named.track[i] >= 0)
    marks = [
        Mark(int(named.frame[a]), int(fragments[b]), named.track_names[named.track[a]])
        for a, b in zip(i[kept], j[kept], strict=True)
    ]
    uses = Counter((mark.frame, mark.name) for mark in marks)
    yield from (mark for mark in marks if uses[mark.frame, mark.name] == 1)
