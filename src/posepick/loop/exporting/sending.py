"""Merging the queue or the labels into a destination, and remembering what it then has."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Export, ExportedFrame, Written
from posepick.formats.registry import declared, document_exists, writer_of
from posepick.loop.exporting.survey import Survey
from posepick.loop.matching.match_images import RowPlace
from posepick.loop.outcome import Outcome, counted, listed
from posepick.project import Frame, Project
from posepick.project.database import ReadOnlyError
from posepick.project.documents import Document
from posepick.project.handoffs import MAY_TRAIN

Outgoing = dict[int, tuple[Frame, Poses, bool]]
"""By frame id: the frame, its subjects, and whether they are all that it has."""


class Sender:
    def __init__(self, project: Project, format: str, dest: Path, export: Export, outcome: Outcome) -> None:
        self._project, self._format, self._dest = project, format, dest
        self._export, self._outcome, self._writer = export, outcome, writer_of(format)
        self._sources = {source.id: source for source in project.sources.all()}
        self._survey = Survey(project, self._writer, export.overwrite)
        self._nothing = Poses.empty(export.skeleton)
        self._linkable = cache(self._is_linkable)
        self._naming = project.keypoints.naming()
        self.sent = 0
        """How many frames the destination has as the project does."""

    def queue(self) -> Written:
        writer = self._writer
        if not (queued := self._queued()):
            raise PosepickError(f"Nothing is queued in {self._project.home}. Run `posepick pick` first.")
        self._survey.look_at_queue(writer.documents("queue", self._dest), queued)
        trains = writer.training == "on all" or writer.trains_on_queue
        # Recorded first: pre-labels that went out unrecorded would come back as labels.
        self._project.handoffs.add(queued, trains=trains or MAY_TRAIN)
        if not trains and (audit := sum(frame.audit for frame, _ in queued)):
            self._outcome.note(
                f"This holds {counted(audit, 'audit frame')}, so do not train on it or on the labelling "
                "tool's own export. Import the labels, and train from `posepick export FORMAT DEST --what "
                "labels`. A model that comes in before such an export is not graded on these frames."
            )
        return self._write({frame.id: (frame, poses, False) for frame, poses in queued})

    def _queued(self) -> list[tuple[Frame, Poses]]:
        """The queued frames, each with its pre-label."""
        frames, runs = self._project.frames.in_state("queued"), self._project.runs
        return [(frame, found[1] if (found := runs.prelabel(frame)) else self._nothing) for frame in frames]

    def labels(self, with_audit: bool) -> Written:
        frames, training = self._project.frames, self._writer.training
        # Read first: a label that is saved meanwhile then makes its row stale, and is never taken as sent.
        rows, audit = (
            {frame.id: (frame, label.poses, label.complete) for frame, label in frames.labelled(audit=kind)}
            for kind in (False, True)
        )
        survey, paths = self._survey, self._writer.documents("labels", self._dest)
        survey.look_at_labels(paths)
        self._clear_queue()
        there = {i: row for i, row in audit.items() if i in survey.found and not survey.found[i].blank}
        going = audit if with_audit else there
        has_news = rows or going or survey.dropped or survey.edited
        if not has_news and not any(self._document(path).bases for path in paths):
            raise PosepickError(
                f"{self._project.home} has no training labels. Label some, or export --what queue or "
                "predictions."
            )
        theirs = {name for merge in survey.merges.values() for name in merge.file.skeleton.names}
        # A file that stays keeps the points of removed keypoints, which the labels may get back.
        if not self._writer.remade and theirs & self._project.keypoints.removed():
            rows, going = self._with_removed_points(rows), self._with_removed_points(going)
        trains = {"on all": 1, "split": 0}.get(training, MAY_TRAIN)
        if going:
            sent = [(frame, self._nothing) for frame, *_ in going.values()]
            self._project.handoffs.add(sent, trains=trains)
        written = self._write(rows | going)
        if training != "never" and not (going and training != "split"):
            with suppress(ReadOnlyError):
                self._project.handoffs.note_training_export()
        if there and trains and not with_audit:
            self._outcome.note(
                f"{self._dest} already has labels for {counted(len(there), 'audit frame')}, which will not "
                "grade the models trained on it. For a set without them, export to a new place."
            )
        if left_out := len(audit) - len(going):
            self._outcome.note(
                f"Left out {counted(left_out, 'audit frame')}, which must not be trained on. "
                "For a full copy, add --with-audit."
            )
        return written

    def _document(self, path: Path) -> Document:
        return self._project.documents.open(declared(self._format).files.document(path))

    def _with_removed_points(self, rows: Outgoing) -> Outgoing:
        frames = self._project.frames
        return {i: (frame, frames.with_removed_points(frame), whole) for i, (frame, _, whole) in rows.items()}

    def _clear_queue(self) -> None:
        """Where the queue lies beside the labels, the pre-labels of frames that have left it go too."""
        writer = self._writer
        if writer.prelabels == "machine labels" and (paths := writer.documents("queue", self._dest)):
            queue = Survey(self._project, writer, overwrite=False)
            queue.look_at_queue(paths, self._queued())
            self._export = replace(self._export, dropped=list(queue.dropped), edited=list(queue.edited))

    def _write(self, rows: Outgoing) -> Written:
        survey, frames = self._survey, self._project.frames
        # A row that someone changed stays, even if its frame has no more to do with this export.
        kept = {i: (frame, self._nothing, False) for i in survey.edited.values() if (frame := frames.get(i))}
        going = {i: row for i, row in (kept | rows).items() if i in survey.found or i not in survey.removed}
        items = {i: self._item(*row) for i, row in going.items()}
        export = replace(
            self._export,
            items=list(items.values()),
            dropped=[*self._export.dropped, *survey.dropped],
            edited=[*self._export.edited, *survey.edited],
            accounted=frozenset(survey.accounted),
        )
        with suppress(ReadOnlyError), self._project.transaction():
            self._begin()
        written = formats.write(self._format, export, self._dest)
        with suppress(ReadOnlyError), self._project.transaction():
            self._remember({i: (going[i][0], item) for i, item in items.items()}, written)
        self._name_what_stayed(rows, written)
        refused = {item.key for some in written.refused.values() for item in some}
        self.sent = sum(i not in kept and item.key not in refused for i, item in items.items())
        return written

    def _item(self, frame: Frame, poses: Poses, complete: bool) -> ExportedFrame:
        source = self._sources[frame.source]
        if not frame.image.is_file():
            raise PosepickError(
                f"{frame.image} is gone. Restore it with `posepick relink {source.path.parent}`."
            )
        where = source.path, source.name, source.frames, frame.frame, frame.file
        item = ExportedFrame(*where, frame.size, frame.image, poses, complete, source.camera, frame.audit)
        if self._writer.links_videos:
            item = replace(item, linkable=self._linkable(source.id) and frame.frame < source.frames)
        if (found := self._survey.found.get(frame.id)) is None:
            return item
        if found.theirs is not None:
            item = replace(item, poses=found.theirs, complete=found.complete)
        return replace(item, row=found.row, stale=found.stale)

    def _is_linkable(self, source: int) -> bool:
        """Tools that seek by time show other frames than ours where the times are uneven."""
        try:
            opened = self._project.sources.media(self._sources[source])
        except PosepickError:
            return not self._sources[source].path.exists()  # It is away, and the tool may know where.
        return opened.evenly_timed and (opened.names is not None or opened.fps is not None)

    def _begin(self) -> None:
        """Record what may be written, so that after a kill it is not taken for someone's edit."""
        documents, newest = self._project.documents, self._project.frames.newest_label()
        documents.forget_gone(self._writer.folder(self._dest), document_exists)
        for merge in self._survey.merges.values():
            merge.document.begin_export(newest, self._naming)
        changed = {frame: row.path for row, frame in self._survey.edited.items()} | self._survey.removed
        for frame, path in changed.items():
            merge = self._survey.merges[path]
            merge.document.note_edit(frame, merge.time)

    def _remember(self, items: dict[int, tuple[Frame, ExportedFrame]], written: Written) -> None:
        opened = cache(self._document)
        for merge in self._survey.merges.values():
            merge.document.end_export()
            for i in merge.document.bases.keys() - merge.seen - self._survey.removed.keys():
                merge.document.forget(i)
        for row, i in self._survey.dropped.items():
            opened(row.path).forget(i)
        for row, i in self._survey.edited.items() if written.remade else ():
            opened(row.path).set_naming(i, self._naming)
        edited = set(self._survey.edited.values())
        for i, (frame, item) in items.items():
            if i in edited or frame.label is None:
                continue
            if path := written.held.get(item.key):
                opened(path).set_base(i, frame.label, self._naming, exported=True)
            elif item.row and not written.problems:
                opened(item.row.path).forget(i)

    def _name_what_stayed(self, rows: Outgoing, written: Written) -> None:
        survey = self._survey
        changed = [(row.path, i) for row, i in survey.edited.items()]
        removed = [(path, i) for i, path in survey.removed.items() if i in rows and i not in survey.found]
        for pairs, done, take in ((changed, "changed", ""), (removed, "taken out", " with --overwrite")):
            for path in dict.fromkeys(path for path, _ in pairs):
                frames = filter(None, (self._project.frames.get(i) for other, i in pairs if other == path))
                names = [RowPlace(self._sources[frame.source], frame.frame).name for frame in frames]
                self._outcome.problem(
                    f"Someone has {done} {counted(len(names), 'frame')} in {path}, and that was kept: "
                    f"{listed(names)}. To take it into the project, import the file{take}. To undo it, "
                    "export with --overwrite."
                )
        for why, items in written.refused.items():
            names = [f"{item.source_name} {item.file_name or f'frame {item.frame}'}" for item in items]
            self._outcome.problem(
                f"Left out {counted(len(names), 'frame')}, since in {self._dest} {why}: {listed(names)}. "
                "Export to a new place."
            )
