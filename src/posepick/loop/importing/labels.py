"""Bringing labels in from a file without losing or undoing any that the project has."""

from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.geometry import Camera
from posepick.core.progress import steps
from posepick.formats.model import Clip, PoseFile
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_images import RowPlace
from posepick.loop.merging.label_changes import FileLabel, equal, repeats
from posepick.loop.merging.label_merge import merged
from posepick.loop.merging.three_way import Merge, RowState
from posepick.project import Frame, Project


@dataclass(frozen=True)
class ImportRules:
    accept_untouched: bool = False
    """Count pre-labels that come back unchanged as labels."""
    overwrite: bool = False
    """Take the file's label even where the project has a later correction of it."""
    complete: bool = False
    """Where the file does not say, every subject in view is labelled."""
    allow_mismatch: bool = False
    """Take poses that seem to be for other footage."""


class LabelImport(Merge):
    """Stores a file's labels, and counts its frames by what became of them."""

    def __init__(self, project: Project, file: PoseFile, rules: ImportRules, tally: Tally) -> None:
        super().__init__(project, file)
        self._rules, self._count = rules, partial(tally.add, file.path)

    def take(self, clip: Clip, rows: list[FileLabel]) -> None:
        frames, wanted = self.project.frames, self._wanted(clip, rows)
        for key in steps(sorted(wanted), "Copying labelled images", len(wanted)):
            try:
                _keep_image(self.project, wanted[key].place)
            except PosepickError as error:
                self._count(wanted.pop(key).place, "unreadable", str(error))
        with self.project.transaction():
            pairs = [(frames.ensure(row.place.source, row.place.frame), row) for row in wanted.values()]
            self.learn_naming(pairs)
            for frame, theirs in pairs:
                self.seen.add(frame.id)
                self._count(theirs.place, self._take_row(frame, theirs))

    def _wanted(self, clip: Clip, rows: list[FileLabel]) -> dict[tuple[int, int], FileLabel]:
        """The rows that may hold news, by source and frame."""
        wanted: dict[tuple[int, int], FileLabel] = {}
        for theirs in rows:
            place = theirs.place
            key, known = (place.source.id, place.frame), self.project.frames.find(place.source, place.frame)
            if known:
                self.seen.add(known.id)
            if theirs.is_blank and (not known or key in wanted):
                self._count(place, "blank")
            elif theirs.untouched and not self._rules.accept_untouched:
                self._count(place, "untouched")
            elif key in wanted and not wanted[key].is_blank:
                raise PosepickError(
                    f"{self.file.path} labels frame {place.frame} of {place.source.path} twice. "
                    "Keep one of the two."
                )
            elif isinstance(camera := clip.tag(theirs.row, "camera"), Camera):
                wanted[key] = replace(theirs, place=_with_camera(self.project, place, camera))
            else:
                wanted[key] = theirs
        return wanted

    def take_prelabels(self, clip: Clip, rows: list[FileLabel]) -> None:
        if self._rules.accept_untouched:
            self.take(clip, rows)
        else:
            for theirs in rows:
                self._count(theirs.place, "untouched" if theirs.has_points else "blank")

    def take_removals(self) -> None:
        """Call it once the whole file is in. A row that has gone withdraws its label only on request."""
        with self.project.transaction():
            for frame in self.removed():
                place = RowPlace(self.project.sources.get(frame.source), frame.frame)
                base = self.document.bases[frame.id]
                if not (base.exported or base.edited):  # It may be another batch, saved under the same name.
                    self._count(place, "gone")
                elif self._rules.overwrite:
                    self.project.frames.withdraw(frame, base=frame.label, origin=self.origin)
                    self.document.forget(frame.id)
                    self._count(place, "withdrawn")
                else:
                    self._count(place, "removed")

    def _take_row(self, frame: Frame, theirs: FileLabel) -> str:
        """What became of the row, in the words of `Tally`."""
        state, overwrite = self.state_of(frame, theirs), self._rules.overwrite
        current, runs = state.current, self.project.runs
        if state.match and (state.agrees or not overwrite):
            self.document.set_base(frame.id, state.match.id, state.naming)
            if state.agrees:
                return "unchanged" if current else "blank"
            return "outdated" if current else "was withdrawn"
        says_empty = overwrite and not (theirs.is_blank or state.blanked)
        if state.blank and not says_empty:
            return self._take_blank(frame, state)
        if frame.audit and any(repeats(state.poses, each) for each in runs.all_predictions(frame)):
            return "repeated"
        if state.prelabel and (current or not self._rules.accept_untouched):
            return "untouched"
        # An earlier version is news only from the file that the current one came from.
        if state.reverted and state.versions[-1].origin != self.origin and not overwrite:
            return "disputed"
        return self._take_change(frame, theirs, state)

    def _take_blank(self, frame: Frame, state: RowState) -> str:
        current, ancestor, overwrite = state.current, state.ancestor, self._rules.overwrite
        if current is None:
            return "blank"
        if not state.blanked or ancestor is None:
            return "blank there"
        if frame.id not in self.document.bases and not overwrite:
            return "removed"
        if not (overwrite or equal(ancestor.poses, current.poses) or self.is_later(frame, current)):
            return "disputed"
        record = self.project.frames.withdraw(frame, base=frame.label, origin=self.origin)
        self.document.set_base(frame.id, record, state.naming)
        return "withdrawn"

    def _take_change(self, frame: Frame, theirs: FileLabel, state: RowState) -> str:
        """Where the label has changed here too, keep both changes or, if they clash, the later one."""
        current, ancestor, overwrite = state.current, state.ancestor, self._rules.overwrite
        poses = theirs.over(ancestor, state.naming, frame.size) if ancestor else state.poses
        complete = theirs.complete if theirs.stated or not ancestor else ancestor.complete
        both, clash = poses, False
        if ancestor and ancestor.id != state.versions[-1].id and not overwrite:
            both, clash = merged(ancestor.poses, poses, current.poses) if current else (poses, True)
            if clash and not self.is_later(frame, state.versions[-1]):
                return "disputed"
        elif current and not overwrite:
            if not ancestor and not self.is_later(frame, current):
                return "disputed"
            clash = not (current.is_imported or self.project.documents.exported_to(frame.id))
        frames = self.project.frames
        label = frames.save_label(frame, poses, complete=complete, origin=self.origin, base=frame.label)
        self.document.set_base(frame.id, label, state.naming)
        if ancestor and current:
            both_complete = current.complete if complete == ancestor.complete and not overwrite else complete
            if both_complete != complete or not equal(both, poses):
                frames.save_label(frame, both, complete=both_complete, origin="merge", base=label)
        return "added" if current is None else "replaced" if clash else "changed"


def _with_camera(project: Project, place: RowPlace, camera: Camera) -> RowPlace:
    """Mark the place's source as depth images, unless its pictures are in colour."""
    source = project.sources.get(place.source.id)
    if not (source.camera or source.is_video) and project.sources.media(source).read(0, raw=True).ndim == 2:
        source = project.sources.set_camera(source, camera)
    elif source.camera and not np.allclose(astuple(source.camera), astuple(camera), rtol=0.01):
        note = f"The labels give another camera than {source.path} has. To change it, edit its camera.json."
        project.sources.news += [note] * (note not in project.sources.news)
    return replace(place, source=source)


def _keep_image(project: Project, place: RowPlace) -> None:
    source, depth = place.source, place.source.camera is not None
    if project.frames.find(source, place.frame) is None:
        if place.image:
            pixels = media.read_image(place.image, raw=depth, white=source.white)
        else:
            pixels = project.sources.media(source).read(place.frame, raw=depth)
        project.frames.keep_image(source, place.frame, pixels)
