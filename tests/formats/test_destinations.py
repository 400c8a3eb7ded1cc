"""Which format a destination stands for, and which files an export of predictions writes there."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.poses import Poses
from posepick.formats import Export
from posepick.formats.registry import predictions_writer, writer_of

ONE_VIDEO = [
    ("deeplabcut", "x.h5"),
    ("deeplabcut", "x.csv"),
    ("lightning-pose", "x.csv"),
    ("sleap-analysis", "x.h5"),
    ("nwb", "x.nwb"),
]


@pytest.fixture
def export(skeleton, sequence):
    def export(*sources, start=1.0, model="net"):
        poses = Poses.of(skeleton, [2], start + np.arange(6).reshape(1, 3, 2), confidence=0.5)
        each = (replace(sequence(poses), source_name=name, model=model) for name in sources or ["cam"])
        return Export("predictions", skeleton, sequences=list(each))

    return export


def first_x(path):
    return formats.read(path).clips[0].read().points[0, 0, 0]


@pytest.mark.parametrize(
    ("name", "like", "format"),
    [
        ("x.CSV", None, "csv"),
        ("x.json", "deeplabcut", "coco"),
        ("x.slp", None, "sleap"),
        ("x.h5", "sleap", "deeplabcut"),
        ("x.csv", "deeplabcut", "deeplabcut"),
        ("x.csv", "lightning-pose", "lightning-pose"),
        ("x.h5", "lightning-pose", "deeplabcut"),
        ("x.csv", "openpose", "csv"),
        ("x.nwb", None, "nwb"),
        ("x.analysis.h5", "deeplabcut", "sleap-analysis"),
        ("x.h5", "sleap-analysis", "sleap-analysis"),
        ("folder", "sleap", "sleap"),
    ],
)
def test_the_name_or_the_input_tells_the_format(name, like, format):
    assert predictions_writer(Path(name), None, like) is writer_of(format)


@pytest.mark.parametrize(
    ("name", "like"), [("x.txt", "csv"), ("folder", None), ("folder", "cvat"), ("folder", "openpose")]
)
def test_where_neither_does_the_format_is_asked_for(name, like):
    with pytest.raises(UsageError, match="add --format"):
        predictions_writer(Path(name), None, like)


@pytest.mark.parametrize(
    "format", ["deeplabcut", "lightning-pose", "coco", "csv", "yolo", "sleap-analysis", "nwb"]
)
def test_the_files_in_a_folder_are_known_beforehand(tmp_path, export, format):
    foretold = writer_of(format).prediction_files(tmp_path, [("a", "net"), ("b", "net")])
    formats.write(format, export("a", "b"), tmp_path)
    made = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert {path.parent if path.suffix == ".txt" else path for path in made} == set(foretold)


@pytest.mark.parametrize(("format", "name"), ONE_VIDEO)
def test_a_named_file_is_that_file_and_holds_one_video(tmp_path, export, format, name):
    dest, writer = tmp_path / name, writer_of(format)
    assert (writer.prediction_files(dest, [("cam", "net")]), writer.folder(dest)) == ([dest], tmp_path)
    with pytest.raises(UsageError, match="one video, and there are 2"):
        formats.write(format, export("a", "b"), dest)
    with pytest.raises(UsageError):
        formats.write(format, replace(export(), what="labels", sequences=()), dest)
    assert formats.write(format, export(), dest).files == list(tmp_path.iterdir()) == [dest]
    assert formats.read(dest).format == format

    with pytest.raises(PosepickError, match="--overwrite"):
        formats.write(format, export(start=7), dest)
    assert first_x(dest) == 1
    formats.write(format, replace(export(start=7), overwrite=True), dest)
    assert first_x(dest) == 7


@pytest.mark.parametrize(("format", "name"), [("csv", "x.h5"), ("deeplabcut", "x.slp"), ("yolo", "x.json")])
def test_another_formats_suffix_makes_no_folder(tmp_path, format, name):
    with pytest.raises(UsageError, match="no such file"):
        writer_of(format).prediction_files(tmp_path / name, [("cam", "net")])


def test_a_folder_that_is_named_like_a_file_stays_a_folder(tmp_path, export):
    (dest := tmp_path / "x.h5").mkdir()
    assert [path.parent for path in formats.write("deeplabcut", export(), dest).files] == [dest, dest]


def test_a_single_table_is_of_the_whole_frame_and_has_no_twin(put, tmp_path, export):
    put("config.yaml", "Task: t\ndate: May1\nvideo_sets:\n  cam.mp4:\ncropping: true\nx1: 100\ny1: 0\n")
    model = "DLC_resnet_tMay1shuffle1"
    formats.write("deeplabcut", export(model=model), tmp_path / "cam.h5")
    formats.write("deeplabcut", export(model=model, start=7), tmp_path / "cam.csv")
    assert (first_x(tmp_path / "cam.h5"), first_x(tmp_path / "cam.csv")) == (1, 7)
    assert formats.read(tmp_path / "cam.h5").clips[0].model == model


@pytest.mark.parametrize("format", ["deeplabcut", "csv"])
def test_a_result_under_the_twins_name_does_not_spoil_the_input(tmp_path, export, format):
    table, twin = formats.write("deeplabcut", export(), tmp_path).files
    formats.write(format, replace(export(start=7), overwrite=True), twin)
    assert (first_x(table), first_x(twin)) == (1, 7)


def test_yolo_needs_the_pictures_size(tmp_path, export):
    unsized = [replace(export().sequences[0], size=(0, 0))]
    with pytest.raises(PosepickError, match="is not known"):
        formats.write("yolo", replace(export(), sequences=unsized), tmp_path)
