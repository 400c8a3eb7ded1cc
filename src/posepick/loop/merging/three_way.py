"""The three-way comparison behind `import` and `export`: a file's label, ours, and what the file last had."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from posepick.core.poses import Poses
from posepick.formats.model import PoseFile
from posepick.formats.registry import declared
from posepick.loop.matching.picture_checks import known_poses
from posepick.loop.merging.label_changes import FileLabel, unmoved_points
from posepick.project import Frame, Label, Project


@dataclass(frozen=True)
class RowState:
    """How a file's row stands to its frame's label."""

    versions: list[Label]
    naming: int
    """The naming of the keypoints that the row is written in."""
    poses: Poses
    match: Label | None
    """The version that the row has, if nobody has changed it since it was last read or written."""
    agrees: bool
    """The row has the current version."""
    reverted: bool
    """Someone has put an earlier version back."""
    prelabel: bool
    blank: bool
    blanked: bool
    """The row had a label's points, and someone has cleared them."""
    ancestor: Label | None
    """The label that a changed row was made from."""

    @property
    def current(self) -> Label | None:
        return self.versions[-1] if self.versions and not self.versions[-1].withdrawal else None

    @property
    def is_edited(self) -> bool:
        """Whether the row holds someone's work that the project lacks."""
        return not (self.match or self.prelabel or (self.blank and not self.blanked))


class Merge:
    """One file of labels beside a project."""

    def __init__(self, project: Project, file: PoseFile) -> None:
        self.project, self.file = project, file
        self.format = declared(file.format)
        self._completeness = self.format.holds.completeness
        self.document = project.documents.open(self.format.files.document(file.path))
        self.origin = file.path.resolve().as_posix()
        self.seen: set[int] = set()
        """The frames that the file has a row for."""
        self._present = self._usual = project.keypoints.naming()

    def learn_naming(self, rows: Iterable[tuple[Frame, FileLabel]]) -> None:
        """If names have been swapped, the rows that we know say what the file's other rows mean by them."""
        votes: Counter[int] = Counter()
        for frame, theirs in rows if self._present else ():
            fits = self._fits(frame, theirs, range(self._present + 1))
            best = max(fits.values())
            votes.update(naming for naming, fit in fits.items() if fit == best > min(fits.values()))
        self._usual = max(votes, key=lambda naming: (votes[naming], naming), default=self._usual)

    def _fits(self, frame: Frame, theirs: FileLabel, namings: Iterable[int]) -> dict[int, int]:
        """Under each naming, how many of a row's points are where a label or a pre-label had them."""
        ours = known_poses(self.project, frame)
        return {
            n: max((unmoved_points(theirs.readings[n], each) for each in ours), default=0) for n in namings
        }

    def _known(self, frame: Frame, versions: list[Label]) -> list[Label]:
        """The versions that the row may have if nobody has changed it. In a file that is new to us, any."""
        if (base := self.document.bases.get(frame.id)) is None:
            return versions
        return [v for v in versions if base.label <= v.id <= max(base.label, self.document.sent_label)]

    def _naming(self, frame: Frame, theirs: FileLabel, known: list[Label]) -> int:
        """That under which most points are where we had them, or else that which the row went out under."""
        if not self._present:
            return 0
        base = self.document.bases.get(frame.id)
        if base:  # An older copy of the file may have been put in its place, so its usual naming counts too.
            likely = base.naming
            options = {*range(base.naming, max(base.naming, self.document.sent_naming) + 1), self._usual}
        else:
            sent = None if known else self.project.handoffs.last_naming(frame)
            likely, options = self._usual if sent is None else sent, set(range(self._present + 1))
        fits = self._fits(frame, theirs, options)
        return max(options, key=lambda naming: (fits[naming], naming == likely, naming))

    def state_of(self, frame: Frame, theirs: FileLabel) -> RowState:
        versions = self.project.frames.versions(frame)
        known, based = self._known(frame, versions), frame.id in self.document.bases
        naming = self._naming(frame, theirs, known)
        poses = theirs.readings[naming]
        blank = self._is_blank(theirs, poses, versions)
        same = [
            v for v in versions if (blank and based if v.withdrawal else theirs.says(v, naming, frame.size))
        ]
        same = [] if theirs.other_points else same
        agrees = bool(same) and same[-1] is versions[-1]
        match = next((v for v in same if any(v is each for each in known)), versions[-1] if agrees else None)
        marked_empty = not len(poses) and (based or (theirs.stated and self._completeness != "always"))
        sent = [] if match or marked_empty else self.project.handoffs.of(frame)
        # A copy from before a correction may have been edited, and saved over the file.
        exported = based and self.document.bases[frame.id].exported
        earlier = [v for v in versions[::-1] if v.id < known[0].id] if exported and not same else []
        had_points = any(label.poses.placed.any() for label in known)
        if not based and versions and not versions[-1].withdrawal:  # No row was made from a later label.
            known = [label for label in known if label.is_imported or self.is_later(frame, label)]
        return RowState(
            versions,
            naming,
            poses,
            match,
            agrees,
            reverted=bool(same) and not match and not blank,
            prelabel=theirs.untouched or theirs.is_any(sent, frame.size),
            blank=blank,
            blanked=blank and had_points and not match and (based or self._is_copy(frame)),
            ancestor=_ancestor(poses, known + earlier, versions, based),
        )

    def _is_blank(self, theirs: FileLabel, poses: Poses, versions: list[Label]) -> bool:
        """Where a frame's mark outlasts its points, a row that has lost its subjects is blank, not empty."""
        had_subjects = any(len(label.poses) for label in versions)
        return theirs.is_blank or (self._completeness == "mark stays" and had_subjects and not len(poses))

    def _is_copy(self, frame: Frame) -> bool:
        """Whether the frame was exported to a file of this name, of which this may be a copy."""
        return Path(self.document.path).name in self.project.documents.exported_to(frame.id)

    def is_later(self, frame: Frame, label: Label) -> bool:
        """Whether the file's change to a frame came after `label`, as far as the file's time shows."""
        base = self.document.bases.get(frame.id)
        return ((base and base.edited) or self.time) > label.created

    @cached_property
    def time(self) -> float:
        return self.format.files.edited_at(self.file.path)

    def removed(self) -> list[Frame]:
        """The labelled frames whose rows someone has taken out of the file."""
        frames = (self.project.frames.get(frame) for frame in self.document.bases if frame not in self.seen)
        return [
            frame
            for frame in frames
            if frame and frame.label
            if not any(label.withdrawal for label in self._known(frame, self.project.frames.versions(frame)))
        ]


def _ancestor(poses: Poses, known: list[Label], versions: list[Label], based: bool) -> Label | None:
    """The known label with most points in common. In a tie: the base, or in a file new to us the latest."""
    labels = [label for label in (known if based else reversed(known)) if not label.withdrawal]
    nearest = max(labels, key=lambda label: unmoved_points(poses, label.poses), default=None)
    unrelated = nearest and not based and versions[-1].withdrawal and not unmoved_points(poses, nearest.poses)
    return None if unrelated else nearest
