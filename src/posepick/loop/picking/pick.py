"""`pick`: queue the frames most worth labelling."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from posepick import cluster
from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import Keypoints
from posepick.loop.evaluation import audit as audits
from posepick.loop.importing.import_files import Imported, Importer, require_any
from posepick.loop.importing.incoming import read_options
from posepick.loop.importing.labels import ImportRules
from posepick.loop.modelling.estimator import Estimator
from posepick.loop.modelling.untrained import start_network
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.loop.picking.queueing import follow_changes, one_at_a_time, prelabel, queue
from posepick.loop.picking.selection import Selection
from posepick.loop.picking.steering import MOST_PICKS, Plan, Steering, plan_of
from posepick.project import DEFAULT_PROJECT, Frame, Project, Queued, Source
from posepick.render.sheet import MOST_TILES, Tile, contact_sheet
from posepick.strategies import resolve

PICKS = 20


@dataclass(frozen=True)
class Pick:
    source: Path
    frame: int
    image: Path | None
    """None in a dry run."""
    score: float
    reason: str
    audit: bool
    run: str | None
    """The run whose predictions it was picked from."""


@dataclass(kw_only=True)
class Picked(Outcome):
    picks: list[Pick] = field(default_factory=list)
    """The user's own, then the best first, and the audit frames last."""
    sheet: Path | None = None


def pick(
    media: PathLike | Iterable[PathLike] = (),
    *,
    poses: PathLike | Iterable[PathLike] = (),
    n: int | None = None,
    strategy: str = "auto",
    seed: int = 0,
    audit: int | None = None,
    steering: Steering | None = None,
    dry_run: bool = False,
    allow_mismatch: bool = False,
    keypoints: Keypoints | None = None,
    stride: int | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    project: PathLike = DEFAULT_PROJECT,
) -> Picked:
    """Add any new media and predictions, then queue `n` frames across all of the project's sources.

    `media` are videos, folders, a DeepLabCut config.yaml, or files of poses that name their videos.
    `strategy` is a name, with any settings after it: `matal:agents=20`.
    `audit` of the `n` are drawn at random to grade models by: by default a small share with the strategy
    `auto`, and none with any other or under a limit to videos or ranges. `n` is 20, or 0 if `steering`
    gives frames. `keypoints` and `stride` are as for `import_files`. A dry run changes nothing.
    Stored predictions are scored on the workers of the Dask `scheduler`, or on so many new `workers`.
    """
    resolve(strategy)
    steering, options = steering or Steering(), read_options(keypoints, stride)
    n = (0 if steering.frames else PICKS) if n is None else n
    if not (0 if steering.frames else 1) <= n <= MOST_PICKS or seed < 0 or not 0 <= (audit or 0) <= n:
        raise UsageError(f"-n must be 1 to {MOST_PICKS}, --audit 0 to N, and --seed 0 or more.")
    if n == 0 and (steering.during or steering.focus or steering.each):
        raise UsageError("--during, --focus and --each do not apply to --frames. Add -n for picks to steer.")
    paths, pose_files = paths_of(media), paths_of(poses)
    require_any(paths)
    require_any(pose_files)
    create = bool(paths or pose_files)
    with (
        cluster.connect(scheduler, workers) as executor,
        Project.rehearsal(project) if dry_run else Project(project, create=create) as store,
    ):
        added = Imported()
        importer = Importer(store, added, ImportRules(allow_mismatch=allow_mismatch), options)
        _add(store, importer, added, paths, pose_files)
        outcome = Picked(notes=added.notes, problems=added.problems)
        with one_at_a_time(store):
            follow_changes(store, outcome)
            _start_network(store, outcome)
            estimator = Estimator(store, run) if (run := store.runs.model()) else None
            plan = plan_of(store, steering, [store.sources.get(each.id) for each in importer.given], outcome)
            audit = _audit_count(store, n, strategy, audit, plan, outcome)
            plan.require_room(store, n - audit)
            chosen = Selection(store, outcome, estimator, plan, executor, dry_run).choose(
                n, strategy, seed, audit
            )
            frames = [] if dry_run else queue(store, chosen)
        if not dry_run:
            if taken := len(chosen) - len(frames):
                outcome.problems.append(
                    f"Another command took {counted(taken, 'frame')} of this pick in the meantime. "
                    f"For the rest: posepick pick -n {taken}"
                )
            with outcome.attempt():
                prelabel(store, estimator)
        outcome.notes += estimator.failed_earlier.values() if estimator else ()
        _tell(store, chosen, None if dry_run else frames, outcome)
    return outcome


def _add(
    project: Project, importer: Importer, added: Imported, paths: list[Path], pose_files: list[Path]
) -> None:
    importer.add_all(paths)
    if paths and added.problems and not (importer.given or added.runs or added.added or added.unchanged):
        raise added.fail("")
    before = len(added.problems)
    given = importer.add_files(pose_files, paired=True)
    if given:
        project.runs.use(given[-1])
    elif len(added.problems) > before:
        raise added.fail("")
    importer.add_beside(s for s in importer.given if not any(project.runs.predictions(r, s) for r in given))
    importer.tell_of_unused_runs()
    if added.added or added.changed:
        added.notes.append(f"Imported the labels of {counted(added.added + added.changed, 'frame')}.")


def _start_network(project: Project, outcome: Picked) -> None:
    """A pick does not fail for want of a pretrained network."""
    try:
        if news := start_network(project):
            outcome.note(
                news + " To do without it: posepick model --teacher none" * bool(project.runs.model())
            )
    except PosepickError as error:
        outcome.note(f"There are no pre-labels until a model is trained. {error}")


def _audit_count(
    project: Project, n: int, strategy: str, asked: int | None, plan: Plan, outcome: Outcome
) -> int:
    """Audit frames come from all footage, so a pick that is limited to some has none unless asked."""
    usual = audits.share_of(project, n) if strategy == "auto" else 0
    if plan.allowed is None:
        return usual if asked is None else asked
    if asked:
        outcome.note("Audit frames are drawn from all footage, whatever --only and --during say.")
    elif asked is None and usual:
        outcome.note(
            f"A limited pick has no audit frames. To add some: posepick pick -n {usual} --audit {usual}"
        )
    return asked or 0


def _tell(project: Project, chosen: list[Queued], queued: list[Frame] | None, outcome: Picked) -> None:
    """List the picks that were `queued`, and draw their contact sheet. A dry run lists all."""
    frames = {(frame.source, frame.frame): frame for frame in queued or ()}
    runs = {run.id: run.name for run in project.runs.all()}
    tiles: list[Tile] = []
    for entry in chosen:
        frame = frames.get((entry.source.id, entry.frame))
        if frame or queued is None:
            why = entry.score, entry.reason, entry.audit, runs.get(entry.run or 0)
            outcome.picks.append(Pick(entry.source.path, entry.frame, frame.image if frame else None, *why))
        if frame and len(tiles) < MOST_TILES:
            tiles.append(_tile(project, entry.source, frame, len(tiles) + 1))
    if tiles:
        with one_at_a_time(project):
            outcome.sheet = project.paths.next_sheet()
            contact_sheet(tiles, outcome.sheet)


def _tile(project: Project, source: Source, frame: Frame, rank: int) -> Tile:
    shown = project.runs.prelabel(frame)
    title = f"{rank}. {source.name}, {frame.file or f'frame {frame.frame}'}"
    poses, is_depth = shown[1] if shown else None, source.camera is not None
    return Tile(frame.image, title, frame.reason or "", poses, frame.suspects, is_depth)
