import pytest
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Project, Skeleton


@pytest.fixture
def folder(tmp_path):
    numbered_video(tmp_path / "cam.mp4", 10)
    header = "video,frame,nose_x,nose_y,left_ear_x,left_ear_y,right_ear_x,right_ear_y"
    (tmp_path / "given.csv").write_text(f"{header}\ncam.mp4,3,10,11,20,21,30,31\n")
    posepick.import_files(tmp_path / "given.csv", project=tmp_path / "p")
    return tmp_path / "p"


def xs(folder):
    with Project(folder) as project:
        ((_, label),) = project.frames.labelled()
        return dict(zip(project.skeleton.names, label.poses.xy[0, :, 0].tolist(), strict=True))


def test_a_removed_keypoint_returns_with_its_points(folder):
    assert posepick.skeleton(remove=["left_ear"], project=folder).pairs == ()
    assert xs(folder) == {"nose": 10, "right_ear": 30}
    assert posepick.skeleton(add=["left_ear"], project=folder).pairs == ((2, 1),)
    assert xs(folder) == {"nose": 10, "right_ear": 30, "left_ear": 20}


def test_a_new_keypoint_never_takes_a_removed_one_s_points(folder):
    posepick.skeleton(remove=["right_ear"], add=["tail"], project=folder)
    assert str(xs(folder)) == "{'nose': 10.0, 'left_ear': 20.0, 'tail': nan}"


def test_two_names_swap_and_the_points_stay(folder):
    swapped = posepick.skeleton(rename={"left_ear": "right_ear", "right_ear": "left_ear"}, project=folder)
    assert swapped.to_dict()["pairs"] == [["left_ear", "right_ear"]]
    assert xs(folder) == {"nose": 10, "right_ear": 20, "left_ear": 30}


def test_a_pair_follows_its_names_unless_it_was_stated(folder, tmp_path):
    assert posepick.skeleton(rename={"left_ear": "tail"}, project=folder).pairs == ()
    assert posepick.skeleton(rename={"nose": "left_ear"}, project=folder).pairs == ((0, 2),)
    posepick.skeleton(Skeleton.from_names("abc", pairs=["ab"]), project=tmp_path / "q")
    assert posepick.skeleton(rename={"a": "z"}, project=tmp_path / "q").pairs == ((0, 1),)


def test_labels_follow_their_names_into_another_order(folder):
    posepick.skeleton("right_ear,nose,left_ear", project=folder)
    assert xs(folder) == {"right_ear": 30, "nose": 10, "left_ear": 20}
    with pytest.raises(PosepickError, match="one by one"):
        posepick.skeleton("nose,tail", project=folder)
