"""Damaged HDF5 files, on which the library itself would spin or crash."""

import multiprocessing
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

from posepick import formats
from posepick.core.errors import PosepickError
from posepick.core.poses import Poses
from posepick.formats import Export, hdf5
from posepick.formats.discovery.beside import predictions_beside


def with_endless_heap(path, which=0):
    """An object of no size in a heap of texts or pictures: the library never gets past it."""
    data = bytearray(path.read_bytes())
    at = [i for i in range(len(data)) if data.startswith(b"GCOL", i)][which]
    data[at + 16 : at + 32] = bytes(16)
    path.write_bytes(data)
    return path


def texts(path):
    with h5py.File(path, "w") as file:
        file["tracks"] = file["track_occupancy"] = np.zeros((1, 2, 1, 3))
        file["node_names"] = ["nose"]
    return path


def test_a_file_that_makes_the_library_spin_is_refused_and_costs_only_itself(put, tmp_path):
    sound = texts(tmp_path / "a.000_cam.analysis.h5")
    bad = with_endless_heap(texts(tmp_path / "b.000_other.analysis.h5"))
    with pytest.raises(PosepickError, match=r"b\.000_other\.analysis\.h5 is damaged"):
        formats.read(bad)
    assert predictions_beside(put("cam.mp4")) == [sound]
    assert formats.read(sound).skeleton.names == ("nose",)
    assert formats.read(texts(bad)).skeleton.names == ("nose",)


def test_a_damaged_picture_of_a_package_is_refused_alone(tmp_path, skeleton, item):
    path, poses = tmp_path / "a.pkg.slp", Poses.of(skeleton, [1], np.ones((1, 3, 2)))
    formats.write("sleap", Export("labels", skeleton, [item(1, poses), item(2, poses)]), path)
    with h5py.File(path, "r+") as file:  # So large that it gets a heap of its own.
        file["video0/video"][1] = np.ones(100_000, np.int8)
    (clip,) = formats.read(with_endless_heap(path, -1)).clips
    assert clip.embedded(1).shape == (12, 16, 3)
    with pytest.raises(PosepickError, match="is damaged"):
        clip.embedded(2)


def test_a_chunk_that_is_shorter_than_it_claims_is_refused(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        values = file.create_dataset("values", data=np.zeros(200_000), chunks=(50_000,), compression="gzip")
        values.id.write_direct_chunk((150_000,), b"short", filter_mask=1)
    with pytest.raises(hdf5.DamagedError):
        hdf5.check(path)


def test_a_file_that_was_cut_off_says_so(tmp_path):
    path = texts(tmp_path / "a.h5")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(PosepickError, match=r"a\.h5 is cut off"):
        formats.read(path)


def test_damage_deep_in_a_large_file_is_found_only_when_it_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "_GLANCE", 2)
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["a/b/c"] = ["text"]
        file["a/b/again"] = file["a"]
    hdf5.check(with_endless_heap(path), whole=False)
    with pytest.raises(hdf5.DamagedError):
        hdf5.check(path)


def test_one_process_serves_many_files_and_threads(tmp_path, monkeypatch):
    paths = [shutil.copy(texts(tmp_path / "a.h5"), tmp_path / f"é {i}.h5") for i in range(30)]
    hdf5._SCOUT.stop()
    started, real = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or real(*a, **k))
    with ThreadPoolExecutor(4) as threads:
        assert {file.format for file in threads.map(formats.read, paths)} == {"sleap-analysis"}
    assert len(started) == 1


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["spawn", *["fork"] * hasattr(os, "fork")])
def test_it_works_in_a_daemon_process_as_dasks_workers_are(tmp_path, start):
    hdf5.check(texts(tmp_path / "first.h5"))
    paths = [with_endless_heap(texts(tmp_path / "bad.h5")), texts(tmp_path / "sound.h5")]
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.map(hdf5.is_damaged, paths) == [True, False]
    assert not hdf5.is_damaged(texts(tmp_path / "last.h5"))
