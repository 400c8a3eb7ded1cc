import numpy as np
import pytest
from support.audited_projects import add_model, add_source, import_run, poses

from posepick import PosepickError, Project
from posepick.loop.exporting.export import current_predictions


@pytest.fixture
def project(folder):
    with Project(folder, create=True) as made:
        yield made


def predict(project, run, source, frames):
    project.runs.start_predictions(run, source).append(poses(frames), frames)


def test_only_the_newest_models_whole_predictions_are_current(project):
    source = add_source(project)
    first = add_model(project, 10, None)
    assert current_predictions(project, source, None) is None
    predict(project, first, source, np.arange(120))
    assert current_predictions(project, source, None)[0] == first

    second = add_model(project, 12, None)
    with pytest.raises(PosepickError, match=r"by model-1, and model-2 has been trained since.*predict"):
        current_predictions(project, source, None)
    predict(project, second, source, np.arange(60))
    with pytest.raises(PosepickError, match="partly predicted"):
        current_predictions(project, source, project.runs.named("model"))
    predict(project, second, source, np.arange(60, 120))
    run, stored = current_predictions(project, source, None)
    assert (run, stored.stop) == (second, 120)


def test_an_active_imported_run_is_current_whatever_the_model_does(project):
    source = add_source(project)
    theirs = import_run(project, source, poses(np.arange(0, 60, 3)), looked_at=np.arange(0, 60, 3))
    predict(project, add_model(project, 10, None), source, np.arange(120))
    add_model(project, 12, None)
    assert current_predictions(project, source, None)[0] == theirs
