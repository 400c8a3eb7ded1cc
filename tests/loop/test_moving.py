import shutil

import pytest
from support.projects import MOUSE, label_queue, labels_of
from support.videos import number_of, numbered_video

import posepick
from posepick import PosepickError, Project
from posepick.media import read_image


@pytest.fixture
def labelled(video, folder):
    posepick.skeleton(MOUSE, project=folder)
    posepick.pick(video, n=3, project=folder)
    label_queue(folder)


def test_a_project_that_moves_with_its_videos_needs_nothing(labelled, tmp_path):
    (tmp_path / "disk").mkdir()
    for name in ("videos", "project"):
        shutil.move(tmp_path / name, tmp_path / "disk")
    result = posepick.pick(n=2, project=tmp_path / "disk/project")
    assert {pick.source for pick in result.picks} == {tmp_path / "disk/videos/cam.mp4"}


def test_labels_open_without_the_videos_and_one_command_relinks(labelled, video, tmp_path, folder):
    (tmp_path / "archive/2027").mkdir(parents=True)
    moved = video.rename(tmp_path / "archive/2027/renamed.mp4")
    with Project(folder) as project:
        project.db.run("UPDATE sources SET path = 'D:/lab/cam.mp4', nearby = 'D:/lab/cam.mp4'")
    assert posepick.export("coco", tmp_path / "out", project=folder).frames == 3
    with pytest.raises(PosepickError, match="posepick relink"):
        posepick.pick(project=folder)
    assert posepick.relink(tmp_path / "archive", project=folder).relinked == [moved]
    assert len(posepick.pick(n=2, project=folder).picks) == 2


def test_another_video_under_the_old_name_is_never_taken_for_it(labelled, video, folder):
    numbered_video(video, 200, first=1000)
    with pytest.raises(PosepickError, match="has changed"):
        posepick.pick(project=folder)
    assert all(
        number_of(read_image(p.image)) == 1000 + p.frame for p in posepick.pick(video, project=folder).picks
    )
    assert len(labels_of(folder)) == 3
    assert not posepick.pick(project=folder).problems


def test_a_video_that_is_gone_for_good_can_be_forgotten(labelled, video, tmp_path, folder):
    video.unlink()
    assert posepick.pick(numbered_video(tmp_path / "new.mp4"), n=1, project=folder).problems
    posepick.relink(forget=True, project=folder)
    assert not posepick.pick(n=1, project=folder).problems
    assert len(labels_of(folder)) == 3


def test_relink_restores_a_deleted_image(labelled, video, folder):
    shutil.rmtree(folder / "images")
    posepick.relink(video, project=folder)
    with Project(folder) as project:
        assert all(
            number_of(read_image(frame.image)) == frame.frame for frame, _ in project.frames.labelled()
        )


def test_a_skeleton_takes_a_list_of_names_and_a_rename_in_any_case(folder):
    assert posepick.skeleton("Nose,tail", project=folder).names == ("Nose", "tail")
    assert posepick.skeleton(rename={"nose": "snout"}, project=folder).names == ("snout", "tail")
