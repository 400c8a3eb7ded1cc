"""Whole DeepLabCut and Lightning Pose projects on their way in."""

import os

import numpy as np
import pandas as pd
import pytest

import posepick
from posepick.media import save_png

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


def labelled(root, folder, count):
    """A table for generated pictures, which are saved under `root`."""
    rows = [f"{folder}/img{n}.png" for n in range(count)]
    for n, row in enumerate(rows):
        save_png(np.random.default_rng(n).integers(0, 255, (48, 64, 3), np.uint8), root / row)
    heads = pd.MultiIndex.from_product(
        [["me"], ["nose"], ["x", "y"]], names=["scorer", "bodyparts", "coords"]
    )
    return pd.DataFrame([[10.0, 20.0]] * count, rows, heads)


@pytest.mark.parametrize(
    "given", ["config.yaml", ".", "labeled-data/cam", "labeled-data/cam/CollectedData_me.h5"]
)
def test_an_edit_of_the_csv_twin_is_refused_or_read_however_the_project_is_given(tmp_path, given):
    lab, project = tmp_path / "lab", tmp_path / "project"
    labels = labelled(lab, "labeled-data/cam", 2)
    (lab / "config.yaml").write_text("scorer: me\nvideo_sets:\nbodyparts: [nose]\n")
    labels.to_csv(csv := lab / "labeled-data/cam/CollectedData_me.csv")
    labels.to_hdf(csv.with_suffix(".h5"), key="df_with_missing")
    assert posepick.import_files(lab / given, project=project).added == 2
    csv.write_text(csv.read_text().replace("10.0", "15", 1))
    os.utime(csv, (csv.stat().st_mtime + 5,) * 2)
    with pytest.raises(posepick.PosepickError, match="differ, first in the row"):
        posepick.import_files(lab / given, project=project)
    assert posepick.import_files(csv, project=project).changed == 1


@pytest.mark.parametrize("folder", ["labeled-data/cam", "labeled-data"])
def test_lightning_poses_labelled_pictures_and_context_frames_are_no_footage(tmp_path, folder):
    data, project = tmp_path / "data", tmp_path / "project"
    labelled(data, folder, 8)[2:4].to_csv(data / "CollectedData.csv")
    for n in range(4):
        save_png(np.random.default_rng(50 + n).integers(0, 255, (48, 64, 3), np.uint8), data / f"new/{n}.png")
    picked = posepick.pick(data, n=10, project=project)
    assert [pick.source.name for pick in picked.picks] == ["new"] * 4
    assert posepick.import_files(data, project=project).unchanged == 2
