"""CVAT, Label Studio and YOLO count from a picture's corner, and version 0.1.0 took that for our origin."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from support.annotation_servers import ANNOTATIONS
from support.projects import MOUSE, beside, dlc_table, label_queue, labels_of, walk

import posepick
from posepick import Poses, formats
from posepick.formats import dispatch
from posepick.formats.origin import from_corner

FORMATS = pytest.mark.parametrize("format", ["cvat", "label-studio", "yolo"])


def first_point(format, path):
    """In pixels from the corner of a picture of 96 by 64."""
    if format == "cvat":
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(ANNOTATIONS))["annotations"][0]["keypoints"][:2]
    if format == "yolo":
        return np.array(next(path.parent.glob("labels/*/*.txt")).read_text().split()[5:7], float) * (96, 64)
    value = json.loads(path.read_text())[0]["annotations"][0]["result"][0]["value"]
    return value["x"] * 0.96, value["y"] * 0.64


@pytest.fixture
def picked(video, folder):
    dlc_table(beside(video), walk(200))
    posepick.pick(video, n=5, project=folder)


@pytest.fixture
def export_unshifted(monkeypatch, tmp_path, folder):
    """Exports with our own coordinates in the file."""

    def write(format, bundle, dest, *more, **named):
        items = [replace(item, poses=from_corner(item.poses)) for item in bundle.items]
        return dispatch.write(format, replace(bundle, items=items), dest, *more, **named)

    monkeypatch.setattr(formats, "write", write)
    return lambda format, what: posepick.export(format, tmp_path / "out", what=what, project=folder).files[0]


@FORMATS
def test_the_centre_of_the_first_pixel_is_half_a_pixel_from_the_corner(picked, tmp_path, folder, format):
    label_queue(folder, lambda frame: Poses.of(MOUSE, [frame], [[[0, 0], [95, 63], [40, 30]]]))
    path = posepick.export(format, tmp_path / "out", what="labels", project=folder).files[0]
    assert np.allclose(first_point(format, path), [0.5, 0.5], atol=1e-3)
    assert np.allclose(formats.read(path).clips[0].read().xy[0], [[0, 0], [95, 63], [40, 30]], atol=1e-3)


@FORMATS
def test_unshifted_labels_come_back_unchanged(picked, export_unshifted, folder, format):
    points, box = [[[0, 7], [20.25, 63], [40, 30]]], [-4, 5, 60, 70]
    label_queue(folder, lambda frame: Poses.of(MOUSE, [frame], points, box=box))
    path = export_unshifted(format, "labels")
    assert np.allclose(first_point(format, path), [0, 7], atol=1e-3)
    result = posepick.import_files(path, project=folder)
    assert (result.changed, result.unchanged, result.problems) == (0, 4, [])
    assert all(label.poses.xy.tolist() == points for label in labels_of(folder).values())


@FORMATS
def test_unshifted_prelabels_come_back_untouched(picked, export_unshifted, folder, format):
    result = posepick.import_files(export_unshifted(format, "queue"), project=folder)
    assert (result.added, labels_of(folder)) == (0, {}) and "untouched" in " ".join(result.notes)
