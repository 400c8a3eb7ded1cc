import pytest
from support.videos import numbered_video


@pytest.fixture
def video(tmp_path):
    return numbered_video(tmp_path / "videos" / "cam.mp4", 200)


@pytest.fixture
def folder(tmp_path):
    """Where the project goes."""
    return tmp_path / "project"
