"""Killing the server while labels are being saved, and counting what is left."""

import multiprocessing
import threading
from collections import Counter
from contextlib import suppress

import httpx
import numpy as np

import posepick
from posepick.project import Project


def client_for(url):
    base, token = url.split("/?token=")
    headers = {"authorization": f"Bearer {token}"}
    return httpx.Client(base_url=base, headers=headers, timeout=60, trust_env=False, verify=False)


def _serve(folder, pipe):
    page = posepick.label(project=folder, browser=False)
    pipe.send(page.url)
    page.wait()


def kill_cycles(folder, kills, seed):
    """Save labels without a pause, and SIGKILL the server up to 60 ms after its first confirmation.

    As the page does, the label that was on its way is sent again to the next server.
    """
    # Forking a process that has done its imports makes a restart cheap.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["posepick.web.page", "httpx"])
    rng, tally = np.random.default_rng(seed), Counter()
    with Project(folder) as project:
        frames, names = project.frames.in_state("queued", limit=5), project.skeleton.names
        keys = {frame.id: frame.image.relative_to(project.home).as_posix() for frame in frames}
    confirmed, latest = {}, {}

    def save_next(client):
        number = len(confirmed)
        frame = frames[number % len(frames)].id
        subject = {"points": [[number, 1]] * len(names), "visibility": [2] * len(names)}
        sent = {"key": keys[frame], "base": latest.get(frame), "names": names, "subjects": [subject]}
        answer = client.post(f"/api/frames/{frame}/label", json=sent | {"complete": True})
        latest[frame] = answer.raise_for_status().json()["label"]
        confirmed[latest[frame]] = number

    lost, extra = set(), set()
    for _ in range(kills):
        ours, theirs = forks.Pipe()
        server = forks.Process(target=_serve, args=(folder, theirs), daemon=True)
        server.start()
        theirs.close()
        with client_for(ours.recv()) as client:
            save_next(client)
            threading.Timer(rng.uniform(0, 0.06), server.kill).start()
            with suppress(httpx.TransportError):
                while True:
                    save_next(client)
        server.join()
        tally["inside a write"] += any(folder.glob("*-journal"))
        with Project(folder) as project:
            assert project.db.value("PRAGMA integrity_check") == "ok"
            rows = project.db.rows("SELECT id, json_extract(subjects, '$[0].points[0][0]') FROM labels")
        stored = dict(map(tuple, rows))
        lost |= {label for label, number in confirmed.items() if stored.get(label) != number}
        unconfirmed = {label for label, number in stored.items() if label not in confirmed}
        tally["written, not yet confirmed"] += len(unconfirmed)
        extra |= {label for label in unconfirmed if stored[label] != len(confirmed)}
    return dict(tally, kills=kills, confirmed=len(confirmed), lost=len(lost), extra=len(extra))
