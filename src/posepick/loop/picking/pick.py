"""`pick`: queue the frames most worth labelling."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from posepick import cluster
from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import Keypoints
from posepick.core.progress import report
from posepick.loop.evaluation import audit as audits
from posepick.loop.importing.import_files import Imported, Importer, require_any
from posepick.loop.importing.read_options import read_options
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.modelling.estimator import Estimator, catch_up
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.loop.picking.footage import ProjectFootage, pool_of
from posepick.loop.picking.quotas import Quotas
from posepick.loop.picking.steering import MOST_PICKS, Plan, Steering, plan_of
from posepick.project import DEFAULT_PROJECT, Frame, Project, Queued, Source
from posepick.project.database import ReadOnlyError
from posepick.render.sheet import MOST_TILES, Tile, contact_sheet
from posepick.strategies import Choice, resolve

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
        importer = Importer(store, added, None, allow_mismatch, options)
        _add(store, importer, added, paths, pose_files)
        outcome = Picked(notes=added.notes, problems=added.problems)
        estimator = Estimator(store, run) if (run := store.runs.model()) else None
        with _one_at_a_time(store):
            _follow_changes(store, outcome)
            plan = plan_of(store, steering, [store.sources.get(each.id) for each in importer.given], outcome)
            audit = _audit_count(store, n, strategy, audit, plan, outcome)
            plan.require_room(store, n - audit)
            chosen = choose(store, n, strategy, seed, audit, outcome, estimator, plan, executor, dry_run)
            frames = [] if dry_run else _queue(store, chosen)
        if not dry_run:
            if taken := len(chosen) - len(frames):
                outcome.problems.append(
                    f"Another command took {counted(taken, 'frame')} of this pick in the meantime. "
                    f"For the rest: posepick pick -n {taken}"
                )
            with outcome.attempt():
                _prelabel(store, estimator)
        outcome.notes += estimator.failed_earlier.values() if estimator else ()
        images = {(frame.source, frame.frame): frame for frame in frames}
        names = {run.id: run.name for run in store.runs.all()}
        shown: list[Tile] = []
        for entry in chosen:
            frame = images.get((entry.source.id, entry.frame))
            if frame or dry_run:
                image, run_name = frame.image if frame else None, names.get(entry.run or 0)
                outcome.picks.append(
                    Pick(
                        entry.source.path,
                        entry.frame,
                        image,
                        entry.score,
                        entry.reason,
                        entry.audit,
                        run_name,
                    )
                )
            if frame and len(shown) < MOST_TILES:
                shown.append(_tile(store, entry.source, frame, len(shown) + 1))
        if shown:
            with _one_at_a_time(store):
                outcome.sheet = store.paths.next_sheet()
                contact_sheet(shown, outcome.sheet)
    return outcome


def refill(project: Project, n: int, outcome: Outcome, estimator: Estimator | None) -> list[Frame]:
    """Queue `n` more frames for the labelling page, with its strategy and the usual share of audit frames."""
    with _one_at_a_time(project):
        _follow_changes(project, outcome)
        audit = audits.share_of(project, n)
        frames = _queue(project, choose(project, n, page_strategy(project), 0, audit, outcome, estimator))
    _prelabel(project, estimator)
    return frames


@contextmanager
def _one_at_a_time(project: Project) -> Iterator[None]:
    """Two picks that saw the same queue would choose the same frames."""
    from filelock import FileLock, Timeout

    lock = FileLock(project.paths.pick_lock())
    try:
        lock.acquire(timeout=1)
    except PermissionError as error:
        raise ReadOnlyError(project.folder) from error
    except Timeout:
        report("Waiting for another pick", 0, 1)
        lock.acquire()
        report("Waiting for another pick", 1, 1)
    try:
        yield
    finally:
        lock.release()


def _follow_changes(project: Project, outcome: Outcome) -> None:
    """Bring the sources up to date before any frame number is used. `_readable` names those that fail."""
    for source in project.sources.footage():
        with suppress(PosepickError):
            project.sources.current(source)
    while project.sources.news:
        outcome.note(project.sources.news.pop(0))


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


def page_strategy(project: Project, use: str | None = None) -> str:
    """The strategy that refills the labelling page's queue. `use` is checked, and kept for later."""
    if use is not None:
        resolve(use)
        project.settings.strategy = use
    return project.settings.strategy


def frames_left(project: Project, sources: list[Source]) -> int:
    """How many of the sources' frames are not yet labelled, queued or skipped."""
    return sum(source.frames - project.frames.count_in(source) for source in sources)


def choose(
    project: Project,
    n: int,
    strategy: str,
    seed: int,
    audit: int,
    outcome: Outcome,
    estimator: Estimator | None,
    plan: Plan | None = None,
    executor: cluster.Executor = cluster.HERE,
    dry_run: bool = False,
) -> list[Queued]:
    """Decide on `n` frames, `audit` of them audit frames, and save their images without queueing them.

    A plan's own frames come first, and they and the matches in other cameras are not counted in `n`.
    """
    plan = plan or Plan()
    damage = Damage(project, outcome)
    sound = partial(_saved, project, damage, dry_run)
    own = sound(_own(project, plan, outcome))
    if n == 0:
        return own
    sources = _readable(project, plan, outcome, everything=audit > 0)
    free = frames_left(project, sources) - sum(entry.source in sources for entry in own)
    if free < n:
        left = counted(free, "frame")
        outcome.notes.append(
            f"Asked for {n}, and the footage has {left} not yet labelled, queued or skipped."
        )
        n, audit = free, audit * free // n
    drawn: list[Queued] = []
    while more := audits.draw(
        project, sources, audit - len(drawn), seed, own + drawn + damage.entries(sources)
    ):
        drawn += sound(more)
    n -= len(drawn)
    # The frames already held are part of the seed, so that a second pick does not replay the first's draws.
    rng = np.random.default_rng([seed, sum(source.frames for source in sources) - free])
    picked: list[Queued] = []
    chosen: list[Queued] = []
    while (wanted := n - len(picked)) > 0:
        pool, footage = pool_of(
            project, sources, wanted, own + drawn + chosen, estimator, plan, executor, damage
        )
        if plan.each or plan.rigs:
            earlier = [entry.source for entry in picked]
            choices = Quotas(resolve(strategy), pool, footage, plan, rng).choose(wanted, earlier)
        else:
            choices = resolve(strategy)(pool, wanted, rng)
        for note in pool.notes:
            outcome.note(note)
        if plan.focus and choices and not any(each.consulted for each in footage):
            outcome.note(f"The strategy {strategy} looks at no keypoints, so --focus changed nothing.")
        kept = sound([_entry(project, plan, strategy, choice, footage[choice.footage]) for choice in choices])
        groups = [list(_matches(project, plan, entry)) for entry in kept]
        sound([match for group in groups for match in group])
        for entry, group in zip(kept, groups, strict=True):
            chosen += [entry, *(match for match in group if match.frame not in damage.of(match.source))]
        picked += kept
        if len(kept) == len(choices):  # Otherwise the strategy is asked again, for those that were damaged.
            break
    if len(picked) < n and (plan.allowed is not None or plan.rigs):
        outcome.note(f"Only {counted(len(picked), 'frame')} could be picked within the limits, of {n}.")
    return own + chosen + drawn


def _entry(project: Project, plan: Plan, strategy: str, choice: Choice, footage: ProjectFootage) -> Queued:
    whole = project.need_skeleton().locate(plan.focus) if plan.focus else None
    suspects = [(subject, k if whole is None else int(whole[k])) for subject, k in choice.suspects]
    made = choice.stand_in or strategy, footage.run.id if footage.run else None
    return Queued(footage.source, choice.frame, choice.reason, choice.score, suspects, *made)


def _saved(project: Project, damage: Damage, dry_run: bool, entries: list[Queued]) -> list[Queued]:
    """The entries whose frames can be read. Their images are saved, unless this is a dry run."""
    done = 0
    for source in {entry.source.id: entry.source for entry in entries}.values():
        numbers = [entry.frame for entry in entries if entry.source.id == source.id]
        for frame, pixels in damage.read(source, numbers, raw=source.camera is not None):
            if not dry_run:
                project.frames.keep_image(source, frame, pixels)
            report("Saving frames", done := done + 1, len(entries))
    return [entry for entry in entries if entry.frame not in damage.of(entry.source)]


def _readable(project: Project, plan: Plan, outcome: Outcome, everything: bool) -> list[Source]:
    """The footage that is there. One that the plan leaves out is missed only if `everything` is needed."""
    sources = []
    for source in project.sources.footage():
        with outcome.attempt() if everything or plan.allows(source) else suppress(PosepickError):
            sources.append(project.sources.require(source))
    if not any(map(plan.allows, sources)):
        raise outcome.fail(f"{project.home} has no video or image folder. Add one: posepick pick VIDEO")
    return sources


def _own(project: Project, plan: Plan, outcome: Outcome) -> list[Queued]:
    """The user's own frames and their matches, each once, less those that the project holds."""
    wanted: dict[tuple[int, int], Queued] = {}
    for source, frame in plan.own:
        run = project.runs.for_source(source)
        entry = Queued(source, frame, "asked for", strategy="own", run=run.id if run else None)
        for each in (entry, *_matches(project, plan, entry)):
            wanted.setdefault((each.source.id, each.frame), each)
    new = [entry for entry in wanted.values() if not project.frames.find(entry.source, entry.frame)]
    if held := len(wanted) - len(new):
        outcome.note(f"Left out {counted(held, 'frame')} of --frames as already labelled, queued or skipped.")
    return new


def _matches(project: Project, plan: Plan, entry: Queued) -> Iterator[Queued]:
    for source, frame in plan.companions(entry.source, entry.frame):
        run = project.runs.for_source(source)
        reason = f"the same moment as frame {entry.frame} of {entry.source.name}"
        yield Queued(source, frame, reason, entry.score, strategy=entry.strategy, run=run.id if run else None)


def enqueue(project: Project, chosen: list[Queued], estimator: Estimator | None) -> list[Frame]:
    """Queue what `choose` gave, and pre-label it. It does not wait for another pick."""
    frames = _queue(project, chosen)
    _prelabel(project, estimator)
    return frames


def _queue(project: Project, chosen: list[Queued]) -> list[Frame]:
    """The audit frames are spread among the others."""
    kinds = [[entry for entry in chosen if entry.audit == audit] for audit in (False, True)]
    spread = [((i + 1) / len(kind), entry) for kind in kinds for i, entry in enumerate(kind)]
    return project.frames.queue(entry for _, entry in sorted(spread, key=lambda pair: pair[0]))


def _prelabel(project: Project, estimator: Estimator | None) -> None:
    try:
        catch_up(project, estimator)
    except PosepickError as error:
        raise PosepickError(
            f"The frames are queued, but the model could not pre-label them: {error}\n"
            "Once that is mended, `posepick predict`, `label` or the next `pick` gives them pre-labels."
        ) from error


def _tile(project: Project, source: Source, frame: Frame, rank: int) -> Tile:
    prelabel = project.runs.prelabel(frame)
    title = f"{rank}. {source.name}, {frame.file or f'frame {frame.frame}'}"
    return Tile(frame.image, title, frame.reason or "", prelabel[1] if prelabel else None, frame.suspects)
