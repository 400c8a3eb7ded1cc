"""The predictions that may leave the project: those of the run in use, for the whole source."""

from posepick.core.errors import PosepickError
from posepick.project import Project, Run, Source
from posepick.project.predictions import Predictions


def current_predictions(project: Project, source: Source, run: Run | None) -> tuple[Run, Predictions] | None:
    """What `run`, or else the run that `status` grades, predicts for the source. None if it was never asked.

    It is an error if the project's model has predicted only a part, or only an earlier training of it has.
    """
    run = run or project.runs.for_source(source)
    if run is None or (found := project.runs.stored(source, run)) is None:
        return None
    maker, stored = found
    if maker.id != run.id:
        if not source.is_footage:  # No new model predicts a source that the project has let go of.
            return None
        raise PosepickError(
            f"{source.path} was predicted by {maker.name}, and {run.name} has been trained since. "
            "Run `posepick predict` again."
        )
    if run.model and stored.stop < source.frames:
        raise PosepickError(f"{source.path} is only partly predicted. Run `posepick predict` again.")
    return found
