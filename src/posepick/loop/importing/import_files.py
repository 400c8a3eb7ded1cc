"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.presets import Keypoints
from posepick.core.progress import steps
from posepick.formats.discovery import many_files
from posepick.formats.model import Clip, PoseFile, ReadOptions
from posepick.formats.tools.deeplabcut.workspace import is_machine_labels
from posepick.loop.importing.labels import LabelRules, take_labels, take_removals
from posepick.loop.importing.predictions import take_run
from posepick.loop.importing.read_options import Reading, need_pictures, read_options
from posepick.loop.importing.returned_prelabels import (
    returned_prelabels,
    sent_machine_labels,
)
from posepick.loop.importing.skeletons import adopt, skeleton_of
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_images import Place
from posepick.loop.matching.match_sources import Placer
from posepick.loop.matching.picture_checks import of_another_size
from posepick.loop.merging.file_labels import FileLabels, file_labels
from posepick.loop.merging.three_way import Merge
from posepick.loop.outcome import Outcome, PathLike, paths_of
from posepick.media.files import image_names
from posepick.project import DEFAULT_PROJECT, Project, Run, Source


@dataclass(kw_only=True)
class Imported(Outcome):
    """Counts of labelled frames, and the runs that the predictions went to."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    withdrawn: int = 0
    left_out: int = 0
    runs: list[str] = field(default_factory=list)


def import_files(
    files: PathLike | Iterable[PathLike],
    *,
    project: PathLike = DEFAULT_PROJECT,
    media: PathLike | Iterable[PathLike] = (),
    accept_untouched: bool = False,
    overwrite: bool = False,
    complete: bool = False,
    allow_mismatch: bool = False,
    keypoints: Keypoints | None = None,
    stride: int | None = None,
) -> Imported:
    """Add labels and predictions. `media` are the videos or folders that they belong to, if unclear.

    `keypoints` names the keypoints of files that do not, and `stride` is YOLO's `vid_stride`.
    """
    paths, outcome, options = paths_of(files), Imported(), read_options(keypoints, stride)
    require_any(paths)
    with Project(project, create=True) as store:
        rules = LabelRules(accept_untouched, overwrite, complete)
        importer = Importer(store, outcome, rules, allow_mismatch, options)
        importer.add_media(paths_of(media))
        if outcome.problems:
            raise outcome.fail("")
        importer.add_all(paths, paired=True)
        importer.tell_of_unused_runs()
        outcome.notes += store.sources.news
    taken = outcome.added + outcome.changed + outcome.unchanged + outcome.withdrawn + outcome.left_out
    if outcome.problems and not taken and not outcome.runs:
        raise outcome.fail("")
    return outcome


def require_any(paths: list[Path]) -> None:
    """Fail before a project is made if none of the paths exists."""
    if paths and not any(path.exists() for path in paths):
        raise PosepickError(f"{paths[0]} does not exist. Check the path.")


class Importer:
    """Adds what the user named to a project. A bad input becomes a problem, and the others are used."""

    def __init__(
        self,
        project: Project,
        outcome: Imported,
        rules: LabelRules | None = None,
        allow_mismatch: bool = False,
        options: ReadOptions | None = None,
    ) -> None:
        self._project, self._outcome, self._hints = project, outcome, options or ReadOptions()
        self._rules, self._allow_mismatch = rules or LabelRules(), allow_mismatch
        self._tally = Tally()
        self.given: list[Source] = []
        """The videos and image folders that the user named."""

    def add_all(self, paths: list[Path], *, paired: bool = False) -> None:
        """Add paths of any kind: media first, so that pose files can be paired with them."""
        workspaces, plain, files, inside = [], [], [], []
        for path in paths:
            with self._outcome.attempt():
                if workspace := formats.open_workspace(path):
                    workspaces.append(workspace)
                elif many_files.holds_poses(path, even_with_media=paired):
                    files.append(path)
                elif paired and path.is_dir() and (found := formats.pose_files_in(path)):
                    inside += found  # Its pictures are theirs, and no footage.
                    plain += [
                        v for v in media.find_media(path) if v.is_file() and not formats.is_rendering(v)
                    ]
                elif path.is_dir() or media.is_video(path) or media.is_image(path):
                    plain.append(path)
                    if paired and path.is_dir() and len(paths) == 1:
                        self._outcome.note(
                            f"{path} holds no file of poses, so it was only searched for footage. "
                            "For labels, give their file."
                        )
                else:
                    files.append(path)
        self.add_media(plain)
        for workspace in workspaces:
            self._add_workspace(workspace)
        placer = Placer(self._project, self.given, paired=paired and not plain and not workspaces)
        self._add_groups(files, placer)
        for path in inside:
            self._add([path], placer, blank_is_fine=len(inside) > 1, unnamed=len(inside) > 1)
        self._tell()

    def _tell(self) -> None:
        for name, count in self._tally.counts().items():
            setattr(self._outcome, name, count)
        self._tally.tell(self._outcome)

    def add_media(self, paths: list[Path], *, by_link: bool = False) -> None:
        """`by_link`: a link's name counts, and not its target's, since a tool knows the video by it."""
        found: list[Path] = []
        for path in paths:
            with self._outcome.attempt():
                if media.is_image(path):
                    raise PosepickError(f"{path} is a single image. Give the folder that holds it.")
                inside = [
                    each for each in media.find_media(path) if each == path or not formats.is_rendering(each)
                ]
                if not inside:
                    raise PosepickError(f"{path} holds no video or image. Give a folder that does.")
                found += inside
        for path in steps(found, "Indexing videos", len(found)):
            with self._outcome.attempt():
                if self._holds_only_copies(path):
                    self._outcome.note(
                        f"{path} holds only copies of the project's frames, and is no footage."
                    )
                    continue
                source = self._project.sources.add(
                    path, name=path.stem if by_link and path.is_file() else None
                )
                if source.path != path.resolve():
                    self._outcome.notes.append(f"{path} is a copy of {source.path}, so they count as one.")
                if source not in self.given:
                    self.given.append(source)

    def _holds_only_copies(self, path: Path) -> bool:
        project = self._project
        if not path.is_dir() or not all(project.copies.originals(path / name) for name in image_names(path)):
            return False
        return project.sources.find(path) is None

    def add_beside(self, sources: Iterable[Source]) -> None:
        """Add the predictions that lie beside sources under their tool's usual name."""
        for source in list(sources):
            active, before = self._project.runs.active(), len(self._outcome.runs)
            if not source.is_video:
                for files in many_files.grouped(many_files.beside_images(source.path, source.file_names)):
                    self._add(files, Placer(self._project, [source]), found_for=source)
            elif source.path.exists():
                # The best model comes last, and the first run to be added becomes the active one.
                whole = [[path] for path in reversed(formats.predictions_beside(source.path))]
                for files in (*whole, *formats.series_beside(source.path)):
                    self._add(files, Placer(self._project, [source], paired=True), found_for=source)
            if active and len(self._outcome.runs) > before:
                self._project.runs.use(active)  # A file that was only found switches nothing.

    def tell_of_unused_runs(self) -> None:
        self._tell()
        runs = self._project.runs
        in_use = {run.name for source in self._project.sources.all() if (run := runs.for_source(source))}
        for name in self._outcome.runs:
            if name not in in_use:
                self._outcome.note(
                    f"{name} is kept as a run of its own. To switch: posepick runs --use '{name}'"
                )

    def _add_workspace(self, workspace: formats.Workspace) -> None:
        if workspace.missing:
            self._outcome.notes.append(
                f"These videos were not found: {', '.join(map(str, workspace.missing))}."
            )
        if workspace.skeleton:
            adopt(self._project, workspace.skeleton, workspace.config, self._outcome, grow=True)
        self.add_media(list(workspace.videos), by_link=True)
        for path in workspace.labels:
            self._add([path], Placer(self._project, self.given), blank_is_fine=True, unnamed=True)
        self.add_beside(self.given)
        for path in reversed(workspace.predictions):
            if not self._project.runs.imported_from(Reading(self._project, [path], self._hints).key):
                self._add([path], Placer(self._project, []))

    def add_files(self, paths: list[Path], *, paired: bool = False) -> list[Run]:
        """Add what the user gave as predictions, and return the runs that hold them.

        `paired`: the user said that they are for the sources given.
        """
        return self._add_groups(paths, Placer(self._project, self.given, paired=paired), predictions=True)

    def _add_groups(self, paths: list[Path], placer: Placer, predictions: bool = False) -> list[Run]:
        groups = many_files.grouped(paths)
        return [run for group in groups for run in self._add(group, placer, predictions=predictions)]

    def _add(
        self,
        paths: list[Path],
        placer: Placer,
        *,
        found_for: Source | None = None,
        blank_is_fine: bool = False,
        predictions: bool = False,
        unnamed: bool = False,
    ) -> list[Run]:
        """Add one file or folder, or several files that hold a frame each.

        `unnamed`: it only lies among a project's labels, so machine labels count only if we sent them.
        """
        runs: list[Run] = []
        incidental = unnamed and is_machine_labels(paths[0])
        if incidental and not self._project.handoffs.count():
            return runs
        with self._outcome.attempt():
            options = replace(self._hints, predictions=predictions or found_for is not None)
            reading = Reading(self._project, paths, options)
            if found_for and self._project.runs.imported_from(reading.key, found_for):
                return runs
            file = placer.settled(reading.read(self._outcome))
            need_pictures(file)
            clips = list(file.clips)
            if found_for and found_for.is_video and len({clip.video for clip in clips}) > 1:
                clips = [clip for clip in clips if _names(clip, found_for)]
            merge, problems = Merge(self._project, file), len(self._outcome.problems)
            for clip in sorted(clips, key=lambda clip: clip.kind):
                with self._outcome.attempt():
                    if not len(clip.frames):
                        placer.named_inside(file, clip)  # A video with no poses yet is footage all the same.
                    elif clip.kind == "labels":
                        places = self._places(file, clip, placer)
                        self._take(merge, clip, self._rows(file, clip, places))
                    elif self._machine_labels(merge, clip, placer, incidental):
                        continue
                    elif file.format == "cvat":  # As a run, they would pass for a model's.
                        self._tally.add_rows(file.path, clip, clip.frames.tolist(), "automatic")
                    else:
                        runs += self._predictions(merge, clip, placer, reading)
            if runs:
                reading.remember()
            if not any(len(clip.frames) for clip in clips):
                self._outcome.notes.append(f"{file.path} holds no poses.")
            whole = len(self._outcome.problems) == problems and not file.problems and len(paths) == 1
            of_labels = not (options.predictions or is_machine_labels(file.path))
            if whole and of_labels and not self._tally.failed(file.path):
                take_removals(merge, self._rules, self._tally)
            if not runs and not incidental:
                self._tally.require_something(file.path, blank_is_fine)
        return runs

    def _places(self, file: PoseFile, clip: Clip, placer: Placer) -> dict[int, Place]:
        places = placer.places(file, clip)
        self._count_unplaced(file, clip, places)
        misfits = {} if self._allow_mismatch else of_another_size(clip, places)
        for row, why in misfits.items():
            self._tally.add(file.path, places.pop(row), "resized", why)
        return places

    def _count_unplaced(self, file: PoseFile, clip: Clip, places: dict[int, Place]) -> None:
        if not places:
            name = clip.images[clip.frames[0]] if clip.images else f"frame {clip.frames[0]}"
            raise PosepickError(
                f"{file.path} is about pictures that were not found, such as {name}. "
                f"Give their video or folder: posepick import {file.path} --media PATH"
            )
        self._tally.add_rows(
            file.path, clip, [row for row in clip.frames.tolist() if row not in places], "unplaced"
        )

    def _rows(self, file: PoseFile, clip: Clip, places: dict[int, Place]) -> FileLabels:
        skeleton = skeleton_of(self._project, file, self._outcome, grow=clip.kind == "labels")
        return file_labels(self._project, file, clip, places, skeleton, complete=self._rules.complete)

    def _take(self, merge: Merge, clip: Clip, rows: FileLabels) -> None:
        take_labels(merge, clip, rows, self._rules, self._tally)

    def _take_prelabels(self, merge: Merge, clip: Clip, rows: FileLabels) -> None:
        if self._rules.accept_untouched:
            self._take(merge, clip, rows)
        else:
            for place, theirs in rows.values():
                self._tally.add(merge.file.path, place, "untouched" if theirs.has_points else "blank")

    def _machine_labels(self, merge: Merge, clip: Clip, placer: Placer, incidental: bool) -> bool:
        """Take the corrections in a table of pre-labels that we sent. False if it is left to be a run."""
        project, file = self._project, merge.file
        if not (is_machine_labels(file.path) and clip.images and project.handoffs.count()):
            return incidental
        pictures = filter(None, (formats.locate(name, file.path) for name in clip.images))
        if incidental and not any(map(project.copies.originals, pictures)):
            return True
        places = placer.places(file, clip)
        clip = replace(clip, complete=np.isin(clip.frames, clip.read().frame))
        if (rows := sent_machine_labels(project, self._rows(file, clip, places))) is None:
            return incidental
        self._count_unplaced(file, clip, places)
        for place, _ in rows["unsent"].values():
            self._tally.add(file.path, place, "unsent")
        self._take(merge, clip, rows["changed"])
        self._take_prelabels(merge, clip, rows["waiting"])
        return True

    def _predictions(self, merge: Merge, clip: Clip, placer: Placer, reading: Reading) -> list[Run]:
        project, file = self._project, merge.file
        by_row = clip.images is not None or clip.embedded is not None or file.format == "coco-results"
        may_be_ours = len(clip.frames) <= project.handoffs.count()
        places = placer.places(file, clip) if by_row or may_be_ours else {}
        if may_be_ours and not project.runs.imported_from(reading.key_of(file, clip)):
            waiting = returned_prelabels(project, self._rows(file, clip, places))
            if waiting is not None:
                self._take_prelabels(merge, clip, waiting)
                return []
        if by_row:
            self._count_unplaced(file, clip, places)
        rows = places if by_row else None
        runs = take_run(project, file, clip, placer, reading, rows, self._allow_mismatch, self._outcome)
        self._outcome.runs = list(dict.fromkeys([*self._outcome.runs, *(run.name for run in runs)]))
        return runs


def _names(clip: Clip, source: Source) -> bool:
    return clip.video is not None and clip.video.rpartition("/")[2] == source.path.name
