from pathlib import Path

import pytest
from PIL import Image
from support.projects import coco_labels, labels_of
from typer.testing import CliRunner

import posepick
from posepick import PosepickError, Project
from posepick.cli import app


def test_a_withdrawn_label_stays_in_the_history_and_comes_back(label):
    label([10, 30])
    with Project() as project:
        stamp = project.frames.training_stamp()
    assert CliRunner().invoke(app, ["unlabel", "cam.mp4", "10"]).stdout == "Withdrew 1 label.\n"
    with Project() as project:
        frame = project.frames.get(1)
        assert (frame.state, len(project.frames.history(frame))) == ("skipped", 1)
        assert project.frames.training_stamp() > stamp
        assert (project.frames.count_training(), project.frames.count_training(since=stamp)) == (1, 1)
    assert (posepick.import_files("given-0.csv").left_out, list(labels_of("pose-project"))) == (1, [30])
    assert CliRunner().invoke(app, ["unlabel", "cam", "10", "--restore"]).exit_code == 0
    assert labels_of("pose-project")[10].poses.xy.tolist() == [[[20, 30], [50, 60]]]


@pytest.mark.parametrize(
    ("source", "frames", "why"),
    [
        ("cam.mp4", [10, 11], "Frame 11 of cam.mp4 has no label"),
        ("dog.mp4", 10, "Give one of these names: cam"),
    ],
)
def test_a_mistake_withdraws_nothing(label, source, frames, why):
    label([10])
    with pytest.raises(PosepickError, match=why):
        posepick.unlabel(source, frames)
    assert list(labels_of("pose-project")) == [10]


def test_a_label_is_withdrawn_though_its_video_is_gone_or_by_its_image_s_name(label, video):
    label([10])
    video.unlink()
    assert posepick.unlabel("cam.mp4", [10, "010"]).frames == [10]
    Path("stills").mkdir()
    Image.new("RGB", (96, 64)).save("stills/b.png")
    posepick.import_files(
        coco_labels(Path("a.json"), {"stills/b.png": [[1, 2, 2]] * 2}, names=["nose", "tail"])
    )
    assert posepick.unlabel("stills", "b.png").frames == [0]
    assert labels_of("pose-project") == {}


def test_a_photo_that_was_labelled_unturned_is_refused_and_the_others_are_taken(video):
    photo = Image.new("RGB", (96, 64))
    photo.save("b.jpg")
    tags = photo.getexif()
    tags[274] = 6
    photo.save("a.jpg", exif=tags)
    result = posepick.import_files(
        coco_labels(Path("a.json"), dict.fromkeys(["a.jpg", "b.jpg"], [[90, 2, 2]] * 3))
    )
    assert (result.added, result.left_out) == (1, 1)
    assert "a.jpg" in result.problems[0] and "rotation tag" in result.problems[0]


def test_one_unreadable_picture_costs_only_its_own_label(video):
    for name in "abc":
        Image.effect_noise((96, 64), 50).save(f"{name}.png")
    Path("b.png").write_bytes(Path("b.png").read_bytes()[:200])
    points = {f"{name}.png": [[9, 2, 2]] * 3 for name in "abc"}
    result = posepick.import_files(coco_labels(Path("a.json"), points))
    assert (result.added, result.left_out) == (2, 1) and "b.png" in result.problems[0]
