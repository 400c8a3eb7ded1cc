import re
from pathlib import Path

import numpy as np
import pytest
from mypy import api
from support import tool_files as tools
from support.projects import dlc_table, walk
from support.videos import numbered_video

import posepick

SCRIPT = Path(__file__).with_name("uses_everything.py")


def test_every_public_name_is_there_and_in_the_typed_script():
    assert all(getattr(posepick, name).__name__ == name for name in posepick.__all__)
    assert set(posepick.__all__) <= set(re.findall(r"\w+", SCRIPT.read_text()))


@pytest.mark.slow  # The linters check the same script with the source, without reading every library again.
def test_the_script_passes_strict_mypy_and_a_misspelt_name_fails_it(monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(Path(posepick.__file__).parents[1]))
    report, errors, status = api.run(["--strict", "--follow-imports=silent", str(SCRIPT)])
    assert status == 0, report + errors


def test_load_poses_gives_a_table_s_points_by_their_stored_frames(tmp_path):
    poses = posepick.load_poses(str(dlc_table(tmp_path / "cam.csv", walk([3, 6]), [3, 6])))
    assert poses.frame.tolist() == [3, 6] and np.allclose(poses.xy, walk([3, 6]))


def test_load_poses_asks_which_of_several_sets_is_meant(tmp_path):
    (path := tmp_path / "two.csv").write_text("video,frame,nose_x,nose_y\na.mp4,1,10,20\nb.mp4,2,30,40\n")
    with pytest.raises(posepick.PosepickError, match=r"labels of a\.mp4; labels of b\.mp4"):
        posepick.load_poses(path)
    assert posepick.load_poses(path, video="b").xy.tolist() == [[[30, 40]]]


def test_load_poses_needs_the_video_and_the_stride_of_yolo_s_fractions(tmp_path):
    path = tools.yolo(tmp_path, {n: walk(60)[n] for n in range(2, 60, 3)}, stride=3)
    with pytest.raises(posepick.PosepickError, match="fractions"):
        posepick.load_poses(path, stride=3)
    numbered_video(tmp_path / "cam.mp4", 60)
    with pytest.raises(posepick.PosepickError, match="vid_stride=3"):
        posepick.load_poses(path)
    assert np.allclose(posepick.load_poses(path, stride=3).xy, walk(60)[2::3], atol=0.01)
