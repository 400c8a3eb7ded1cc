"""What is at an export's destination already, and which of it is ours to bring up to date."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Clip, PoseFile, Row
from posepick.loop.matching.match_sources import Placer
from posepick.loop.merging.file_labels import file_labels
from posepick.loop.merging.former_origin import FROM_CORNER
from posepick.loop.merging.label_changes import FileLabel
from posepick.loop.merging.three_way import Merge
from posepick.project import Frame, Project


@dataclass(frozen=True)
class Found:
    """A frame's row at the destination. If it is neither stale nor theirs, it is up to date."""

    row: Row
    stale: bool = False
    theirs: Poses | None = None
    """Someone else's subjects, which stay."""
    complete: bool = False
    blank: bool = False


@dataclass
class Survey:
    """By frame id."""

    found: dict[int, Found] = field(default_factory=dict)
    dropped: dict[Row, int] = field(default_factory=dict)
    edited: dict[Row, int] = field(default_factory=dict)
    removed: dict[int, Path] = field(default_factory=dict)
    """The frames whose rows someone has taken out, each with its file."""
    accounted: set[Path] = field(default_factory=set)


class Surveyor:
    def __init__(self, project: Project, overwrite: bool) -> None:
        self._project, self._overwrite = project, overwrite
        self.survey = Survey()
        self.merges: dict[Path, Merge] = {}

    def look_at_labels(self, paths: list[Path]) -> None:
        for merge, rows, whole in self._read(paths, "labels"):
            merge.learn_naming((frame, theirs) for _, frame, theirs in rows)
            ours = [self._label(merge, *row) for row in rows]
            self.survey.accounted |= {merge.file.path} if whole and all(ours) else set()
            gone = [] if self._overwrite or merge.file.problems else merge.removed()
            self.survey.removed |= dict.fromkeys((frame.id for frame in gone), merge.file.path)

    def look_at_queue(self, paths: list[Path], prelabels: dict[int, Poses]) -> None:
        """`prelabels` are those of the queued frames."""
        for merge, rows, whole in self._read(paths, "queue"):
            merge.learn_naming((frame, theirs) for _, frame, theirs in rows)
            ours = [self._prelabel(merge, *row, prelabels) for row in rows]
            self.survey.accounted |= {merge.file.path} if whole and all(ours) else set()

    def _label(self, merge: Merge, row: Row, frame: Frame, theirs: FileLabel) -> bool:
        """Whether the row is of a frame that the project has labelled."""
        standing = merge.standing(frame, theirs)
        if not standing.versions:
            return False
        if standing.is_edited and not self._overwrite:
            self._keep(row, frame, Found(row, theirs=standing.poses, complete=theirs.complete))
        elif standing.current is None or frame.id in self.survey.found:
            self.survey.dropped[row] = frame.id
        else:
            fresh = standing.match is standing.current and standing.poses is theirs.readings[-1]
            fresh &= not standing.current.poses.placed[:, ~theirs.columns].any()
            if merge.file.format in FROM_CORNER:  # With no base, it may have been written without the shift.
                fresh &= frame.id in merge.document.bases and merge.document.bases[frame.id].exported
            self.survey.found[frame.id] = Found(
                row, stale=not fresh, blank=standing.blank and not standing.match
            )
        return True

    def _prelabel(
        self, merge: Merge, row: Row, frame: Frame, theirs: FileLabel, prelabels: dict[int, Poses]
    ) -> bool:
        """Whether the row is of a frame that is queued, or once went out."""
        project, standing = self._project, merge.standing(frame, theirs)
        sent, queued = project.handoffs.of(frame), frame.id in prelabels
        kept = Found(row, theirs=standing.poses, complete=theirs.complete)
        # SLEAP's predicted instances cannot be edited, so any that we did not send are a model's.
        editable = merge.file.format != "sleap"
        if standing.match or theirs.untouched or theirs.is_any(sent, frame.size):
            ours = True
        elif sent and editable:
            ours = self._overwrite or theirs.is_any(project.runs.all_predictions(frame), frame.size)
            if not ours and standing.blank and queued:  # It stays cleared, and holds nothing to import.
                self.survey.found.setdefault(frame.id, kept)
                return True
            if not ours and not standing.blank:
                self._keep(row, frame, kept)
                return True
            ours = True
        else:
            machine_made = merge.file.format in ("deeplabcut", "lightning-pose")
            ours = queued and editable and (standing.blank or (frame.audit and machine_made))
        if ours and queued and frame.id not in self.survey.found:
            present = replace(theirs, readings=theirs.readings[-1:])
            self.survey.found[frame.id] = Found(
                row, stale=not present.is_any([prelabels[frame.id]], frame.size)
            )
        elif ours:
            self.survey.dropped[row] = frame.id
        elif queued and editable:
            self.survey.found.setdefault(frame.id, kept)
        return ours or queued

    def _keep(self, row: Row, frame: Frame, found: Found) -> None:
        if (other := self.survey.found.get(frame.id)) and other.theirs is None:
            self.survey.dropped[other.row] = frame.id
        self.survey.edited[row], self.survey.found[frame.id] = frame.id, found

    def _read(
        self, paths: list[Path], what: str
    ) -> Iterator[tuple[Merge, list[tuple[Row, Frame, FileLabel]], bool]]:
        """Each file's rows that are frames of the project, and whether those are all that it has.

        They are found as `import` would find them, in a rehearsal, since placing a row may add its source.
        """
        if not paths:
            return
        with Project.rehearsal(self._project.home) as rehearsal:
            for path in paths:
                try:
                    file = formats.read(path)
                    rows, whole = self._rows(rehearsal, file, what)
                except PosepickError:  # Then none of it is ours, and the writer says what is wrong.
                    continue
                merge = self.merges[path] = Merge(self._project, file)
                merge.seen = {frame.id for _, frame, _ in rows}
                yield merge, rows, whole

    def _rows(
        self, rehearsal: Project, file: PoseFile, what: str
    ) -> tuple[list[tuple[Row, Frame, FileLabel]], bool]:
        project, placer = self._project, Placer(rehearsal, [])
        file, ours = placer.settled(file), project.need_skeleton()
        if not file.named and len(file.skeleton) != len(ours):
            return [], not file.has_instances()
        skeleton = project.keypoints.in_our_words(file.skeleton) if file.named else ours
        predicted = what == "queue" and file.format in ("deeplabcut", "lightning-pose", "sleap")
        clips = [clip for clip in file.clips if (clip.kind == "predictions") == predicted]
        rows: list[tuple[Row, Frame, FileLabel]] = []
        earlier: list[Clip] = []
        for clip in clips:
            places = {}
            with suppress(PosepickError):
                places = placer.places(file, self._held(clip)) if len(self._held(clip).frames) else {}
            for number, (place, theirs) in file_labels(
                rehearsal, file, clip, places, skeleton, False
            ).items():
                rehearsed = rehearsal.frames.find(place.source, place.frame)
                if frame := rehearsed and project.frames.get(rehearsed.id):
                    rows.append((_row(file, clip, number, earlier), frame, theirs))
            earlier.append(clip)
        return rows, not file.problems and len(rows) == sum(len(clip.frames) for clip in file.clips)

    def _held(self, clip: Clip) -> Clip:
        """Without the frames of a video that no source holds, of which a file may have millions."""
        if clip.images or clip.embedded:
            return clip
        return replace(clip, frames=clip.frames[np.isin(clip.frames, self._project.frames.numbers())])


def _row(file: PoseFile, clip: Clip, number: int, earlier: list[Clip]) -> Row:
    def image(of: Clip) -> str | None:
        return of.images[number] if of.images and number < len(of.images) else None

    namesakes = sum((c.video, image(c)) == (clip.video, image(clip)) and number in c.frames for c in earlier)
    return Row(file.path, clip.video, number, image(clip), clip.tags.get(number, {}).get("id"), namesakes)
