"""Putting chosen frames on the queue, for `pick` and for the page."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from posepick.core.errors import PosepickError
from posepick.core.progress import report
from posepick.loop.evaluation import audit as audits
from posepick.loop.modelling.estimator import Estimator, catch_up
from posepick.loop.outcome import Outcome
from posepick.loop.picking.selection import Selection
from posepick.project import Frame, Project, Queued
from posepick.project.database import ReadOnlyError
from posepick.strategies import resolve


def refill(project: Project, n: int, outcome: Outcome, estimator: Estimator | None) -> list[Frame]:
    """Queue `n` more frames for the labelling page, with its strategy and the usual share of audit frames."""
    with one_at_a_time(project):
        follow_changes(project, outcome)
        audit = audits.share_of(project, n)
        chosen = Selection(project, outcome, estimator).choose(n, page_strategy(project), 0, audit)
        frames = queue(project, chosen)
    prelabel(project, estimator)
    return frames


def refill_without_model(project: Project, n: int, outcome: Outcome) -> list[Frame]:
    """By `auto`, since another strategy may need the model. It takes no lock, which a stuck pick may hold."""
    return queue(project, Selection(project, outcome, None).choose(n, "auto", 0, audits.share_of(project, n)))


@contextmanager
def one_at_a_time(project: Project) -> Iterator[None]:
    """Two picks that saw the same queue would choose the same frames."""
    from filelock import FileLock, Timeout

    lock = FileLock(project.paths.pick_lock)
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


def follow_changes(project: Project, outcome: Outcome) -> None:
    """Bring the sources up to date before any frame number is used. A selection names those that fail."""
    for source in project.sources.footage():
        with suppress(PosepickError):
            project.sources.current(source)
    while project.sources.news:
        outcome.note(project.sources.news.pop(0))


def page_strategy(project: Project, use: str | None = None) -> str:
    """The strategy that refills the labelling page's queue. `use` is checked, and kept for later."""
    if use is not None:
        resolve(use)
        project.settings.strategy = use
    return project.settings.strategy


def queue(project: Project, chosen: list[Queued]) -> list[Frame]:
    """The audit frames are spread among the others."""
    kinds = [[entry for entry in chosen if entry.audit == audit] for audit in (False, True)]
    spread = [((i + 1) / len(kind), entry) for kind in kinds for i, entry in enumerate(kind)]
    return project.frames.queue(entry for _, entry in sorted(spread, key=lambda pair: pair[0]))


def prelabel(project: Project, estimator: Estimator | None) -> None:
    try:
        catch_up(project, estimator)
    except PosepickError as error:
        raise PosepickError(
            f"The frames are queued, but the model could not pre-label them: {error}\n"
            "Once that is mended, `posepick predict`, `label` or the next `pick` gives them pre-labels."
        ) from error
