"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.presets import Keypoints
from posepick.core.progress import steps
from posepick.formats import together
from posepick.formats.model import Clip, Hints, PoseFile
from posepick.loop.former_origin import as_known
from posepick.loop.hinting import Reading, hints_of, need_pictures
from posepick.loop.image_placing import Place, placed
from posepick.loop.label_intake import LabelRules, take_labels
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.loop.placing import Placer
from posepick.loop.prediction_intake import take_run
from posepick.loop.returned_prelabels import is_machine_labels, returned_prelabels, sent_machine_labels
from posepick.loop.skeleton_intake import adopt, skeleton_of
from posepick.media.files import image_names
from posepick.project import DEFAULT_PROJECT, Project, Run, Source

_LEFT_OUT = {
    "untouched": "came back with the pre-labels untouched; --accept-untouched counts them as labels",
    "repeated": "are for the audit, and hold a model's points untouched; label them from scratch",
    "unsent": "hold machine labels that this project did not send",
    "outdated": "hold an earlier version of a label that was corrected since; --overwrite goes back to it",
    "automatic": "hold shapes that CVAT interpolated or detected; only keyframes are labels",
    "blank": "have no labelled point",
    "unplaced": "name an image or frame that was not found; use `posepick import FILE --media PATH`",
}


@dataclass(kw_only=True)
class Imported(Outcome):
    """Counts of labelled frames, and the runs that the predictions went to."""

    added: int = 0
    changed: int = 0
    unchanged: int = 0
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
    paths, outcome, hints = paths_of(files), Imported(), hints_of(keypoints, stride)
    require_any(paths)
    with Project(project, create=True) as store:
        rules = LabelRules(accept_untouched, overwrite, complete)
        intake = Intake(store, outcome, rules, allow_mismatch, hints)
        intake.add_media(paths_of(media))
        if outcome.problems:
            raise outcome.fail("")
        intake.add_all(paths, paired=True)
        intake.tell_of_unused_runs()
    taken = outcome.added + outcome.changed + outcome.unchanged + outcome.left_out
    if outcome.problems and not taken and not outcome.runs:
        raise outcome.fail("")
    return outcome


def require_any(paths: list[Path]) -> None:
    """Fail before a project is made if none of the paths exists."""
    if paths and not any(path.exists() for path in paths):
        raise PosepickError(f"{paths[0]} does not exist. Check the path.")


class Intake:
    """Adds what the user named to a project. A bad input becomes a problem, and the others are used."""

    def __init__(
        self,
        project: Project,
        outcome: Imported,
        rules: LabelRules | None = None,
        allow_mismatch: bool = False,
        hints: Hints | None = None,
    ) -> None:
        self._project, self._outcome, self._hints = project, outcome, hints or Hints()
        self._rules, self._allow_mismatch = rules or LabelRules(), allow_mismatch
        self.given: list[Source] = []
        """The videos and image folders that the user named."""

    def add_all(self, paths: list[Path], *, paired: bool = False) -> None:
        """Add paths of any kind: media first, so that pose files can be paired with them."""
        workspaces, plain, files, inside = [], [], [], []
        for path in paths:
            with self._outcome.attempt():
                if workspace := formats.open_workspace(path):
                    workspaces.append(workspace)
                elif together.holds_poses(path, even_with_media=paired):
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
                for files in together.grouped(together.beside_images(source.path, source.file_names)):
                    self._add(files, Placer(self._project, [source]), found_for=source)
            elif source.path.exists():
                # The best model comes last, and the first run to be added becomes the active one.
                whole = [[path] for path in reversed(formats.predictions_beside(source.path))]
                for files in (*whole, *formats.series_beside(source.path)):
                    self._add(files, Placer(self._project, [source], paired=True), found_for=source)
            if active and len(self._outcome.runs) > before:
                self._project.runs.use(active)  # A file that was only found switches nothing.

    def tell_of_unused_runs(self) -> None:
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
            adopt(self._project, workspace.skeleton, Path("config.yaml"), self._outcome, grow=True)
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
        groups = together.grouped(paths)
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
        if incidental and not self._project.frames.count_handed_off():
            return runs
        with self._outcome.attempt():
            hints = replace(self._hints, predictions=predictions or found_for is not None)
            reading = Reading(self._project, paths, hints)
            if found_for and self._project.runs.imported_from(reading.key, found_for):
                return runs
            file = placer.settled(reading.read(self._outcome))
            need_pictures(file)
            clips = list(file.clips)
            if found_for and found_for.is_video and len({clip.video for clip in clips}) > 1:
                clips = [clip for clip in clips if _names(clip, found_for)]
            tally: Counter[str] = Counter()
            for clip in sorted(clips, key=lambda clip: clip.kind):
                with self._outcome.attempt():
                    if not len(clip.frames):
                        placer.named_inside(file, clip)  # A video with no poses yet is footage all the same.
                    elif clip.kind == "labels":
                        self._labels(file, clip, placer, tally)
                    elif self._machine_labels(file, clip, placer, tally, incidental):
                        continue
                    elif file.format == "cvat":  # As a run, they would pass for a model's.
                        tally["automatic"] += len(clip.frames)
                    else:
                        runs += self._predictions(file, clip, placer, reading, tally)
            if runs:
                reading.remember()
            if not any(len(clip.frames) for clip in clips):
                self._outcome.notes.append(f"{file.path} holds no poses.")
            self._account(file.path, tally, blank_is_fine or bool(runs))
        return runs

    def _labels(self, file: PoseFile, clip: Clip, placer: Placer, tally: Counter[str]) -> None:
        places = placer.places(file, clip)
        _count_unplaced(file, clip, places, tally)
        tally += take_labels(
            self._project, file, clip, self._poses_of(file, clip, places), places, self._rules
        )

    def _machine_labels(
        self, file: PoseFile, clip: Clip, placer: Placer, tally: Counter[str], incidental: bool
    ) -> bool:
        """Take the corrections in a table of pre-labels that we sent. False if it is left to be a run."""
        project = self._project
        if not (is_machine_labels(file.path) and clip.images and project.frames.count_handed_off()):
            return incidental
        pictures = filter(None, (formats.locate(name, file.path) for name in clip.images))
        if incidental and not any(map(project.copies.originals, pictures)):
            return True
        places = placer.places(file, clip)
        poses = self._poses_of(file, clip, places)
        if (rows := sent_machine_labels(project, file, poses, places, tally)) is None:
            return incidental
        _count_unplaced(file, clip, places, tally)
        changed, waiting = rows
        if not self._rules.accept_untouched:
            tally["untouched"] += len(waiting)
            waiting = {}
        clip = replace(clip, complete=np.ones(len(clip.frames), bool))
        tally.update(take_labels(project, file, clip, poses, changed | waiting, self._rules))
        return True

    def _predictions(
        self, file: PoseFile, clip: Clip, placer: Placer, reading: Reading, tally: Counter[str]
    ) -> list[Run]:
        project, fingerprint = self._project, reading.key_of(file, clip)
        by_row = clip.images is not None or clip.embedded is not None or file.format == "coco-results"
        may_be_ours = len(clip.frames) <= project.frames.count_handed_off()
        places = placer.places(file, clip) if by_row or may_be_ours else {}
        if may_be_ours and not project.runs.imported_from(fingerprint):
            poses = self._poses_of(file, clip, places)
            if (waiting := returned_prelabels(project, file, poses, places)) is not None:
                if self._rules.accept_untouched:
                    tally += take_labels(project, file, clip, poses, waiting, self._rules)
                else:
                    tally["untouched"] += len(waiting)
                return []
        if by_row:
            _count_unplaced(file, clip, places, tally)
        runs = take_run(
            project,
            file,
            clip,
            placer,
            reading,
            places if by_row else None,
            self._allow_mismatch,
            self._outcome,
        )
        self._outcome.runs = list(dict.fromkeys([*self._outcome.runs, *(run.name for run in runs)]))
        return runs

    def _poses_of(self, file: PoseFile, clip: Clip, places: dict[int, Place]) -> Poses:
        skeleton = skeleton_of(self._project, file, self._outcome, grow=clip.kind == "labels")
        poses = replace(placed(clip, places).read(), skeleton=skeleton)
        poses = poses.with_skeleton(self._project.need_skeleton())
        return as_known(self._project, file, clip, poses, places)

    def _account(self, path: Path, tally: Counter[str], blank_is_fine: bool) -> None:
        outcome = self._outcome
        if set(+tally) == {"blank"} and not blank_is_fine:
            raise PosepickError(
                f"{path} has no labelled point. Label some frames, save, and import it again."
            )
        outcome.added += tally["added"]
        outcome.changed += tally["changed"]
        outcome.unchanged += tally["unchanged"]
        for cause, why in _LEFT_OUT.items():
            if tally[cause]:
                outcome.left_out += tally[cause]
                told = outcome.problems if cause == "unplaced" else outcome.notes
                told.append(f"{path}: left out {counted(tally[cause], 'frame')} that {why}.")


def _count_unplaced(file: PoseFile, clip: Clip, places: dict[int, Place], tally: Counter[str]) -> None:
    if not places:
        name = clip.images[clip.frames[0]] if clip.images else f"frame {clip.frames[0]}"
        raise PosepickError(
            f"{file.path} is about pictures that were not found, such as {name}. "
            f"Give their video or folder: posepick import {file.path} --media PATH"
        )
    tally["unplaced"] += len(clip.frames) - len(places)


def _names(clip: Clip, source: Source) -> bool:
    return clip.video is not None and clip.video.rpartition("/")[2] == source.path.name
