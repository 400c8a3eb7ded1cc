import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
WEIGHTS = os.environ.get("POSEPICK_MODELS")
SLOWEST = ("test_whole_loop", "test_learning", "test_demo", "test_stranded", "test_builtin")


def pytest_collection_modifyitems(items):
    """The slowest files go first, and the browser's next, so that no process is left alone with one."""
    items.sort(key=lambda item: (item.path.stem not in SLOWEST, item.path.parent.name != "web"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which belongs to other people and is not in the repository."""
    folder = Path(os.environ.get("POSEPICK_SHARED", Path(__file__).parents[2] / "shared")).resolve()
    if not (folder / "formats").is_dir():
        pytest.skip(f"no real data at {folder}: set POSEPICK_SHARED")
    return folder


@pytest.fixture
def weights(monkeypatch):
    """The real pretrained networks, from the folder that the tests were started with."""
    if not WEIGHTS:
        pytest.skip("no pretrained weights: run scripts/fetch-models DIR, and set POSEPICK_MODELS")
    monkeypatch.setenv("POSEPICK_MODELS", WEIGHTS)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POSEPICK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("POSEPICK_MODELS", str(tmp_path_factory.mktemp("no-weights")))  # So none is downloaded.
        yield
