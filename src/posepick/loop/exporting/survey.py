"""What is at an export's destination already, and which of it is ours to bring up to date."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.declarations import Writer
from posepick.formats.model import Clip, PoseFile, Row
from posepick.loop.matching.match_sources import Placer
from posepick.loop.merging.file_labels import file_labels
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


class Survey:
    """What the files at a destination hold of the project's frames, by frame id."""

    def __init__(self, project: Project, writer: Writer, overwrite: bool) -> None:
        self._project, self._writer, self._overwrite = project, writer, overwrite
        self.merges: dict[Path, Merge] = {}
        self.found: dict[int, Found] = {}
        self.dropped: dict[Row, int] = {}
        self.edited: dict[Row, int] = {}
        self.removed: dict[int, Path] = {}
        """The frames whose rows someone has taken out, each with its file."""
        self.accounted: set[Path] = set()

    def look_at_labels(self, paths: list[Path]) -> None:
        self._look(paths, self._label, predicted=False)
        for path, merge in self.merges.items():
            if not (self._overwrite or merge.file.problems):
                self.removed |= {frame.id: path for frame in merge.removed()}

    def look_at_queue(self, paths: list[Path], queued: list[tuple[Frame, Poses]]) -> None:
        prelabels = {frame.id: poses for frame, poses in queued}
        self._look(paths, partial(self._prelabel, prelabels), predicted=self._writer.prelabels != "labels")

    def _label(self, merge: Merge, row: Row, frame: Frame, theirs: FileLabel) -> bool:
        """Whether the row is of a frame that the project has labelled."""
        state = merge.state_of(frame, theirs)
        if not state.versions:
            return False
        if state.is_edited and not self._overwrite:
            self._keep(row, frame, Found(row, theirs=state.poses, complete=theirs.complete))
        elif state.current is None or frame.id in self.found:
            self.dropped[row] = frame.id
        else:
            fresh = state.match is state.current and state.poses is theirs.readings[-1]
            fresh &= not state.current.poses.placed[:, ~theirs.columns].any()
            if theirs.holds.corner_origin:  # With no base, it may have been written without the shift.
                fresh &= frame.id in merge.document.bases and merge.document.bases[frame.id].exported
            self.found[frame.id] = Found(row, stale=not fresh, blank=state.blank and not state.match)
        return True

    def _prelabel(
        self, prelabels: dict[int, Poses], merge: Merge, row: Row, frame: Frame, theirs: FileLabel
    ) -> bool:
        """Whether the row is of a frame that is queued, or once went out."""
        project, state = self._project, merge.state_of(frame, theirs)
        sent, queued = project.handoffs.of(frame), frame.id in prelabels
        kept = Found(row, theirs=state.poses, complete=theirs.complete)
        # Where they cannot be edited, any that we did not send are a model's.
        editable = self._writer.prelabels != "predictions"
        if state.match or theirs.untouched or theirs.is_any(sent, frame.size):
            ours = True
        elif sent and editable:
            replaceable = self._overwrite or theirs.is_any(project.runs.all_predictions(frame), frame.size)
            if not replaceable and not state.blank:
                self._keep(row, frame, kept)
                return True
            ours = replaceable or not queued  # A queued frame that was cleared stays so.
        else:
            machine_made = self._writer.prelabels == "machine labels"
            ours = queued and editable and (state.blank or (frame.audit and machine_made))
        if ours and queued and frame.id not in self.found:
            present = replace(theirs, readings=theirs.readings[-1:])
            self.found[frame.id] = Found(row, stale=not present.is_any([prelabels[frame.id]], frame.size))
        elif ours:
            self.dropped[row] = frame.id
        elif queued and editable:
            self.found.setdefault(frame.id, kept)
        return ours or queued

    def _keep(self, row: Row, frame: Frame, found: Found) -> None:
        if (other := self.found.get(frame.id)) and other.theirs is None:
            self.dropped[other.row] = frame.id
        self.edited[row], self.found[frame.id] = frame.id, found

    def _look(
        self, paths: list[Path], is_ours: Callable[[Merge, Row, Frame, FileLabel], bool], predicted: bool
    ) -> None:
        """Judge each file's rows that are frames of the project.

        They are found as `import` would find them, in a rehearsal, since placing a row may add its source.
        """
        if not paths:
            return
        with Project.rehearsal(self._project.home) as rehearsal:
            for path in paths:
                try:
                    file = formats.read(path)
                    rows, whole = self._rows(rehearsal, file, predicted)
                except PosepickError:  # Then none of it is ours, and the writer says what is wrong.
                    continue
                merge = self.merges[path] = Merge(self._project, file)
                merge.seen = {frame.id for _, frame, _ in rows}
                merge.learn_naming((frame, theirs) for _, frame, theirs in rows)
                judged = [is_ours(merge, *row) for row in rows]
                if whole and all(judged):
                    self.accounted.add(path)

    def _rows(
        self, rehearsal: Project, file: PoseFile, predicted: bool
    ) -> tuple[list[tuple[Row, Frame, FileLabel]], bool]:
        """Also whether those are all the rows that the file has."""
        project, placer = self._project, Placer(rehearsal)
        file, ours = placer.settled(file), project.need_skeleton()
        if not file.named and len(file.skeleton) != len(ours):
            return [], not file.has_instances()
        skeleton = project.keypoints.in_our_words(file.skeleton) if file.named else ours
        clips = [clip for clip in file.clips if (clip.kind == "predictions") == predicted]
        rows: list[tuple[Row, Frame, FileLabel]] = []
        for i, clip in enumerate(clips):
            places, held = {}, self._held(clip)
            with suppress(PosepickError):
                places = placer.places(file, held) if len(held.frames) else {}
            for theirs in file_labels(rehearsal, file, clip, places, skeleton, complete=False):
                rehearsed = rehearsal.frames.find(theirs.place.source, theirs.place.frame)
                if frame := rehearsed and project.frames.get(rehearsed.id):
                    rows.append((_row(file, clip, theirs.row, clips[:i]), frame, theirs))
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
    return Row(file.path, clip.video, number, image(clip), clip.tag(number, "id"), namesakes)
