"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.progress import steps
from posepick.core.skeleton import Skeleton
from posepick.formats.model import Clip, PoseFile
from posepick.loop.label_intake import LabelRules, take_labels
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.loop.placing import Placer
from posepick.loop.prediction_intake import are_our_prelabels, check_fit, take_predictions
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
        intake.add_all(paths)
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
        self.placer = Placer(project, [])

    def add_all(self, paths: list[Path]) -> None:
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
        for path in files:
            self.add_file(path)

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
                source = self.placer.add(path)
                if source.path != path.resolve():
                    self._outcome.notes.append(f"{path} is a copy of {source.path}, so they count as one.")
                if source not in self.placer.given:
                    self.placer.given.append(source)

    def add_beside(self, sources: Iterable[Source]) -> None:
        """Add the predictions that lie beside videos under their tool's usual name."""
        for source in sources:
            if source.is_video and source.path.exists():
                # The best model comes last, and the first run to be added becomes the active one.
                for path in reversed(formats.predictions_beside(source.path)):
                    self.add_file(path, found_for=source)

    def _add_workspace(self, workspace: formats.Workspace) -> None:
        if workspace.missing:
            self._outcome.notes.append(
                f"These videos were not found: {', '.join(map(str, workspace.missing))}."
            )
        if workspace.skeleton:
            self._adopt(workspace.skeleton, Path("config.yaml"), grow=True)
        self.add_media(list(workspace.videos))
        for path in workspace.labels:
            self.add_file(path, blank_is_fine=True)
        self.add_beside(self.placer.given)
        for path in reversed(workspace.predictions):
            if not self._project.runs.imported_from(media.fingerprint(path)):
                self.add_file(path, placer=Placer(self._project, []))

    def add_file(
        self,
        path: Path,
        *,
        found_for: Source | None = None,
        blank_is_fine: bool = False,
        placer: Placer | None = None,
    ) -> list[Run]:
        """Add one pose file, and return the runs that hold its predictions."""
        runs: list[Run] = []
        with self._outcome.attempt():
            fingerprint = media.fingerprint(path)
            if found_for and self._project.runs.imported_from(fingerprint, found_for):
                return runs
            file = formats.read(path)
            clips = [clip for clip in file.clips if len(clip.frames)]
            if found_for:
                placer = Placer(self._project, [found_for])
                clips = [c for c in clips if len(file.clips) == 1 or _names(c, found_for) or c.video is None]
            placer = placer or self.placer
            tally: Counter[str] = Counter()
            for clip in sorted(clips, key=lambda clip: clip.kind):
                with self._outcome.attempt():
                    if clip.kind == "labels":
                        tally += self._labels(file, clip, placer)
                    else:
                        runs += self._predictions(file, clip, placer, fingerprint, tally)
            if not clips:
                self._outcome.notes.append(f"{path} holds no poses.")
            self._account(path, tally, blank_is_fine or bool(runs))
        return runs

    def _labels(self, file: PoseFile, clip: Clip, placer: Placer) -> Counter[str]:
        places = placer.places(file, clip)
        if not places:
            name = clip.images[clip.frames[0]] if clip.images else f"frame {clip.frames[0]}"
            raise PosepickError(
                f"{file.path} labels pictures that were not found, such as {name}. "
                f"Give their video or folder: posepick import {file.path} --media PATH"
            )
        skeleton = self._skeleton_of(file, grow=True)
        poses = replace(clip.read(), skeleton=skeleton).with_skeleton(self._project.need_skeleton())
        return take_labels(self._project, file, clip, poses, places, self._rules)

    def _predictions(
        self, file: PoseFile, clip: Clip, placer: Placer, fingerprint: str, tally: Counter[str]
    ) -> list[Run]:
        project = self._project
        by_row = clip.images is not None or clip.embedded is not None or len(clip.frames) <= _MOST_HANDED_OFF
        places = placer.places(file, clip) if by_row else {}
        if places and project.skeleton and are_our_prelabels(project, clip, self._skeleton_of(file), places):
            waiting = {
                row: place
                for row, place in places.items()
                if (frame := project.frames.find(place.source, place.frame)) and frame.label is None
            }
            poses = replace(clip.read(), skeleton=self._skeleton_of(file)).with_skeleton(
                project.need_skeleton()
            )
            if self._rules.accept_untouched:
                rest = replace(clip, frames=clip.frames[[row in waiting for row in clip.frames.tolist()]])
                tally += take_labels(project, file, rest, poses, waiting, self._rules)
            else:
                tally["untouched"] += len(waiting)
            return []
        if (
            clip.images is None
            and all(row == place.frame for row, place in places.items())
            and (places or not by_row)
        ):
            source = next(iter(places.values())).source if places else placer.source_of(file, clip)
            check_fit(file, clip, source, self._allow_mismatch, self._outcome)
            runs = [take_predictions(project, file, clip, self._skeleton_of(file), fingerprint, source)]
        elif places:
            tally["unplaced"] += len(clip.frames) - len(places)
            sources = {place.source.id: place.source for place in places.values()}.values()
            skeleton = self._skeleton_of(file)
            runs = [take_predictions(project, file, clip, skeleton, fingerprint, s, places) for s in sources]
        else:
            raise PosepickError(
                f"None of the frames in {file.path} was found. "
                f"Give their video or folder: posepick import {file.path} --media PATH"
            )
        self._outcome.runs += [run.name for run in runs if run.name not in self._outcome.runs][:1]
        return runs

    def _skeleton_of(self, file: PoseFile, *, grow: bool = False) -> Skeleton:
        """The file's skeleton in the project's words."""
        ours = self._project.skeleton
        if ours and not file.named and (ours.locate(file.skeleton) < 0).any():
            if len(ours) != len(file.skeleton):
                raise PosepickError(
                    f"{file.path} has {len(file.skeleton)} keypoints with no names, and the project has "
                    f"{len(ours)}. Start another project with -p."
                )
            return ours
        return self._adopt(file.skeleton, file.path, grow=grow)

    def _adopt(self, theirs: Skeleton, path: Path, *, grow: bool) -> Skeleton:
        with self._project.db.transaction():
            theirs, ours = self._project.in_our_words(theirs), self._project.skeleton
            if ours is None:
                self._project.set_skeleton(theirs)
                return theirs
            extra = [name for name in theirs.names if name not in ours.names]
            if len(extra) > len(theirs) / 2 and not set(ours.names) <= set(theirs.names):
                raise PosepickError(
                    f"{path} has the keypoints {', '.join(theirs.names)}, and {self._project.home} has "
                    f"{', '.join(ours.names)}. Start another project with -p, or rename keypoints with "
                    "`posepick skeleton --rename`."
                )
            if extra and grow:
                self._project.set_skeleton(ours := ours.extended(extra))
                self._outcome.notes.append(f"{path} adds keypoints to the skeleton: {', '.join(extra)}.")
            elif (
                extra
                and (note := f"{path} has keypoints that the project has not: {', '.join(extra)}.")
                not in self._outcome.notes
            ):
                self._outcome.notes.append(note)
            if not ours.edges and (at := ours.locate(theirs).tolist()):
                edges = tuple((at[a], at[b]) for a, b in theirs.edges if min(at[a], at[b]) >= 0)
                self._project.set_skeleton(replace(ours, edges=edges))
        return theirs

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


_MOST_HANDED_OFF = 20_000


def _names(clip: Clip, source: Source) -> bool:
    return clip.video is not None and clip.video.rpartition("/")[2] == source.path.name
