"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from posepick import formats, media
from posepick.core.errors import PosepickError
from posepick.core.presets import Keypoints
from posepick.core.progress import steps
from posepick.formats.discovery import many_files
from posepick.formats.model import ReadOptions
from posepick.formats.registry import holds_prelabels
from posepick.loop.importing.incoming import Incoming
from posepick.loop.importing.labels import ImportRules
from posepick.loop.importing.one_file import FileImport
from posepick.loop.importing.read_options import read_options
from posepick.loop.importing.skeletons import adopt
from posepick.loop.importing.tally import Tally
from posepick.loop.matching.match_sources import Placer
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
        rules = ImportRules(accept_untouched, overwrite, complete)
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
        rules: ImportRules | None = None,
        allow_mismatch: bool = False,
        options: ReadOptions | None = None,
    ) -> None:
        self._project, self._outcome, self._options = project, outcome, options or ReadOptions()
        self._rules = replace(rules or ImportRules(), allow_mismatch=allow_mismatch)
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
                    plain += [video for video in _footage_in(path) if video.is_file()]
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
            self._add([path], placer, among_labels=len(inside) > 1)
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
                if not (inside := _footage_in(path)):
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
            self._add([path], Placer(self._project, self.given), among_labels=True)
        self.add_beside(self.given)
        for path in reversed(workspace.predictions):
            if not self._project.runs.imported_from(Incoming(self._project, [path], self._options).key):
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
        predictions: bool = False,
        among_labels: bool = False,
    ) -> list[Run]:
        """Add one file or folder, or several files that hold a frame each.

        `among_labels`: the user named only the folder or project that it lies in. It may then be blank, and
        its pre-labels count only if we sent them.
        """
        project, outcome, runs = self._project, self._outcome, []
        if among_labels and holds_prelabels(paths[0]) and not project.handoffs.count():
            return []
        with outcome.attempt():
            options = replace(self._options, predictions=predictions or found_for is not None)
            incoming = Incoming(project, paths, options)
            if not (found_for and project.runs.imported_from(incoming.key, found_for)):
                file = FileImport(incoming, placer, self._rules, self._tally, outcome)
                runs = file.take(found_for, among_labels)
        outcome.runs = list(dict.fromkeys([*outcome.runs, *(run.name for run in runs)]))
        return runs


def _footage_in(path: Path) -> list[Path]:
    return [each for each in media.find_media(path) if each == path or not formats.is_rendering(each)]
