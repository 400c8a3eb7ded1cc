"""`pick`, `predict` and `bench` on a real scheduler with two workers, all on loopback."""

import errno
import json
import logging
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import dask
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from support import clusters
from support.external_model import HANG, StandInTool
from support.projects import beside, coco_labels, dlc_table, flagged, label_queue, labels_of, walk
from support.videos import numbered_video
from typer.testing import CliRunner

import posepick
from posepick import PosepickError, Project, UsageError, cluster
from posepick.cli import app
from posepick.cluster import clients, remote

FRAMES = 90
QUIET = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The workers have a cache of their own, so they cannot answer from a local run's."""
    clusters.install(site := tmp_path_factory.mktemp("site"))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        env = {"POSEPICK_CACHE": str(tmp_path_factory.mktemp("theirs"))}
        before = set(os.environ)
        with (
            # Dask gives up on a worker that is down 15 s after it died, even if that is by a second kill.
            dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
            LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, env=env, **QUIET) as started,
            Client(started, set_as_default=False) as made,
        ):
            yield made
        for name in set(os.environ) - before:
            del os.environ[name]


@pytest.fixture
def fuse(client, tmp_path_factory):
    """Make this file, and the worker that next finishes a job is killed before it can answer."""
    return tmp_path_factory.getbasetemp() / "fuse"


@pytest.fixture
def address(client, fuse, monkeypatch):
    client.wait_for_workers(2, timeout=60)
    client.run(clusters.watch, fuse)
    return client.scheduler.address


@pytest.fixture(scope="module")
def lab(client, tmp_path_factory):
    """Three videos with noisy predictions beside them, and a project that has a model of the first."""
    root, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    for i in range(3):
        video = numbered_video(root / "videos" / f"cam{i}.mp4", FRAMES, first=i * FRAMES)
        dlc_table(beside(video), walk(FRAMES) + rng.standard_t(2, (FRAMES, 3, 2)))
    posepick.pick(root / "videos", n=9, audit=0, strategy="stride", project=root / "project")
    label_queue(root / "project")
    posepick.train(model=clusters.NAME, project=root / "project")
    return root


@pytest.fixture
def twins(lab, tmp_path):
    """Two copies of the project, for the same work here and on the cluster."""
    return [Path(shutil.copytree(lab / "project", tmp_path / name)) for name in ("here", "there")]


def noted(client):
    """How many jobs each worker did, and all that they wrote."""
    counts, writes = zip(*client.run(clusters.noted).values(), strict=True)
    return counts, [path for paths in writes for path in paths]


def predictions(folder):
    with Project(folder) as project:
        found = [project.runs.predictions(project.runs.model(), s) for s in project.sources.footage()]
        return [s and (s.frames().tolist(), s.at(np.arange(FRAMES)).points.tolist()) for s in found]


def picks(folder, **options):
    found = posepick.pick(n=8, project=folder, **options).picks
    return [replace(pick, image=None) for pick in found]


def stop_at(name, step):
    def listener(task, done, total):
        if task.startswith(name) and done >= step:
            raise KeyboardInterrupt

    return posepick.listening(listener)


@contextmanager
def on_workers(client, target, value):
    """Replace something in the workers' posepick."""

    def start():
        from unittest import mock

        mock.patch(target, value).start()

    def stop():
        from unittest import mock

        mock.patch.stopall()

    client.run(start)
    try:
        yield
    finally:
        client.run(stop)


def test_predictions_equal_the_local_ones_and_workers_write_nothing(client, address, twins):
    here, there = twins
    posepick.predict(project=here)
    result = CliRunner().invoke(app, ["predict", "--scheduler", address, "-p", str(there), "--json"])
    assert json.loads(result.stdout)["frames"] == 3 * FRAMES
    assert predictions(there) == predictions(here)
    assert all(frames == list(range(FRAMES)) for frames, _ in predictions(there))
    counts, writes = noted(client)
    assert min(counts) > 0 and sum(counts) == 18
    assert not [path for path in writes if str(there) in path]


@pytest.mark.parametrize("strategy", ["auto", "continuity"])
def test_picks_equal_the_local_ones_and_a_second_pick_scores_nothing(client, address, twins, strategy):
    here, there = twins
    for _ in range(2):
        assert picks(there, strategy=strategy, scheduler=address) == picks(here, strategy=strategy)
    counts, writes = noted(client)
    assert sum(counts) == 3
    assert not [path for path in writes if str(there) in path]


def test_a_killed_worker_changes_no_pick_and_no_prediction(client, address, twins, fuse):
    here, there = twins
    fuse.touch()
    assert picks(there, scheduler=address) == picks(here)
    assert not fuse.exists()
    client.wait_for_workers(2, timeout=60)
    client.run(clusters.watch, fuse)
    with posepick.listening(lambda task, done, _: fuse.touch() if (task[-1], done) == ("0", 32) else None):
        posepick.predict(scheduler=address, project=there)
    assert not fuse.exists()
    posepick.predict(project=here)
    assert predictions(there) == predictions(here)


def test_interrupted_work_goes_on_from_where_it_stopped(client, address, twins):
    here, there = twins
    with stop_at("Predicting cam1", 32), pytest.raises(KeyboardInterrupt):
        posepick.predict(scheduler=address, project=there)
    assert posepick.predict(scheduler=address, project=there).frames == 2 * FRAMES - 32
    posepick.predict(project=here)
    assert predictions(there) == predictions(here)

    with stop_at("Scoring", 2), pytest.raises(KeyboardInterrupt):
        picks(there, audit=0, scheduler=address)
    totals = set()
    with posepick.listening(lambda task, _, total: totals.add(total) if task == "Scoring" else None):
        resumed = picks(there, audit=0, scheduler=address)
    assert totals == {1}
    assert resumed == picks(here, audit=0)


def test_bench_equals_the_local_one_through_a_kill_and_an_interruption(
    client, address, fuse, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    video = numbered_video(tmp_path / "set" / "cam.mp4", FRAMES)
    coco_labels(video.with_name("labels.json"), dict(enumerate(map(flagged, walk(FRAMES)))), video=video)
    options = {"budgets": [3, 6], "seeds": 2, "model": clusters.NAME}
    local = posepick.benchmark("set", **options)

    fuse.touch()
    with stop_at("Replaying", 4), pytest.raises(KeyboardInterrupt):
        posepick.benchmark("set", scheduler=address, **options)
    assert not fuse.exists()
    client.wait_for_workers(2, timeout=60)
    client.run(clusters.watch, fuse)
    written = {}

    def listener(task, done, total):
        if task == "Replaying":
            written[done] = [path for path in noted(client)[1] if path.endswith(".json")]

    with posepick.listening(listener):
        assert posepick.benchmark("set", scheduler=address, **options) == local
    assert written[4] == [] and sum(noted(client)[0]) >= 4

    with (
        on_workers(client, "posepick.models.ModelKind.fingerprint", lambda kind: "another"),
        pytest.raises(PosepickError, match="not as the coordinator has it"),
    ):
        posepick.benchmark("set", scheduler=address, **options)


def test_only_a_few_jobs_are_taken_ahead(address):
    taken = []
    with cluster.connect(address) as executor:
        for job, result in executor.map(abs, (taken.append(n) or -n for n in range(30))):
            assert result() == -job
            assert len(taken) <= -job + 2 * remote.AHEAD
    assert len(taken) == 30


def test_files_that_workers_cannot_read_are_named(client, address, twins, lab):
    there = twins[1]
    with on_workers(client, "pathlib.Path.exists", lambda path: "cam1" not in path.name):
        result = posepick.predict(scheduler=address, project=there)
    (problem,) = result.problems
    assert f"{lab / 'videos' / 'cam1.mp4'} is not there. Every worker must be able to read it" in problem
    assert [bool(found) for found in predictions(there)] == [True, False, True]
    with on_workers(client, "posepick.media.files.fingerprint", lambda path: "another"):
        assert (
            "not the one that the project knows"
            in posepick.predict(scheduler=address, project=there).problems[0]
        )
    with (
        on_workers(client, "posepick.project.predictions.Predictions._parts", lambda self: []),
        pytest.raises(PosepickError, match=r"On the worker at .* Check that it can be read"),
    ):
        picks(there, scheduler=address)


def test_workers_with_another_posepick_are_refused(client, address, twins):
    with (
        on_workers(client, "posepick.cluster.worker.code_version", lambda: "posepick 0.0.1 (abc)"),
        pytest.raises(PosepickError, match=r"has posepick 0\.0\.1 \(abc\), and this machine has posepick"),
    ):
        posepick.predict(scheduler=address, project=twins[1])
    assert predictions(twins[1]) == [None] * 3


def test_workers_run_only_the_commands_chosen_on_the_coordinator(address, twins, tmp_path):
    here, _there = twins
    tool = StandInTool(tmp_path / "tool")
    posepick.train(model=tool.settings, project=here)
    sent = Path(shutil.copytree(here, tmp_path / "sent"))
    tool.calls()
    with pytest.raises(PosepickError, match="which you have not chosen here"):
        posepick.predict(scheduler=address, project=sent)
    assert tool.steps() == []
    assert posepick.predict(scheduler=address, project=here).frames == 3 * FRAMES
    assert tool.steps() == ["predict"] * 3


def test_an_interruption_stops_the_command_on_the_worker(address, twins, lab, tmp_path, monkeypatch):
    tool = StandInTool(tmp_path / "tool")
    posepick.train(model=tool.settings, project=twins[0])
    tool.fault("predict", HANG)

    def answer(self, future, real=remote.Remote._answer):
        if (tool.folder / "pids").exists():
            raise KeyboardInterrupt
        return real(self, future)

    monkeypatch.setattr(remote.Remote, "_answer", answer)
    with pytest.raises(KeyboardInterrupt):
        posepick.predict(lab / "videos" / "cam0.mp4", scheduler=address, project=twins[0])
    command, deadline = json.loads((tool.folder / "pids").read_text())[0], time.monotonic() + 30
    while psutil.pid_exists(command):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_full_disk_on_the_coordinator_loses_nothing(address, twins, monkeypatch):
    here, there = twins

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    for command in ("predict", "pick"):
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", full)
            result = CliRunner().invoke(app, [command, "--scheduler", address, "-p", str(there)])
        assert result.exit_code == 1 and "disk is full" in result.stderr
        assert labels_of(there).keys() == labels_of(here).keys()
    posepick.predict(scheduler=address, project=there)
    posepick.predict(project=here)
    assert predictions(there) == predictions(here)


def test_a_cluster_of_its_own_listens_on_loopback_alone_with_keys(client, twins, monkeypatch):
    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {c.laddr for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN}

    addresses, real = [], remote.Remote
    monkeypatch.setattr(remote, "Remote", lambda made: addresses.append(made.scheduler.address) or real(made))
    before, environment, seen = listening(), dict(os.environ), set()
    with posepick.listening(lambda *_: seen.update(listening() - before)):
        posepick.predict(workers=1, project=twins[1])
    assert {each.ip for each in seen} == {"127.0.0.1"}
    assert addresses[0].startswith("tls://127.0.0.1:")
    assert listening() == before and dict(os.environ) == environment
    posepick.predict(project=twins[0])
    assert predictions(twins[1]) == predictions(twins[0])


def test_a_scheduler_that_is_not_there_or_goes_away_is_a_clear_error(twins, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(PosepickError, match="Cannot reach a Dask scheduler"):
            posepick.predict(scheduler=f"127.0.0.1:{ours.getsockname()[1]}", project=twins[0])
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 2)
    with (
        LocalCluster(n_workers=0, **QUIET) as empty,
        posepick.listening(lambda task, *_: task.startswith("Waiting for a worker") and empty.close()),
        pytest.raises(PosepickError, match="Lost the scheduler"),
    ):
        posepick.predict(scheduler=empty.scheduler_address, project=twins[0])


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"workers": 10**6}, {"workers": 2, "scheduler": "x"}]
    + [{"scheduler": text} for text in ("", ":8786", "no port", "tcp://127.0.0.1", "zzz://127.0.0.1:0")],
)
def test_wrong_options_are_refused_before_a_project_is_made(lab, tmp_path, options):
    with pytest.raises(UsageError, match=r"--workers|--scheduler"):
        posepick.pick(lab / "videos", project=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_dask_is_needed_only_when_asked_for(twins):
    code = (
        "import sys; sys.modules['dask'] = sys.modules['distributed'] = None\n"
        "import posepick.bench.compare, posepick.loop.modelling.predicting; from posepick.cli import app\n"
        "assert not app(['pick', '--strategy=jump', '-n1', '-p', sys.argv[1]], standalone_mode=False)\n"
        "app(['pick', '--workers', '2', '-p', sys.argv[1]])"
    )
    done = subprocess.run([sys.executable, "-c", code, twins[0]], capture_output=True, text=True)
    assert (
        done.returncode == 1 and "pip install distributed" in done.stderr and "Traceback" not in done.stderr
    )
