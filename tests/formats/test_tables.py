"""DeepLabCut's and Lightning Pose's tables."""

import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.formats.probe import Probe
from posepick.formats.tools.deeplabcut import table
from posepick.formats.tools.deeplabcut.plain_data import plain_data
from posepick.formats.tools.deeplabcut.reader import open_table

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")
HEAD = "scorer,m,m,m,m,m,m\nbodyparts,nose,nose,nose,tail,tail,tail\ncoords,x,y,likelihood,x,y,likelihood\n"
BODY = "0,1.5,2.25,0.9,3.5,4.5,0.8\n1,5.5,6.5,0.7,,,\n"
LABELS = "scorer,,,me,me\nbodyparts,,,nose,nose\ncoords,,,x,y\n"
CONFIG = "Task: t\ndate: May1\nscorer: me\nvideo_sets:\n  C:\\v\\cam.mp4:\n    crop: 0, 9, 0, 9\n"
CROPPED = CONFIG + "bodyparts: [nose, tail]\nskeleton: [[nose, tail]]\ncropping: true\nx1: 100\ny1: 20\n"


def clip_of(path):
    (clip,) = formats.read(path).clips
    return clip


def frame_of(rows, names=("nose", "tail")):
    columns = pd.MultiIndex.from_product(
        [["m"], names, ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
    )
    return pd.DataFrame(np.arange(len(rows) * 6.0).reshape(-1, 6) + 1, rows, columns)


SAVED = {
    "spreadsheet": lambda t: "\ufeff" + t.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs": lambda t: t.replace(",", "\t"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "title": lambda t: "My mice,,\n\n" + t,
    "empty rows": lambda t: t.replace("\n", "\n,,,,,,\n\n"),
    "capitals": lambda t: t.replace("scorer", "Scorer").replace("x,y,l", "X,Y,L").replace("coords", "COORDS"),
    "quoted": lambda t: "".join('"' + '","'.join(row.split(",")) + '"\n' for row in t.splitlines()),
    "spaces": lambda t: t.replace(",", " , "),
    "margin": lambda t: "".join(f",{row},\n" for row in t.splitlines()),
    "merged": lambda t: t.replace("nose,nose,nose,tail,tail,tail", "nose,,,tail,,"),
    "short rows": lambda t: t.replace(",,,\n", "\n"),
    "words for nothing": lambda t: t.replace(",,,\n", ",NA,#N/A,NaN\n"),
    "reversed": lambda t: HEAD + "".join(reversed(BODY.splitlines(True))),
    "total": lambda t: t + "Total,7,8.75,1.6,3.5,4.5,0.8\n",
    "repeated row": lambda t: t + BODY.splitlines()[0],
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_saved_another_way_gives_the_same_poses(put, saved):
    poses = clip_of(put("a.csv", SAVED[saved](HEAD + BODY))).read()
    assert poses.skeleton.names == ("nose", "tail")
    assert poses.frame.tolist() == [0, 1]
    np.testing.assert_array_equal(poses.points, [[[1.5, 2.25], [3.5, 4.5]], [[5.5, 6.5], [np.nan, np.nan]]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + BODY + "2,1.5,2", "line 6 has 3 cells"),
        (HEAD + "mean,1,2,1,3,4,1\n", "line 4 starts with 'mean'"),
        (HEAD + BODY + "1,1,2,1,3,4,1\n", "row 1 comes twice"),
        (HEAD + "-1,1,2,1,3,4,1\n", "count from 0"),
        (HEAD + '0,"1,234.5",2,1,3,4,1\n', "thousands"),
        (HEAD + '0,"1,234",2,1,3,4,1\n', "decimal comma or a thousands"),
        (HEAD + '0,"1,234",2.5,1,3,4,1\n', "decimal mark is unclear"),
        (HEAD.replace("likelihood", "z") + BODY, "triangulated"),
        (HEAD.replace("tail", "nose") + BODY, "two columns"),
        (HEAD.replace(",y,", ",w,") + BODY, "lacks the x or y"),
        (HEAD.replace("bodyparts", "parts") + BODY, "must start with the rows scorer"),
        (HEAD.replace("bodyparts", "animals,a,a,a,a,a,a\nbodyparts") + BODY, "must start with the rows"),
        ("", "is empty"),
    ],
)
def test_a_table_that_is_unclear_is_refused_with_the_cause(put, text, cause):
    with pytest.raises(PosepickError, match=rf"a\.csv.*{cause}"):
        clip_of(put("a.csv", text)).read()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2,1,2,1,3,4,1,5", "line 6 has 8 cells"),
        ("2,#REF!,2,1,3,4,1", "line 6: '#REF!'"),
        ("2nd,1,2,1,3,4,1", "line 6 starts with '2nd'"),
    ],
)
def test_a_bad_line_costs_only_itself_and_stops_a_writer(put, line, cause):
    file = formats.read(path := put("a.csv", f"{HEAD}{BODY}{line}\n3,9,9,1,9,9,1\n"))
    (clip,), (problem,) = file.clips, file.problems
    assert (clip.frames.tolist(), clip.read().points[:, 0, 0].tolist()) == ([0, 1, 3], [1.5, 5.5, 9])
    assert cause in problem
    with pytest.raises(PosepickError, match=cause):
        open_table(Probe(path)).values()


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    (path := tmp_path / "a.csv").write_text(HEAD.replace("nose", "né") + BODY, encoding)
    with pytest.raises(PosepickError, match="again as UTF-8"):
        formats.read(path)


@pytest.mark.parametrize(("frames", "length"), [([3, 4, 5], None), ([0, 3, 6], None), ([0, 1, 2], 3)])
def test_stored_frame_numbers_are_used(put, frames, length):
    clip = clip_of(put("a.csv", HEAD + "".join(f"{f},1,2,1,3,4,1\n" for f in frames)))
    assert (clip.frames.tolist(), clip.read().frame.tolist(), clip.length) == (frames, frames, length)


def test_fillers_are_missing_points_and_odd_values_are_kept(put):
    poses = clip_of(put("a.csv", HEAD + "0,,,1.0,-3,2,0.8\n1,0,0,0,3,4,1.3\n2,-1,-1,-1,0,0,0.5\n")).read()
    assert poses.placed.tolist() == [[False, True]] * 3
    assert poses.points[:, 1, 0].tolist() == [-3, 3, 0]
    np.testing.assert_allclose(poses.confidence, [[np.nan, 0.8], [np.nan, 1.3], [np.nan, 0.5]], rtol=1e-6)


def test_no_detections_is_valid_and_empty(put):
    for body in ("", "0,,,,,,\n"):
        assert [len(chunk) for chunk in clip_of(put("a.csv", HEAD + body)).chunks()] == [0]


def test_an_empty_first_row_stays_and_images_are_in_natural_order(put):
    rows = "labeled-data,v,1.png,,\nlabeled-data,v,10.png,10,0\nlabeled-data,v,2.png,2,0\n"
    clip = clip_of(put("a.csv", LABELS + rows))
    assert clip.images == tuple(f"labeled-data/v/{i}.png" for i in (1, 2, 10))
    assert (clip.kind, clip.complete.tolist()) == ("labels", [False, True, True])
    assert clip.read().frame.tolist() == [1, 2]
    assert clip.read().points[:, 0, 0].tolist() == [2, 10]


def test_points_in_another_order_join_by_name(put):
    plain = clip_of(put("a.csv", HEAD + BODY)).read()
    rows = [row.split(",") for row in (HEAD + BODY).splitlines()]
    other = clip_of(put("b.csv", "".join(",".join(row[:1] + row[:0:-1]) + "\n" for row in rows))).read()
    np.testing.assert_array_equal(other.with_skeleton(plain.skeleton).points, plain.points)


def test_two_models_in_one_table_are_two_clips(put):
    text = HEAD.replace("m,m,m,m,m,m", "a,a,a,b,b,b").replace("tail", "nose") + BODY
    clips = formats.read(put("a.csv", text)).clips
    assert [(clip.model, len(clip.read())) for clip in clips] == [("a", 2), ("b", 1)]


def test_lightning_pose_is_told_by_its_model_and_its_set_column_is_passed_over(put):
    text = "scorer,heatmap_tracker,heatmap_tracker,heatmap_tracker,set\nbodyparts,a,a,a,\n"
    file = formats.read(put("p.csv", text + "coords,x,y,likelihood,\nlabeled-data/1.png,1,2,0.5,train\n"))
    assert (file.format, file.clips[0].read().points.tolist()) == ("lightning-pose", [[[1, 2]]])


def test_a_crop_is_undone_only_by_the_config_that_governs_the_file(put):
    put("project/config.yaml", CROPPED)
    inside = put("project/videos/camDLC_net.csv", HEAD + BODY)
    by_scorer = put("project/new/otherDLC.csv", HEAD.replace(",m", ",DLC_net_tMay1shuffle1_5") + BODY)
    stranger, outside = put("project/cam_2DLC_net.csv", HEAD + BODY), put("camDLC_net.csv", HEAD + BODY)
    first = [clip_of(path).read().points[0, 0].tolist() for path in (inside, by_scorer, stranger, outside)]
    assert first == [[101.5, 22.25]] * 2 + [[1.5, 2.25]] * 2
    assert formats.read(inside).skeleton.edges == ((0, 1),)
    labels = put("project/CollectedData_me.csv", LABELS + "labeled-data,cam,1.png,1,2\n")
    assert clip_of(labels).read().points.tolist() == [[[1, 2]]]


@pytest.mark.parametrize("layout", ["csv", "fixed", "table"])
def test_a_long_table_comes_in_chunks(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(table, "CHUNK_FRAMES", 4)
    data, path = frame_of(range(10)), tmp_path / "a.data"
    data.to_csv(path) if layout == "csv" else data.to_hdf(path, key="tracks", format=layout, complevel=1)
    clip = clip_of(path)
    assert [len(chunk) for chunk in clip.chunks()] == [4, 4, 2]
    np.testing.assert_array_equal(clip.read().points.reshape(10, 4), data.to_numpy()[:, [0, 1, 3, 4]])


def test_a_table_past_the_limit_is_refused(put):
    wide = "".join(f"{name}{',x' * 30_001}\n" for name in ("scorer", "bodyparts", "coords"))
    with pytest.raises(PosepickError, match="limit"):
        formats.read(put("a.csv", wide))


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(("node", "name"), [("t", "info"), ("t/table", "values_block_0_kind")])
def test_a_pickle_in_an_h5_is_never_run(tmp_path, node, name):
    path, marker = tmp_path / "a.h5", tmp_path / "ran"
    frame_of(range(2)).to_hdf(path, key="t", format="table")
    with h5py.File(path, "r+") as file:
        file[node].attrs[name] = np.bytes_(pickle.dumps(Marker(marker), 0))
    if name == "info":
        assert len(clip_of(path).read()) == 2
    else:
        with pytest.raises(PosepickError, match="never runs"):
            formats.read(path)
    assert not marker.exists()
    with pd.HDFStore(path, "r") as store:  # The same file does run it in PyTables.
        store.get_node(node)._v_attrs[name]
    assert marker.exists()


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
def test_pickled_values_are_refused(tmp_path):
    data = frame_of(range(2)).astype(object)
    data.iloc[0, 0] = Marker(tmp_path / "ran")
    data.to_hdf(tmp_path / "a.h5", key="t")
    with pytest.raises(PosepickError, match="never unpickles"):
        formats.read(tmp_path / "a.h5")
    assert not (tmp_path / "ran").exists()


@given(st.lists(st.tuples(st.text(), st.integers(), st.none())))
def test_plain_data_inverts_pickle(value):
    assert plain_data(pickle.dumps(value, 0)) == value


def test_names_from_numpy_arrays_are_text():
    assert plain_data(pickle.dumps([(np.str_("né"), np.str_("b"))], 0)) == [("né", "b")]


def test_reading_a_csv_imports_nothing_heavy(put):
    code = (
        f"import sys, posepick.formats as f; f.summary(f.read({str(put('a.csv', HEAD + BODY))!r}));"
        "print([name for name in ('tables', 'sleap_io', 'pandas', 'h5py', 'av') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
