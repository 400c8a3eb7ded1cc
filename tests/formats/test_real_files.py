"""Files as other tools wrote them."""

import csv
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sleap_io

from posepick import formats
from posepick.core.errors import PosepickError

INDEX = Path(os.environ.get("POSEPICK_SHARED", Path(__file__).parents[3] / "shared")) / "formats/FILES.tsv"
ROWS = list(csv.DictReader(INDEX.read_text().splitlines(), delimiter="\t")) if INDEX.exists() else []
FORMATS = {
    **{name: name for name in ("coco", "coco-results", "lightning-pose", "openpifpaf", "sleap")},
    **{"cvat-coco": "coco", "posetrack": "coco", "dlc-labels": "deeplabcut", "dlc-predictions": "deeplabcut"},
}


def is_read(row):
    return row["file"].split("/")[0] in FORMATS and not re.search(r"yaml$|boxes_only|analysis", row["file"])


@pytest.mark.parametrize("row", list(filter(is_read, ROWS)), ids=lambda row: row["file"])
def test_a_file_gives_its_known_facts(shared, row):
    file = formats.read(shared / "formats" / row["file"])
    facts = formats.summary(file)
    assert facts["format"] == FORMATS[row["file"].split("/")[0]]
    assert facts["frames_listed"] == int(row["frames"])
    # The index counts frames with no instance too, which these three files have.
    empty = {"Daniel": 1, "indoor": 87, "fall-24": 22}
    assert facts["frames"] == int(row["frames"]) - sum(n for name, n in empty.items() if name in row["file"])
    assert facts["instances"] == int(row["instances"])
    assert len(facts["keypoints"]) == int(re.search(r"\d+", row["keypoints"])[0])
    if spot := re.search(r"=\(([\d.]+),([\d.]+)", row["spot_check"]):
        points = np.concatenate([clip.read().xy.reshape(-1, 2) for clip in file.clips])
        assert (np.abs(points - np.array(spot.groups(), float)) < 0.006).all(axis=1).any()


@pytest.mark.parametrize("row", [row for row in ROWS if not is_read(row)], ids=lambda row: row["file"])
def test_any_other_file_is_refused(shared, row):
    with pytest.raises(PosepickError, match=r"The formats are: deeplabcut|boxes but no keypoints"):
        formats.read(shared / "formats" / row["file"])


def test_h5_equals_what_pandas_reads_and_its_csv_twin(shared):
    twins = [p for p in shared.glob("[fp]*/**/*.h5") if p.with_suffix(".csv").exists()]
    assert len(twins) >= 6
    for path in twins:
        h5, text = (formats.read(p).clips[0] for p in (path, path.with_suffix(".csv")))
        assert (h5.images, h5.kind, h5.model) == (text.images, text.kind, text.model)
        np.testing.assert_allclose(h5.read().points, text.read().points, atol=1e-4)
        x, y = (pd.read_hdf(path).xs(coord, level="coords", axis=1).to_numpy() for coord in "xy")
        assert np.nansum(h5.read().points[..., 0], dtype=float) == pytest.approx(np.nansum(x[~np.isnan(y)]))


def test_slp_equals_what_sleap_io_reads(shared):
    paths = list(shared.glob("[fp]*/*/*.slp"))
    assert len(paths) >= 6
    for path in paths:
        labels = sleap_io.load_slp(path, open_videos=False)
        file = formats.read(path)
        assert list(file.skeleton.names) == labels.skeleton.node_names
        ordered = sorted(labels, key=lambda f: (labels.videos.index(f.video), f.frame_idx))
        for kind, name in (("labels", "user_instances"), ("predictions", "predicted_instances")):
            theirs = [instance.numpy() for frame in ordered for instance in getattr(frame, name)]
            ours = [points for clip in file.clips if clip.kind == kind for points in clip.read().points]
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_a_package_gives_its_pictures_and_their_source(shared):
    path = shared / "formats/sleap/lp_test_sleap.pkg.slp"
    clip = formats.read(path).clips[1]
    assert clip.video.endswith("/test_vid2_resized.mp4")
    np.testing.assert_array_equal(clip.embedded(584), sleap_io.load_slp(path).videos[1][584])


def test_a_labelled_set_has_a_clip_a_video(shared):
    first, second = formats.read(shared / "data/campus/labels.json").clips
    assert (first.video, first.length, first.size) == ("camera0.mp4", 1999, (360, 288))
    assert first.tags[170] == {"id": 1, "split": "pool"}
    assert second.video != first.video
    assert first.complete is None


def test_posetrack_flag_1_is_not_occluded(shared):
    poses = formats.read(shared / "formats/posetrack/009473_mpii_test.json").clips[0].read()
    assert set(poses.visibility.ravel()) == {0, 2}


@pytest.mark.parametrize(
    ("folder", "ending"),
    [("openfield", "100000.h5"), ("fly-pair", "predictions.slp"), ("mirror-mouse", "=0.csv")],
)
def test_predictions_are_found_beside_real_videos(shared, folder, ending):
    (found,) = formats.predictions_beside(next((shared / "predictions" / folder).glob("*.mp4")))
    assert found.name.endswith(ending)
