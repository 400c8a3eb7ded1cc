"""`import`, and the first half of `pick`: add videos, image folders, labels and predictions."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from posepick import media
from posepick.core.errors import PosepickError
from posepick.core.presets import Keypoints
from posepick.core.progress import steps
from posepick.formats.discovery import many_files
from posepick.formats.discovery.beside import is_rendering, predictions_beside, series_beside
from posepick.formats.discovery.workspaces import Workspace, open_workspace, pose_files_in
from posepick.formats.model import ReadOptions
from posepick.formats.registry import holds_prelabels
from posepick.loop.importing.incoming import Incoming, read_options
from posepick.loop.importing.labels import ImportRules
from posepick.loop.importing.one_file import FileImport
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
        rules = ImportRules(accept_untouched, overwrite, complete, allow_mismatch)
        importer = Importer(store, outcome, rules, options)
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


@dataclass
class Importer:
    """Adds what the user named to a project. A bad input becomes a problem, and the others are used."""

    project: Project
    outcome: Imported
    rules: ImportRules = field(default_factory=ImportRules)
    options: ReadOptions = field(default_factory=ReadOptions)
    given: list[Source] = field(default_factory=list)
    """The videos and image folders that the user named."""
    _tally: Tally = field(default_factory=Tally)

    def add_all(self, paths: list[Path], *, paired: bool = False) -> None:
        """Add paths of any kind: media first, so that pose files can be paired with them."""
        workspaces, plain, files, inside = [], [], [], []
        for path in paths:
            with self.outcome.attempt():
                if workspace := open_workspace(path):
                    workspaces.append(workspace)
                elif many_files.holds_poses(path, even_with_media=paired):
                    files.append(path)
                elif paired and path.is_dir() and (found := pose_files_in(path)):
                    inside += found  # Its pictures are theirs, and no footage.
                    plain += [video for video in _footage_in(path) if video.is_file()]
                elif path.is_dir() or media.is_video(path) or media.is_image(path):
                    plain.append(path)
                    if paired and path.is_dir() and len(paths) == 1:
                        self.outcome.note(
                            f"{path} holds no file of poses, so it was only searched for footage. "
                            "For labels, give their file."
                        )
                else:
                    files.append(path)
        self.add_media(plain)
        for workspace in workspaces:
            self._add_workspace(workspace)
        placer = Placer(self.project, self.given, paired=paired and not plain and not workspaces)
        for group in many_files.grouped(files):
            self._add(group, placer)
        for path in inside:
            self._add([path], placer, among_labels=len(inside) > 1)
        self._tell()

    def _tell(self) -> None:
        for name, count in self._tally.counts().items():
            setattr(self.outcome, name, count)
        self._tally.tell(self.outcome)

    def add_media(self, paths: list[Path], *, by_link: bool = False) -> None:
        """`by_link`: a link's name counts, and not its target's, since a tool knows the video by it."""
        found: list[Path] = []
        for path in paths:
            with self.outcome.attempt():
                if media.is_image(path):
                    raise PosepickError(f"{path} is a single image. Give the folder that holds it.")
                if not (inside := _footage_in(path)):
                    raise PosepickError(f"{path} holds no video or image. Give a folder that does.")
                found += inside
        for path in steps(found, "Indexing videos", len(found)):
            with self.outcome.attempt():
                self._add_source(path, path.stem if by_link and path.is_file() else None)

    def _add_source(self, path: Path, name: str | None) -> None:
        sources, copies = self.project.sources, self.project.copies
        only_copies = path.is_dir() and all(copies.originals(path / image) for image in image_names(path))
        if only_copies and sources.find(path) is None:
            self.outcome.note(f"{path} holds only copies of the project's frames, and is no footage.")
            return
        source = sources.add(path, name=name)
        if source.path != path.resolve():
            self.outcome.notes.append(f"{path} is a copy of {source.path}, so they count as one.")
        if source not in self.given:
            self.given.append(source)

    def add_beside(self, sources: Iterable[Source]) -> None:
        """Add the predictions that lie beside sources under their tool's usual name."""
        for source in list(sources):
            active, before = self.project.runs.active(), len(self.outcome.runs)
            if not source.is_video:
                for files in many_files.grouped(many_files.beside_images(source.path, source.file_names)):
                    self._add(files, Placer(self.project, [source]), found_for=source)
            elif source.path.exists():
                # The best model comes last, and the first run to be added becomes the active one.
                whole = [[path] for path in reversed(predictions_beside(source.path))]
                for files in (*whole, *series_beside(source.path)):
                    self._add(files, Placer(self.project, [source], paired=True), found_for=source)
            if active and len(self.outcome.runs) > before:
                self.project.runs.use(active)  # A file that was only found switches nothing.

    def tell_of_unused_runs(self) -> None:
        self._tell()
        runs = self.project.runs
        in_use = {run.name for source in self.project.sources.all() if (run := runs.for_source(source))}
        for name in self.outcome.runs:
            if name not in in_use:
                self.outcome.note(
                    f"{name} is kept as a run of its own. To switch: posepick runs --use '{name}'"
                )

    def _add_workspace(self, workspace: Workspace) -> None:
        if workspace.missing:
            self.outcome.notes.append(
                f"These videos were not found: {', '.join(map(str, workspace.missing))}."
            )
        if workspace.skeleton:
            adopt(self.project, workspace.skeleton, workspace.config, self.outcome, grow=True)
        self.add_media(list(workspace.videos), by_link=True)
        for path in workspace.labels:
            self._add([path], Placer(self.project, self.given), among_labels=True)
        self.add_beside(self.given)
        for path in reversed(workspace.predictions):
            if not self.project.runs.imported_from(Incoming(self.project, [path], self.options).key):
                self._add([path], Placer(self.project))

    def add_files(self, paths: list[Path], *, paired: bool = False) -> list[Run]:
        """Add what the user gave as predictions, and return the runs that hold them.

        `paired`: the user said that they are for the sources given.
        """
        placer = Placer(self.project, self.given, paired)
        groups = many_files.grouped(paths)
        return [run for group in groups for run in self._add(group, placer, predictions=True)]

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
        project, outcome, runs = self.project, self.outcome, []
        if among_labels and holds_prelabels(paths[0]) and not project.handoffs.count():
            return []
        with outcome.attempt():
            options = replace(self.options, predictions=predictions or found_for is not None)
            incoming = Incoming(project, paths, options)
            if not (found_for and project.runs.imported_from(incoming.key, found_for)):
                file = FileImport(incoming, placer, self.rules, self._tally, outcome)
                runs = file.take(found_for, among_labels)
        outcome.runs = list(dict.fromkeys([*outcome.runs, *(run.name for run in runs)]))
        return runs


def _footage_in(path: Path) -> list[Path]:
    return [each for each in media.find_media(path) if each == path or not is_rendering(each)]
