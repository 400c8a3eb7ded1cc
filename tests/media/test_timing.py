import pytest
from support.videos import numbered_video

from posepick.media import open_media


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_steady_video_is_evenly_timed(tmp_path, name):
    assert open_media(numbered_video(tmp_path / name, 90)).evenly_timed


@pytest.mark.parametrize("gap", [1, 10])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_with_a_gap_is_not(tmp_path, name, gap):
    ticks = [n + gap * (n >= 40) for n in range(90)]
    assert not open_media(numbered_video(tmp_path / name, 90, ticks=ticks)).evenly_timed
