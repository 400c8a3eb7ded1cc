"""A format that is added from outside the package, through real entry points."""

import ast
import json
from pathlib import Path

import numpy as np
import pytest
from support.plugins import register
from support.projects import coco_labels, flagged, labels_of, walk
from support.videos import numbered_video

import posepick
from posepick import PosepickError, Visibility, formats
from posepick.formats import registry


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(reader, writer):
        register(site := tmp_path / "site", "readers", dots=reader)
        register(site, "writers", dots=writer)
        monkeypatch.syspath_prepend(site)
        monkeypatch.syspath_prepend(Path(__file__).parent)
        registry.readers.cache_clear()

    yield install
    registry.readers.cache_clear()


@pytest.fixture
def label(tmp_path, monkeypatch):
    """Labels frames of a video in the default project, each with its nose occluded."""
    monkeypatch.chdir(tmp_path)
    video = numbered_video(tmp_path / "cam.mp4", 30)

    def label(frames, shift=0):
        points = {frame: flagged(walk([frame])[0] + shift, [1, 2, 2]) for frame in frames}
        posepick.import_files(coco_labels(tmp_path / "own.json", points, video=video))

    return label


def move_last_point(path):
    *lines, last = path.read_text().splitlines()
    row = json.loads(last)
    row["subjects"][0][-1] = [5, 6]
    path.write_text("\n".join([*lines, json.dumps(row)]))


def test_a_plain_reader_and_writer_take_labels_out_and_in(install, label):
    install("dots", "dots:write")
    label([3, 9])
    (path,) = posepick.export("dots", "out").files
    assert posepick.inspect(path)["format"] == "dots"
    assert posepick.import_files("out/labels.dots", project="other").added == 2
    assert np.allclose(labels_of("other")[9].poses.xy, walk([9]))
    with pytest.raises(PosepickError, match="would lose"):  # Nothing at the destination was looked at.
        posepick.export("dots", "out")


def test_a_plain_writer_may_take_a_new_destination_for_its_file(install, label):
    install("dots", "dots:write_here")
    label([3])
    assert posepick.export("dots", "new.any").files[0].read_text() == "dots"


@pytest.mark.parametrize(
    ("reader", "cause"), [("dots:Failing", "magic"), ("dots:gone", "cannot be imported")]
)
def test_a_broken_reader_costs_only_its_own_format_and_is_named(install, label, reader, cause):
    install(reader, "dots:write")
    label([3])
    assert posepick.inspect("own.json")["format"] == "coco"
    (path,) = posepick.export("dots", "out").files
    with pytest.raises(PosepickError, match=f"reader dots, of another package, failed: .*{cause}"):
        posepick.inspect(path)


def test_with_declarations_it_is_merged_as_the_built_in_formats_are(install, label):
    install("dots:READER", "dots:WRITER")
    label([3, 9])
    (path,) = posepick.export("dots", "out").files
    assert posepick.import_files(path).unchanged == 2

    label([3], shift=4)
    move_last_point(path)
    (problem,) = posepick.export("dots", "out").problems
    assert "Someone has changed 1 frame" in problem
    there = posepick.load_poses(path)
    assert np.allclose(there.at(3).xy, walk([3]) + 4) and there.xy[-1, -1].tolist() == [5, 6]

    assert posepick.import_files(path).changed == 1
    poses = labels_of("pose-project")[9].poses
    assert poses.xy[0, -1].tolist() == [5, 6] and poses.visibility[0, 0] == Visibility.OCCLUDED


def test_the_loop_names_no_format():
    names = {*formats.READERS.names(), *formats.WRITERS.names()}
    named = [
        f"{path.name}:{node.lineno}"
        for path in (Path(posepick.__file__).parent / "loop").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in names
    ]
    assert not named
