"""Importing one file: each of its clips goes in as labels, as pre-labels that came back, or as a run."""

from dataclasses import replace

import numpy as np

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.formats.model import Clip
from posepick.formats.registry import holds_prelabels
from posepick.loop.importing.incoming import Incoming
from posepick.loop.importing.labels import ImportRules, take_labels, take_removals
from posepick.loop.importing.predictions import RunImport
from posepick.loop.importing.read_options import need_pictures
from posepick.loop.importing.returned_prelabels import returned_prelabels, sent_machine_labels
from posepick.loop.importing.skeletons import skeleton_of
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_images import Place
from posepick.loop.matching.match_sources import Placer
from posepick.loop.matching.picture_checks import of_another_size
from posepick.loop.merging.file_labels import FileLabels, file_labels
from posepick.loop.merging.three_way import Merge
from posepick.loop.outcome import Outcome
from posepick.project import Run, Source


class FileImport:
    def __init__(
        self, incoming: Incoming, placer: Placer, rules: ImportRules, tally: Tally, outcome: Outcome
    ) -> None:
        self._project, self._incoming, self._placer = incoming.project, incoming, placer
        self._rules, self._tally, self._outcome = rules, tally, outcome
        self._file = placer.settled(incoming.read(outcome))
        need_pictures(self._file)
        self._merge = Merge(self._project, self._file)
        self._is_prelabels = holds_prelabels(self._file.path)

    def take(self, found_for: Source | None, among_labels: bool) -> list[Run]:
        """Store what the file holds, and give the runs that its predictions are in."""
        file, outcome, incoming = self._file, self._outcome, self._incoming
        clips, problems, runs = list(file.clips), len(outcome.problems), []
        if found_for and found_for.is_video and len({clip.video for clip in clips}) > 1:
            clips = [c for c in clips if c.video and c.video.rpartition("/")[2] == found_for.path.name]
        incidental = among_labels and self._is_prelabels
        for clip in sorted(clips, key=lambda clip: clip.kind):
            with outcome.attempt():
                if not len(clip.frames):
                    self._placer.named_inside(file, clip)  # A video with no poses yet is still footage.
                elif clip.kind == "labels":
                    self._take(clip, self._rows(clip, self._places(clip)))
                elif self._machine_labels(clip, incidental):
                    continue
                elif self._merge.format.holds.runs:
                    runs += self._predictions(clip)
                else:
                    self._tally.add_rows(file.path, clip, clip.frames.tolist(), "automatic")
        if runs:
            incoming.remember()
        if not any(len(clip.frames) for clip in clips):
            outcome.notes.append(f"{file.path} holds no poses.")
        whole = len(outcome.problems) == problems and not file.problems and len(incoming.paths) == 1
        of_labels = not (incoming.options.predictions or self._is_prelabels)
        if whole and of_labels and not self._tally.failed(file.path):
            take_removals(self._merge, self._rules, self._tally)
        if not runs and not incidental:
            self._tally.require_something(file.path, blank_is_fine=among_labels)
        return runs

    def _places(self, clip: Clip) -> dict[int, Place]:
        places = self._placer.places(self._file, clip)
        self._count_unplaced(clip, places)
        misfits = {} if self._rules.allow_mismatch else of_another_size(clip, places)
        for row, why in misfits.items():
            self._tally.add(self._file.path, places.pop(row), "resized", why)
        return places

    def _count_unplaced(self, clip: Clip, places: dict[int, Place]) -> None:
        path = self._file.path
        if not places:
            name = clip.images[clip.frames[0]] if clip.images else f"frame {clip.frames[0]}"
            raise PosepickError(
                f"{path} is about pictures that were not found, such as {name}. "
                f"Give their video or folder: posepick import {path} --media PATH"
            )
        self._tally.add_rows(path, clip, [r for r in clip.frames.tolist() if r not in places], "unplaced")

    def _rows(self, clip: Clip, places: dict[int, Place]) -> FileLabels:
        skeleton = skeleton_of(self._project, self._file, self._outcome, grow=clip.kind == "labels")
        return file_labels(self._project, self._file, clip, places, skeleton, self._rules.complete)

    def _take(self, clip: Clip, rows: FileLabels) -> None:
        take_labels(self._merge, clip, rows, self._rules, self._tally)

    def _take_prelabels(self, clip: Clip, rows: FileLabels) -> None:
        if self._rules.accept_untouched:
            self._take(clip, rows)
        else:
            for place, theirs in rows.values():
                self._tally.add(self._file.path, place, "untouched" if theirs.has_points else "blank")

    def _machine_labels(self, clip: Clip, incidental: bool) -> bool:
        """Take the corrections in a table of pre-labels that we sent. False if it is left to be a run."""
        project, file = self._project, self._file
        if not (self._is_prelabels and clip.images and project.handoffs.count()):
            return incidental
        pictures = filter(None, (formats.locate(name, file.path) for name in clip.images))
        if incidental and not any(map(project.copies.originals, pictures)):
            return True
        places = self._placer.places(file, clip)
        clip = replace(clip, complete=np.isin(clip.frames, clip.read().frame))
        if (rows := sent_machine_labels(project, self._rows(clip, places))) is None:
            return incidental
        self._count_unplaced(clip, places)
        for place, _ in rows["unsent"].values():
            self._tally.add(file.path, place, "unsent")
        self._take(clip, rows["changed"])
        self._take_prelabels(clip, rows["waiting"])
        return True

    def _predictions(self, clip: Clip) -> list[Run]:
        project, file, key = self._project, self._file, self._incoming.key_of(self._file, clip)
        by_id = self._merge.format.rows.numbering == "image ids"
        by_row = by_id or clip.images is not None or clip.embedded is not None
        may_be_ours = len(clip.frames) <= project.handoffs.count()
        places = self._placer.places(file, clip) if by_row or may_be_ours else {}
        if may_be_ours and not project.runs.imported_from(key):
            waiting = returned_prelabels(project, self._rows(clip, places))
            if waiting is not None:
                self._take_prelabels(clip, waiting)
                return []
        run = RunImport(project, file, clip, key, self._rules.allow_mismatch, self._outcome)
        if not by_row:
            return [run.of_frames(self._placer.source_of(file, clip), self._incoming.options.stride)]
        self._count_unplaced(clip, places)
        return run.of_images(places)
