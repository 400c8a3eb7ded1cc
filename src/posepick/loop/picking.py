"""`pick`: queue the frames most worth labelling."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from posepick.core.errors import PosepickError, UsageError
from posepick.core.progress import report
from posepick.loop import audit as audits
from posepick.loop.estimator import Estimator, catch_up
from posepick.loop.footage import pool_of
from posepick.loop.intake import Imported, Intake, require_any
from posepick.loop.outcome import Outcome, PathLike, counted, paths_of
from posepick.project import DEFAULT_PROJECT, Frame, Project, Queued, Source
from posepick.render.sheet import MOST_TILES, Tile, contact_sheet
from posepick.strategies import resolve

MOST_PICKS = 5000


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
    """Best first, and the audit frames last."""
    sheet: Path | None = None


def pick(
    media: PathLike | Iterable[PathLike] = (),
    *,
    poses: PathLike | Iterable[PathLike] = (),
    n: int = 20,
    strategy: str = "auto",
    seed: int = 0,
    audit: int | None = None,
    dry_run: bool = False,
    allow_mismatch: bool = False,
    project: PathLike = DEFAULT_PROJECT,
) -> Picked:
    """Add any new media and predictions, then queue `n` frames across all of the project's sources.

    `media` are videos, folders, a DeepLabCut config.yaml, or files of poses that name their videos.
    `strategy` is a name, with any settings after it: `matal:agents=20`.
    `audit` of the `n` are drawn at random to grade models by: by default a small share with the strategy
    `auto`, and none with any other. A dry run changes nothing.
    """
    resolve(strategy)
    if not 1 <= n <= MOST_PICKS or seed < 0 or not 0 <= (audit or 0) <= n:
        raise UsageError(f"-n must be 1 to {MOST_PICKS}, --audit 0 to N, and --seed 0 or more.")
    paths, pose_files = paths_of(media), paths_of(poses)
    require_any(paths)
    require_any(pose_files)
    with (
        Project.rehearsal(project) if dry_run else Project(project, create=bool(paths or pose_files)) as store
    ):
        added = _add(store, paths, pose_files, allow_mismatch)
        outcome = Picked(notes=added.notes, problems=added.problems)
        if audit is None:
            audit = audits.share_of(store, n) if strategy == "auto" else 0
        estimator = Estimator(store, run) if (run := store.runs.model()) else None
        chosen = choose(store, n, strategy, seed, audit, outcome, estimator)
        frames = [] if dry_run else enqueue(store, chosen, estimator)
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
            outcome.sheet = store.file(
                f"sheets/pick-{len(list(store.folder.glob('sheets/pick-*'))) + 1:03d}.png"
            )
            contact_sheet(shown, outcome.sheet)
    return outcome


def _add(project: Project, paths: list[Path], pose_files: list[Path], allow_mismatch: bool) -> Imported:
    added = Imported()
    intake = Intake(project, added, allow_mismatch=allow_mismatch)
    intake.add_all(paths)
    if paths and added.problems and not (intake.given or added.runs or added.added or added.unchanged):
        raise added.fail("")
    before = len(added.problems)
    given = intake.add_files(pose_files, paired=True)
    if given:
        project.runs.use(given[-1])
    elif len(added.problems) > before:
        raise added.fail("")
    intake.add_beside(s for s in intake.given if not any(project.runs.predictions(r, s) for r in given))
    intake.tell_of_unused_runs()
    if added.added or added.changed:
        added.notes.append(f"Imported the labels of {counted(added.added + added.changed, 'frame')}.")
    return added


def page_strategy(project: Project, use: str | None = None) -> str:
    """The strategy that refills the labelling page's queue. `use` is checked, and kept for later."""
    if use is not None:
        resolve(use)
        project.db.set("strategy", use)
    return str(project.db.setting("strategy", "auto"))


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
) -> list[Queued]:
    """Decide on `n` frames, `audit` of them audit frames, without queueing them."""
    sources = []
    for source in project.sources.footage():
        with outcome.attempt():
            project.sources.media(source)
            sources.append(source)
    if not sources:
        raise outcome.fail(f"{project.home} has no video or image folder. Add one: posepick pick VIDEO")
    free = frames_left(project, sources)
    if free < n:
        left = counted(free, "frame")
        outcome.notes.append(
            f"Asked for {n}, and the footage has {left} not yet labelled, queued or skipped."
        )
        n, audit = free, audit * free // n
    drawn = audits.draw(project, sources, audit, seed)
    pool, footage = pool_of(project, sources, n - len(drawn), drawn, estimator)
    # The frames already held are part of the seed, so that a second pick does not replay the first's draws.
    rng = np.random.default_rng([seed, sum(source.frames for source in sources) - free])
    choices = resolve(strategy)(pool, n - len(drawn), rng) if n > len(drawn) else []
    outcome.notes += pool.notes
    chosen = []
    for choice in choices:
        source, run = footage[choice.footage].source, footage[choice.footage].run
        chosen.append(
            Queued(
                source,
                choice.frame,
                choice.reason,
                choice.score,
                choice.suspects,
                choice.stand_in or strategy,
                run.id if run else None,
            )
        )
    return chosen + drawn


def enqueue(project: Project, chosen: list[Queued], estimator: Estimator | None) -> list[Frame]:
    """Save the frames' images and queue them, with the audit frames spread among the others."""
    done = 0
    for source in {entry.source.id: entry.source for entry in chosen}.values():
        numbers = [entry.frame for entry in chosen if entry.source.id == source.id]
        for frame, pixels in project.sources.media(source).read_many(numbers, raw=source.camera is not None):
            project.frames.keep_image(source, frame, pixels)
            report("Saving frames", done := done + 1, len(chosen))
    kinds = [[entry for entry in chosen if entry.audit == audit] for audit in (False, True)]
    spread = [((i + 1) / len(kind), entry) for kind in kinds for i, entry in enumerate(kind)]
    frames = project.frames.queue(entry for _, entry in sorted(spread, key=lambda pair: pair[0]))
    try:
        catch_up(project, estimator)
    except PosepickError as error:
        raise PosepickError(
            f"The frames are queued, but the model could not pre-label them: {error}"
        ) from error
    return frames


def _tile(project: Project, source: Source, frame: Frame, rank: int) -> Tile:
    prelabel = project.runs.prelabel(frame)
    title = f"{rank}. {source.name}, {frame.file or f'frame {frame.frame}'}"
    return Tile(frame.image, title, frame.reason or "", prelabel[1] if prelabel else None, frame.suspects)
