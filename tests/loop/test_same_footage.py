"""The same footage encoded again is the same source. Another recording, or another picture, is not."""

import shutil

import numpy as np
import pytest
from PIL import Image
from support.arenas import film, path_of, points_of, scene
from support.projects import MOUSE, beside, dlc_table, label_queue, labels_of

import posepick
from posepick import PosepickError, Project
from posepick.media import open_media, read_image, sketch

PATH = path_of(90)


def sources(folder):
    with Project(folder) as project:
        return project.sources.all()


def audit_frames(folder):
    with Project(folder) as project:
        return [(frame.source, frame.frame) for frame in project.frames.audit()]


def labelled(media, folder, n=4, audit=2):
    posepick.skeleton(MOUSE, project=folder)
    posepick.pick(media, n=n, audit=audit, project=folder)
    label_queue(folder)


def forget_evidence(folder):
    """Leave what a project of format 1 has: the pictures of its frames."""
    shutil.rmtree(folder / "sketches", ignore_errors=True)
    with Project(folder) as project:
        project.db.run("DELETE FROM settings WHERE key LIKE 'checksums/%'")


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [("cam.mp4", "libx264", {"crf": "32"}), ("b/cam.avi", "mjpeg", {}), ("other.mkv", "mpeg4", {})],
)
def test_a_video_encoded_again_keeps_its_labels_and_audit_frames(
    tmp_path, folder, name, codec, options, older
):
    labelled(video := film(tmp_path / "cam.mp4", PATH), folder)
    before, audit = set(labels_of(folder)), audit_frames(folder)
    if older:
        forget_evidence(folder)
    video.unlink()
    again = film(tmp_path / name, PATH, codec, **options)
    result = posepick.pick(again, n=86, audit=0, project=folder)
    assert [source.path for source in sources(folder)] == [again]
    assert {pick.frame for pick in result.picks} == set(range(90)) - before
    assert audit_frames(folder) == audit and not result.problems


def test_two_encodings_side_by_side_are_one_source(tmp_path, folder):
    videos = film(tmp_path / "a.mp4", PATH), film(tmp_path / "b.avi", PATH, "mjpeg")
    result = posepick.pick(videos, n=2, project=folder)
    assert [source.path for source in sources(folder)] == [videos[0]]
    assert "count as one" in result.notes[0]


def test_pick_and_relink_go_on_with_a_video_encoded_again(tmp_path, folder):
    labelled(video := film(tmp_path / "cam.mp4", PATH), folder)
    film(video, PATH, crf="30")
    assert len(posepick.pick(n=3, project=folder).picks) == 3
    video.unlink()
    film(tmp_path / "archive/a.mp4", path_of(90, seed=1))
    moved = film(tmp_path / "archive/b.mkv", PATH, crf="20")
    assert posepick.relink(tmp_path / "archive", project=folder).relinked == [moved]


def seldom(path, start):
    return np.where((np.abs(np.arange(len(path)) - start) < 2)[:, None], path, np.nan)


SLOW = path_of(95, speed=0.1)


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize(
    ("first", "second", "contrast"),
    [
        (PATH, path_of(90, seed=1), 120),
        (PATH, path_of(90, seed=1), 25),
        (PATH, PATH[5:], 120),
        (PATH, path_of(range(1, 91)), 120),
        (SLOW[:90], SLOW[3:93], 120),
        (seldom(PATH, 6), seldom(PATH, 44), 120),
    ],
    ids=["another", "faint", "trimmed", "shifted", "slow and shifted", "mostly empty"],
)
def test_another_recording_of_the_arena_is_never_merged(tmp_path, folder, first, second, contrast, older):
    labelled(video := film(tmp_path / "cam.mp4", first, contrast=contrast), folder)
    if older:
        forget_evidence(folder)
    film(video, second, contrast=contrast)
    result = posepick.pick(video, n=1, project=folder)
    assert [source.is_footage for source in sources(folder)] == [False, True]
    assert "another recording" in result.notes[0]


def test_real_footage_is_known_again_and_told_from_a_shifted_copy(shared, tmp_path):
    from posepick.media import VideoWriter

    frames = [rgb for _, rgb in open_media(shared / "data/horse/horse.mp4").read_many(range(121))]
    for name, part in (("a", frames[:120]), ("b", [f // 4 * 4 + 1 for f in frames[:120]]), ("c", frames[1:])):
        with VideoWriter(tmp_path / f"{name}.mp4", 30) as writer:
            for rgb in part:
                writer.write(rgb)
    a, b, c = (sketch.Sketcher(open_media(tmp_path / f"{name}.mp4")) for name in "abc")
    assert b.shows(a.sketch) and not c.shows(a.sketch)


def stills(folder, suffix=".png", count=40):
    folder.mkdir()
    for n in range(count):
        Image.fromarray(scene(PATH[n])).save(folder / f"{n}{suffix}")
    return folder


def with_predictions(tmp_path, folder, suffix):
    images = stills(tmp_path / "images", suffix)
    posepick.pick(images, steering=posepick.Steering(frames=f"3{suffix}"), project=folder)
    posepick.skeleton(MOUSE, project=folder)
    label_queue(folder)
    with Project(folder) as project:
        poses = posepick.Poses.of(MOUSE, np.arange(40), points_of(PATH[:40]))
        (source,) = project.sources.all()
        project.runs.add_imported(source, "theirs", "key", MOUSE, lambda to: to.append(poses, np.arange(40)))
    return images


def predicted(folder):
    with Project(folder) as project:
        return project.runs.stored(project.sources.all()[0])[1].frames().tolist()


@pytest.mark.parametrize(("suffix", "older"), [(".png", False), (".bmp", False), (".png", True)])
def test_a_replaced_image_leaves_its_label_with_the_old_picture(tmp_path, folder, suffix, older):
    images = with_predictions(tmp_path, folder, suffix)
    if older:
        forget_evidence(folder)
    for n in (3, 4):
        Image.fromarray(scene(PATH[n + 50])).save(images / f"{n}{suffix}")
    (new,) = posepick.pick(steering=posepick.Steering(frames=f"3{suffix}"), project=folder).picks
    assert np.array_equal(read_image(new.image), scene(PATH[53]))
    with Project(folder) as project:
        ((frame, _),) = project.frames.labelled()
        assert np.array_equal(read_image(frame.image), scene(PATH[3]))
    assert predicted(folder) == [n for n in range(40) if n not in (3, 4)]


def test_a_label_follows_its_picture_to_another_name_and_back(tmp_path, folder):
    images = with_predictions(tmp_path, folder, ".png")
    (images / "3.png").rename(images / "100.png")
    Image.fromarray(scene(PATH[70])).save(images / "3.png")
    posepick.pick(images, n=1, strategy="stride", project=folder)
    assert list(labels_of(folder)) == [40]
    (images / "100.png").replace(images / "3.png")
    posepick.pick(images, n=1, strategy="stride", project=folder)
    assert list(labels_of(folder)) == [3]


def test_an_image_saved_again_keeps_its_label_and_predictions(tmp_path, folder):
    images = with_predictions(tmp_path, folder, ".jpg")
    Image.fromarray(scene(PATH[3])).save(images / "3.jpg", quality=95)
    assert not posepick.pick(n=1, project=folder).notes
    assert list(labels_of(folder)) == [3] and predicted(folder) == list(range(40))


def test_a_half_copied_folder_loses_no_predictions(tmp_path, folder):
    images = with_predictions(tmp_path, folder, ".png")
    for n in range(20):
        (images / f"{n}.png").unlink()
    with pytest.raises(PosepickError, match="has changed"):
        posepick.pick(project=folder)
    assert predicted(folder) == list(range(40))


def test_predictions_outlast_a_new_encoding(tmp_path, folder):
    video = film(tmp_path / "cam.mp4", PATH)
    dlc_table(beside(video), points_of(PATH))
    posepick.pick(video, n=1, project=folder)
    film(video, PATH, crf="30")
    result = posepick.pick(video, n=1, project=folder)
    assert result.picks[0].run and not result.problems
