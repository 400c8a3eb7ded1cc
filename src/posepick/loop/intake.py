"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.core.progress import steps
from posepick.formats import together
from posepick.formats.model import Clip, PoseFile
from posepick.loop.image_placing import Place
from posepick.loop.label_intake import LabelRules, take_labels
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.loop.placing import Placer
from posepick.loop.prediction_intake import check_fit, returned_prelabels, take_predictions
from posepick.loop.skeleton_intake import adopt, skeleton_of
from posepick.project import DEFAULT_PROJECT, Project, Run, Source

_LEFT_OUT = {
    "untouched": "came back with the pre-labels untouched; --accept-untouched counts them as labels",
    "outdated": "hold an earlier version of a label that was corrected since; --overwrite goes back to it",
    "blank": "have no labelled point",
    "unplaced": "name an image or frame that was not found; give its video or folder with --media",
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
) -> Imported:
    """Add labels and predictions. `media` are the videos or folders that they belong to, if unclear."""
    paths, outcome = paths_of(files), Imported()
    require_any(paths)
    with Project(project, create=True) as store:
        intake = Intake(store, outcome, LabelRules(accept_untouched, overwrite, complete), allow_mismatch)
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
    ) -> None:
        self._project, self._outcome = project, outcome
        self._rules, self._allow_mismatch = rules or LabelRules(), allow_mismatch
        self.given: list[Source] = []
        """The videos and image folders that the user named."""

    def add_all(self, paths: list[Path], *, paired: bool = False) -> None:
        """Add paths of any kind: media first, so that pose files can be paired with them."""
        workspaces, plain, files = [], [], []
        for path in paths:
            with self._outcome.attempt():
                if workspace := formats.open_workspace(path):
                    workspaces.append(workspace)
                elif path.is_dir() or media.is_video(path) or media.is_image(path):
                    plain.append(path)
                else:
                    files.append(path)
        self.add_media(plain)
        for workspace in workspaces:
            self._add_workspace(workspace)
        self.add_files(files, paired=paired and not plain and not workspaces)

    def add_media(self, paths: list[Path]) -> None:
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
                source = self._project.sources.add(path)
                if source.path != path.resolve():
                    self._outcome.notes.append(f"{path} is a copy of {source.path}, so they count as one.")
                if source not in self.given:
                    self.given.append(source)

    def add_beside(self, sources: Iterable[Source]) -> None:
        """Add the predictions that lie beside sources under their tool's usual name."""
        for source in list(sources):
            active, before = self._project.runs.active(), len(self._outcome.runs)
            if not source.is_video:
                self.add_files(together.beside_images(source.path, source.file_names))
            elif source.path.exists():
                # The best model comes last, and the first run to be added becomes the active one.
                for path in reversed(formats.predictions_beside(source.path)):
                    self._add([path], Placer(self._project, [source], paired=True), found_for=source)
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
        self.add_media(list(workspace.videos))
        for path in workspace.labels:
            self._add([path], Placer(self._project, self.given), blank_is_fine=True)
        self.add_beside(self.given)
        for path in reversed(workspace.predictions):
            if not self._project.runs.imported_from(_fingerprint([path])):
                self._add([path], Placer(self._project, []))

    def add_files(self, paths: list[Path], *, paired: bool = False) -> list[Run]:
        """Add pose files, and return the runs that hold their predictions.

        `paired`: the user said that they are for the sources given.
        """
        groups = [[path] for path in paths if not together.is_for_one_image(path)]
        groups.append([path for path in paths if together.is_for_one_image(path)])
        placer = Placer(self._project, self.given, paired=paired)
        return [run for group in groups if group for run in self._add(group, placer)]

    def _add(
        self,
        paths: list[Path],
        placer: Placer,
        *,
        found_for: Source | None = None,
        blank_is_fine: bool = False,
    ) -> list[Run]:
        """Add one file, or several that hold an image's predictions each."""
        runs: list[Run] = []
        with self._outcome.attempt():
            fingerprint = _fingerprint(paths)
            if found_for and self._project.runs.imported_from(fingerprint, found_for):
                return runs
            files = [formats.read(path) for path in paths]
            file = together.joined(files) if len(files) > 1 else files[0]
            clips = list(file.clips)
            if found_for and len({clip.video for clip in clips}) > 1:
                clips = [clip for clip in clips if _names(clip, found_for)]
            tally: Counter[str] = Counter()
            for clip in sorted(clips, key=lambda clip: clip.kind):
                with self._outcome.attempt():
                    if not len(clip.frames):
                        placer.named_inside(file, clip)  # A video with no poses yet is footage all the same.
                    elif clip.kind == "labels":
                        self._labels(file, clip, placer, tally)
                    else:
                        runs += self._predictions(file, clip, placer, fingerprint, tally)
            if not any(len(clip.frames) for clip in clips):
                self._outcome.notes.append(f"{file.path} holds no poses.")
            self._account(file.path, tally, blank_is_fine or bool(runs))
        return runs

    def _labels(self, file: PoseFile, clip: Clip, placer: Placer, tally: Counter[str]) -> None:
        places = placer.places(file, clip)
        _count_unplaced(file, clip, places, tally)
        tally += take_labels(self._project, file, clip, self._poses_of(file, clip), places, self._rules)

    def _predictions(
        self, file: PoseFile, clip: Clip, placer: Placer, fingerprint: str, tally: Counter[str]
    ) -> list[Run]:
        project = self._project
        by_row = clip.images is not None or clip.embedded is not None or file.format == "coco-results"
        may_be_ours = len(clip.frames) <= project.frames.count_handed_off()
        places = placer.places(file, clip) if by_row or may_be_ours else {}
        if may_be_ours and not project.runs.imported_from(fingerprint):
            poses = self._poses_of(file, clip)
            if (waiting := returned_prelabels(project, file, poses, places)) is not None:
                if self._rules.accept_untouched:
                    tally += take_labels(project, file, clip, poses, waiting, self._rules)
                else:
                    tally["untouched"] += len(waiting)
                return []
        if by_row:
            _count_unplaced(file, clip, places, tally)
            sources = list({place.source.id: place.source for place in places.values()}.values())
        else:
            sources = [placer.source_of(file, clip)]
            check_fit(file, clip, sources[0], self._allow_mismatch, self._outcome)
        skeleton = skeleton_of(project, file, self._outcome)
        runs = [
            take_predictions(project, file, clip, skeleton, fingerprint, source, places if by_row else None)
            for source in sources
        ]
        self._outcome.runs = list(dict.fromkeys([*self._outcome.runs, *(run.name for run in runs)]))
        return runs

    def _poses_of(self, file: PoseFile, clip: Clip) -> Poses:
        skeleton = skeleton_of(self._project, file, self._outcome, grow=clip.kind == "labels")
        return replace(clip.read(), skeleton=skeleton).with_skeleton(self._project.need_skeleton())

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


def _fingerprint(paths: list[Path]) -> str:
    return sha256("".join(map(media.fingerprint, paths)).encode()).hexdigest()


def _names(clip: Clip, source: Source) -> bool:
    return clip.video is not None and clip.video.rpartition("/")[2] == source.path.name
