"""A frame that cannot be read costs only itself."""

from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from support.videos import number_of, numbered_frame, numbered_video

import posepick
from posepick import Project, Steering
from posepick.loop.modelling.damaged_frames import Damage
from posepick.loop.outcome import Outcome
from posepick.loop.picking import pick as picking
from posepick.loop.picking import queueing
from posepick.media import open_media, read_image, save_png


def images(folder, bad, first=0):
    for n in range(20):
        save_png(numbered_frame(first + n), folder / f"{n}.png")
    for n, kept in zip(bad, (0, 90, 90), strict=False):
        (folder / f"{n}.png").write_bytes((folder / f"{n}.png").read_bytes()[:kept])
    return folder


@pytest.mark.parametrize(
    "strategy", ["auto", "random", "stride", "kmeans", "jump", "coreset", "lcmd", "matal"]
)
def test_every_strategy_passes_over_bad_images(tmp_path, folder, strategy):
    result = posepick.pick(images(tmp_path / "a", [0, 7, 19]), n=17, strategy=strategy, project=folder)
    assert sorted(pick.frame for pick in result.picks) == [n for n in range(1, 19) if n != 7]
    assert all(number_of(read_image(pick.image)) == pick.frame for pick in result.picks)
    assert result.problems and all(".png" in problem for problem in result.problems)


@pytest.mark.parametrize("dry_run", [False, True])
def test_audit_frames_are_drawn_from_the_rest(tmp_path, folder, dry_run):
    result = posepick.pick(
        images(tmp_path / "a", [0, 7, 19]), n=17, audit=17, dry_run=dry_run, project=folder
    )
    assert [pick.audit for pick in result.picks] == [True] * 17
    assert not {0, 7, 19} & {pick.frame for pick in result.picks}


def test_an_image_damaged_later_costs_only_itself(tmp_path, folder):
    posepick.pick(images(tmp_path / "a", []), steering=Steering(frames=1), project=folder)
    (tmp_path / "a/7.png").write_text("lost")
    result = posepick.pick(n=19, project=folder)
    assert len(result.picks) == 18 and len(result.problems) == 1 and "7.png" in result.problems[0]


def test_a_minimum_from_each_source_still_holds(tmp_path, folder):
    both = images(tmp_path / "a", [0, 7, 19]), images(tmp_path / "b", [], first=100)
    result = posepick.pick(both, n=34, strategy="random", steering=Steering(each=17), project=folder)
    assert [sum(pick.source == each for pick in result.picks) for each in both] == [17, 17]


def damaged(path, packets, **options):
    with av.open(numbered_video(path, 120, **options)) as container:
        places = [(packet.pos, packet.size) for packet in container.demux() if packet.size]
    data = bytearray(path.read_bytes())
    for at, size in (places[n] for n in packets):
        data[at + 8 : at + size] = bytes(size - 8)
        data[at : at + 8] = b"\xff" * 8 if path.suffix == ".mp4" else data[at : at + 8]
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p", "b_frames": 0})]
)
def test_a_damaged_stretch_costs_no_frame_outside_it(tmp_path, name, options):
    video = open_media(damaged(tmp_path / name, [*range(40, 48), 85], **options))
    lost = []
    shown = {n: number_of(rgb) for n, rgb in video.read_sound(range(120), failed=lost.append)}
    assert all(n == number for n, number in shown.items())
    assert set(range(120)) - set(range(36, 48)) - set(range(84, 96)) <= set(shown)
    assert {n for error in lost for n in error.frames} == set(range(120)) - set(shown)


@pytest.mark.parametrize("strategy", ["auto", "random"])
def test_pick_passes_over_a_damaged_stretch(tmp_path, folder, strategy):
    result = posepick.pick(
        damaged(tmp_path / "a.mp4", range(36, 72)), n=30, strategy=strategy, project=folder
    )
    assert len(result.picks) == 30 and "a.mp4 is damaged" in result.problems[0]
    assert all(number_of(read_image(pick.image)) == pick.frame for pick in result.picks)


def test_a_model_gets_a_blank_for_a_bad_image(tmp_path, folder):
    with Project(folder, create=True) as project:
        source, outcome = project.sources.add(images(tmp_path / "a", [7])), Outcome()
        seen = Damage(project, outcome).through_model(
            lambda pictures: [number_of(picture.load()) for picture in pictures], [(source, np.arange(6, 9))]
        )
    assert seen == [6, 0, 8] and "7.png" in outcome.problems[0]


def test_picks_at_once_and_the_pages_refill_get_different_frames(video, folder):
    posepick.pick(video, n=1, project=folder)

    def refill():
        with Project(folder) as project:
            return queueing.refill(project, 10, Outcome(), None)

    with ThreadPoolExecutor(3) as pool:
        picks = [pool.submit(posepick.pick, n=10, project=folder) for _ in range(2)]
        refilled = pool.submit(refill).result()
    frames = [each.frame for each in (*refilled, *picks[0].result().picks, *picks[1].result().picks)]
    assert len(set(frames)) == 30
    assert picks[0].result().sheet != picks[1].result().sheet


def test_a_pick_says_when_its_frames_were_taken_out_of_turn(video, folder, monkeypatch):
    def overtaken(project, chosen):
        project.frames.queue(chosen[:2])
        return project.frames.queue(chosen)

    monkeypatch.setattr(picking, "queue", overtaken)
    result = posepick.pick(video, n=5, project=folder)
    assert len(result.picks) == 3 and "took 2 frames" in result.problems[0]
