"""Importing one file: each of its clips goes in as labels, as pre-labels that came back, or as a run."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats.model import Clip
from posepick.formats.registry import holds_prelabels
from posepick.loop.importing.incoming import Incoming
from posepick.loop.importing.labels import ImportRules, LabelImport
from posepick.loop.importing.predictions import RunImport
from posepick.loop.importing.skeletons import skeleton_of
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_images import RowPlace
from posepick.loop.matching.match_sources import Placer
from posepick.loop.merging.file_labels import file_labels
from posepick.loop.merging.label_changes import FileLabel
from posepick.loop.outcome import Outcome
from posepick.project import Frame, Run, Source


class FileImport:
    def __init__(
        self, incoming: Incoming, placer: Placer, rules: ImportRules, tally: Tally, outcome: Outcome
    ) -> None:
        self._project, self._incoming, self._placer = incoming.project, incoming, placer
        self._rules, self._tally, self._outcome = rules, tally, outcome
        self._file = placer.settled(incoming.read(outcome))
        self._labels = LabelImport(self._project, self._file, rules, tally)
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
                    self._labels.take(clip, self._rows(clip, self._places(clip)))
                elif self._machine_labels(clip, incidental):
                    continue
                elif self._labels.format.holds.runs:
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
            self._labels.take_removals()
        if not runs and not incidental:
            self._tally.require_something(file.path, blank_is_fine=among_labels)
        return runs

    def _places(self, clip: Clip) -> dict[int, RowPlace]:
        places = self._placer.places(self._file, clip)
        self._count_unplaced(clip, places)
        for row in [] if self._rules.allow_mismatch else list(places):
            if why := _other_size(clip, row, places[row]):
                self._tally.add(self._file.path, places.pop(row), "resized", why)
        return places

    def _count_unplaced(self, clip: Clip, places: dict[int, RowPlace]) -> None:
        path = self._file.path
        if not places:
            name = clip.images[clip.frames[0]] if clip.images else f"frame {clip.frames[0]}"
            raise PosepickError(
                f"{path} is about pictures that were not found, such as {name}. "
                f"Give their video or folder: posepick import {path} --media PATH"
            )
        self._tally.add_rows(path, clip, [r for r in clip.frames.tolist() if r not in places], "unplaced")

    def _rows(self, clip: Clip, places: dict[int, RowPlace]) -> list[FileLabel]:
        skeleton = skeleton_of(self._project, self._file, self._outcome, grow=clip.kind == "labels")
        return file_labels(self._project, self._file, clip, places, skeleton, self._rules.complete)

    def _sent(self, theirs: FileLabel) -> tuple[Frame, list[Poses]] | None:
        """The row's frame and the pre-labels that it went out with, if it ever did."""
        frame = self._project.frames.find(theirs.place.source, theirs.place.frame)
        return (frame, sent) if frame and (sent := self._project.handoffs.of(frame)) else None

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
        rows = self._rows(clip, places)
        if not any(map(self._sent, rows)):
            return incidental
        self._count_unplaced(clip, places)
        changed, waiting = [], []
        for theirs in rows:
            if (found := self._sent(theirs)) is None:
                self._tally.add(file.path, theirs.place, "unsent")
                continue
            frame, sent = found
            sent += project.runs.all_predictions(frame)  # DeepLabCut may have put a later model's in the row.
            if theirs.has_points and not theirs.is_any(sent, frame.size):
                changed.append(theirs)
            elif frame.label is None:
                waiting.append(theirs)
        self._labels.take(clip, changed)
        self._labels.take_prelabels(clip, waiting)
        return True

    def _returned_prelabels(self, clip: Clip, places: dict[int, RowPlace]) -> bool:
        """Take "predictions" that are only an export's pre-labels come back. False if they are more."""
        waiting, recognised = [], False
        for theirs in self._rows(clip, places):
            if (found := self._sent(theirs)) is None:
                return False
            frame, sent = found
            recognised = recognised or theirs.is_any(sent, frame.size)
            if frame.label is None:
                waiting.append(theirs)
        if recognised:
            self._labels.take_prelabels(clip, waiting)
        return recognised

    def _predictions(self, clip: Clip) -> list[Run]:
        project, file, key = self._project, self._file, self._incoming.key_of(self._file, clip)
        by_id = self._labels.format.rows.numbering == "image ids"
        by_row = by_id or clip.images is not None or clip.embedded is not None
        may_be_ours = len(clip.frames) <= project.handoffs.count()
        places = self._placer.places(file, clip) if by_row or may_be_ours else {}
        if may_be_ours and not project.runs.imported_from(key) and self._returned_prelabels(clip, places):
            return []
        run = RunImport(project, file, clip, key, self._rules.allow_mismatch, self._outcome)
        if not by_row:
            return [run.of_frames(self._placer.source_of(file, clip), self._incoming.options.stride)]
        self._count_unplaced(clip, places)
        return run.of_images(places)


def _other_size(clip: Clip, row: int, place: RowPlace) -> str | None:
    """The two sizes, if the row was labelled at another than its picture has."""
    if not isinstance(stated := clip.tag(row, "size"), tuple) or clip.units != "pixels":
        return None
    with suppress(PosepickError):  # A picture that cannot be read is named when its pixels are needed.
        if (size := tuple(place.size)) != stated:
            turned = ", as when a tool ignores a photo's rotation tag" if size == stated[::-1] else ""
            return f"The file says {stated[0]}x{stated[1]}, and the picture is {size[0]}x{size[1]}{turned}."
    return None
