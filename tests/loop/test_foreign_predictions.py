"""Predictions that were made on other frames, or counted or turned otherwise than the video's."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from support import tool_files as tools
from support.arenas import SIZE, film, path_of, points_of
from support.projects import beside, coco_labels, dlc_table, flagged, walk
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Project, formats
from posepick.loop.importing.movement import Movement
from posepick.loop.importing.rotation import upright
from posepick.loop.outcome import Outcome
from posepick.media import open_media

PATH = path_of(200)


def stored(folder):
    with Project(folder) as project:
        return project.runs.stored(project.sources.footage()[0])[1].at(np.arange(200)).xy


def refused(video, folder):
    result = posepick.pick(video, n=2, project=folder)
    assert [pick.run for pick in result.picks] == [None, None]
    (problem,) = result.problems
    assert "--allow-mismatch" in problem
    return problem


@pytest.mark.parametrize("known", ["with its predictions", "alone", "not at all"])
def test_another_recordings_predictions_are_refused(tmp_path, folder, known):
    video = film(tmp_path / "cam.mp4", PATH)
    if known == "alone":
        posepick.pick(video, n=1, project=folder)
    dlc_table(beside(video), points_of(PATH))
    if known == "with its predictions":
        posepick.pick(video, n=1, project=folder)
    film(video, path_of(200, seed=1))
    assert beside(video).name in refused(video, folder)


@pytest.mark.parametrize("format", ["sleap", "deeplabcut"])
def test_predictions_never_go_out_under_another_recordings_name(tmp_path, folder, format):
    video = film(tmp_path / "cam.mp4", PATH)
    posepick.pick(video, poses=dlc_table(tmp_path / "old.csv", points_of(PATH)), n=1, project=folder)
    film(video, other := path_of(200, seed=1))
    with pytest.raises(PosepickError, match="has changed"):
        posepick.export(format, tmp_path / "out", what="predictions", project=folder)
    posepick.pick(video, poses=dlc_table(tmp_path / "new.csv", points_of(other)), n=1, project=folder)
    result = posepick.export(format, tmp_path / "out", what="predictions", project=folder)
    assert result.frames == 200 and "other footage" in result.notes[0]
    assert np.allclose(formats.read(result.files[0]).clips[0].read().xy, points_of(other))


def test_a_new_recordings_own_predictions_are_taken(tmp_path, folder):
    video, other = film(tmp_path / "cam.mp4", PATH), path_of(200, seed=1)
    dlc_table(beside(video), points_of(PATH))
    posepick.pick(video, n=1, project=folder)
    dlc_table(beside(video), points_of(other))
    film(video, other)
    assert not posepick.pick(video, n=1, project=folder).problems
    assert np.allclose(stored(folder), points_of(other))


@pytest.mark.parametrize("cut", [1, 5])
def test_a_trimmed_video_is_refused_with_both_counts(tmp_path, folder, cut):
    video = film(tmp_path / "cam.mp4", PATH[cut:])
    dlc_table(beside(video), points_of(PATH))
    assert f"200 frames, and {video} has {200 - cut}" in refused(video, folder)


def test_a_shifted_video_of_the_same_length_is_refused(tmp_path, folder):
    dlc_table(beside(tmp_path / "cam.mp4"), points_of(PATH))
    assert "frames earlier" in refused(film(tmp_path / "cam.mp4", path_of(range(5, 205))), folder)


def test_rows_for_as_many_frames_as_the_header_states_are_taken(shared, tmp_path, folder):
    video = tmp_path / "cam.mp4"
    shutil.copyfile(shared / "formats/video/FOOTBALL.mp4", video)
    dlc_table(beside(video), walk([0] * 64))
    result = posepick.pick(video, n=2, project=folder)
    assert not result.problems and "64 frames" in result.notes[0]


@pytest.mark.parametrize("weakness", ["noisy", "wild", "stuck", "lost"])
def test_a_weak_models_predictions_are_taken(tmp_path, folder, weakness):
    rng, true = np.random.default_rng(0), points_of(PATH)
    anywhere = rng.random(true.shape) * SIZE
    points = {
        "noisy": true + rng.normal(0, 15, true.shape),
        "wild": np.where(rng.random((200, 1, 1)) < 0.6, anywhere, true),
        "stuck": 20 + rng.normal(0, 1, true.shape),
        "lost": anywhere,
    }[weakness]
    dlc_table(beside(tmp_path / "cam.mp4"), points)
    result = posepick.pick(film(tmp_path / "cam.mp4", PATH), n=2, project=folder)
    assert (result.problems, result.notes) == ([], [])


@pytest.mark.parametrize(("name", "pattern"), [("openfield", "*.h5"), ("fly-pair", "*.slp")])
def test_real_predictions_fit_their_video_and_not_its_reverse(shared, name, pattern):
    folder = shared / "predictions" / name
    movement = Movement(video := open_media(next(folder.glob("*.mp4"))))
    poses = formats.read(next(folder.glob(pattern))).clips[0].read()
    assert movement.confirms(poses) and not movement.lag(poses) and not movement.misses(poses)
    reverse = poses.with_frames(len(video) - 1 - poses.frame)
    assert not movement.confirms(reverse)
    assert movement.misses(reverse) or name == "fly-pair"


def as_stored(points, rotation):
    """Where upright points lie in frames that are stored turned."""
    x, y = np.moveaxis(points, -1, 0)
    right, bottom = SIZE[0] - 1 - x, SIZE[1] - 1 - y
    return np.stack({0: (x, y), 90: (bottom, x), 180: (right, bottom), 270: (y, right)}[rotation], axis=-1)


@pytest.mark.parametrize("ignored", [True, False])
@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_points_are_upright_whether_or_not_the_tool_turned_the_video(tmp_path, folder, rotation, ignored):
    video = film(tmp_path / "cam.mp4", PATH, rotation=rotation)
    table = dlc_table(beside(video), as_stored(points_of(PATH), rotation if ignored else 0))
    assert not posepick.pick(video, n=2, project=folder).problems
    assert np.allclose(stored(folder), points_of(PATH), atol=1e-3)
    truth = coco_labels(tmp_path / "truth.json", {9: flagged(points_of(PATH)[9])}, video=video)
    assert posepick.evaluate(truth, table).measures.error_px < 1e-3


def test_a_stated_frame_size_settles_a_quarter_turn(tmp_path):
    video = open_media(film(tmp_path / "cam.mp4", PATH[:1].repeat(9, 0), rotation=90))
    points = np.full((9, 3, 2), 50.0)
    file = formats.read(dlc_table(tmp_path / "a.csv", as_stored(points, 90)))
    clip = upright(file, replace(file.clips[0], size=SIZE[::-1]), video, Outcome())
    assert clip.size == SIZE and np.allclose(clip.read().xy, points)


def test_a_turn_that_nothing_shows_is_refused(tmp_path, folder):
    still = PATH[:1].repeat(30, 0)
    video = film(tmp_path / "cam.mp4", still, rotation=180)
    dlc_table(beside(video), points_of(still))
    assert "rotation tag" in refused(video, folder)


def test_yolos_stride_is_asked_for_by_evaluate_and_score(tmp_path):
    video, points = numbered_video(tmp_path / "cam.mp4", 60), walk(60)
    path = tools.yolo(tmp_path, {n: points[n] for n in range(2, 60, 3)}, stride=3)
    truth = coco_labels(tmp_path / "truth.json", {n: flagged(points[n]) for n in (2, 4, 11)}, video=video)
    with pytest.raises(PosepickError, match=r"vid_stride=3.*evaluate.*--stride N"):
        posepick.evaluate(truth, path)
    with pytest.raises(PosepickError, match=r"vid_stride=3.*score.*--stride N"):
        posepick.score(path)
    for command in (partial(posepick.evaluate, truth), posepick.score):
        with pytest.raises(PosepickError, match="reaches frame 79"):
            command(path, stride=4)
    result = posepick.evaluate(truth, path, stride=3)
    assert (result.measures.recall, result.measures.subjects) == (1, 2)
    assert "Left out 1 labelled frame that the stride skips." in result.notes
    assert posepick.score(path, stride=3)[0].scores.frame.tolist() == list(range(2, 60, 3))
