"""A Label Studio server on loopback, used through its API and in Chromium."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import numpy as np
from playwright.sync_api import expect
from support.projects import MOUSE, labels_of, walk
from web.driver import chromium

import posepick
from posepick import Poses, Project

USER, PASSWORD, TOKEN = "tester@example.org", "only-on-loopback", "0123456789abcdef"


@contextmanager
def server(studio, root):
    """Yields a client of a new server that shows the pictures under `root`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [
        *(
            studio.folder / "bin" / "label-studio",
            "start",
            "--no-browser",
            "--data-dir",
            studio.home / "data",
        ),
        *("--internal-host", "127.0.0.1", "--port", str(port), "--username", USER, "--password", PASSWORD),
        *("--user-token", TOKEN, "--enable-legacy-api-token"),
    ]
    local = {
        "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED": "true",
        "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT": str(root),
        # No setting stops it from fetching tips. As its own proxy, it refuses that request itself.
        **dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{port}"),
        "no_proxy": "127.0.0.1",
    }
    log, headers = studio.home / "server.log", {"Authorization": f"Token {TOKEN}"}
    with (
        log.open("w") as output,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
        ) as api,
    ):
        process = subprocess.Popen(command, env=studio.env | local, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 600
            while not answers(api):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
                time.sleep(1)
            yield api
        finally:
            process.kill()
            process.wait()


def answers(api):
    with suppress(httpx.TransportError):
        return api.get("/health").is_success


def checked(response):
    assert response.is_success, response.text[:2000]
    return response.json()


def set_up(api, exported):
    """What the export tells the user to do. Gives the project's id."""
    tasks, config = exported.files
    number = checked(
        api.post("/api/projects", json={"title": tasks.stem, "label_config": config.read_text()})
    )["id"]
    storage = {"project": number, "path": str(tasks.parent / "images"), "use_blob_urls": True}
    checked(api.post("/api/storages/localfiles", json=storage))
    checked(api.post(f"/api/projects/{number}/import", files={"file": (tasks.name, tasks.read_bytes())}))
    return number


def download(api, number, path):
    path.write_bytes(api.get(f"/api/projects/{number}/export", params={"exportType": "JSON"}).content)
    return path


class Editor:
    """The labelling page, with no way out of loopback."""

    def __init__(self, browser, api):
        self.api, self.home = api, str(api.base_url).rstrip("/")
        self.page = page = browser.new_page(viewport={"width": 1500, "height": 1100}, service_workers="block")
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(self.home) or "heidi-tips" in url, lambda r: r.abort())
        page.goto(f"{self.home}/user/login/")
        page.fill("#email", USER)
        page.fill("#password", PASSWORD)
        with page.expect_navigation():
            page.press("#password", "Enter")

    def open(self, number, frame, regions):
        tasks = checked(self.api.get("/api/tasks", params={"project": number}))["tasks"]
        (task,) = (task for task in tasks if f"-{frame:06d}-" in task["data"]["image"])
        self.page.goto(f"{self.home}/projects/{number}/data")
        self.page.wait_for_url("**tab=*")
        self.page.locator(f"img[src*='{task['data']['posepick']['name']}']").locator("xpath=../..").click()
        self.page.wait_for_function("window.Htx?.annotationStore.selected?.names.get('image').imageIsLoaded")
        self.page.wait_for_function(f"Htx.annotationStore.selected.regions.length == {regions}")
        self.page.wait_for_timeout(2000)  # The picture is still being fitted to the page.

    def spot(self, x, y):
        """Where a pixel of the 96 by 64 picture is on the screen."""
        canvas = self.page.locator(".konvajs-content").first.bounding_box()
        picture = self.page.evaluate("Konva.stages.at(-1).findOne('Image').getClientRect()")
        left, top = canvas["x"] + picture["x"], canvas["y"] + picture["y"]
        return left + (x + 0.5) / 96 * picture["width"], top + (y + 0.5) / 64 * picture["height"]

    def drag(self, start, end):
        self.page.mouse.move(*self.spot(*start))
        self.page.mouse.down()
        self.page.mouse.move(*self.spot(*end), steps=5)
        self.page.mouse.up()

    def choose(self, label):
        self.page.locator(".lsf-label__text").get_by_text(label, exact=True).click()

    def submit(self):
        with self.page.expect_response(
            lambda r: "/annotations" in r.url and r.request.method != "GET"
        ) as saved:
            self.page.get_by_text("Submit", exact=True).click()
        assert saved.value.ok


def test_prelabels_are_shown_and_what_a_person_does_comes_back(tool, lab, tmp_path):
    moved, accepted, (audit, *_) = lab.picks[0], lab.picks[1], lab.audit
    drawn = np.array([[30, 40], [50, 45], [60, 50]])
    exported = posepick.export("label-studio", tmp_path / "out", project=lab.project)
    with server(tool("label-studio"), tmp_path / "out") as api, chromium() as browser:
        number, editor = set_up(api, exported), Editor(browser, api)
        editor.open(number, moved, regions=4)
        editor.page.screenshot(path=tmp_path / "prelabels.png")
        nose, left_ear, _ = walk([moved])[0]
        editor.drag(nose, nose + 10)
        editor.page.wait_for_timeout(500)
        editor.page.mouse.click(*editor.spot(*left_ear))
        editor.page.get_by_text("occluded").click()
        editor.submit()
        editor.open(number, accepted, regions=4)
        editor.submit()
        editor.open(number, audit, regions=0)
        for name, point in zip(MOUSE.names, drawn, strict=True):
            editor.choose(name)
            editor.page.mouse.click(*editor.spot(*point))
            editor.page.wait_for_timeout(500)
        editor.submit()

        result = posepick.import_files(download(api, number, tmp_path / "back.json"), project=lab.project)
        assert (result.added, result.left_out, result.problems, result.runs) == (2, 1, [], [])
        labels = labels_of(lab.project)
        assert np.allclose(labels[moved].poses.xy[0], walk([moved])[0] + [[10], [0], [0]], atol=1)
        assert labels[moved].poses.visibility.tolist() == [[2, 1, 2]]
        assert np.isnan(labels[moved].poses.box).all()
        assert np.allclose(labels[audit].poses.xy[0], drawn, atol=1)

        # Labels with all that the format holds, and odd names, are opened and saved with no change.
        named = {
            "track": [0, -1],
            "track_names": ["<b>"],
            "category": [0, -1],
            "category_names": ["$image <i>"],
        }
        flags, boxes = [[2, 1, 0], [-1, 2, 2]], [[-5, 2, 50, 40], [np.nan] * 4]
        pair = Poses.of(
            MOUSE, [0, 0], walk([0, 90]) + np.array([[[-9]], [[25]]]), visibility=flags, box=boxes, **named
        )
        with Project(lab.project) as project:
            frame = project.frames.find(project.sources.all()[0], accepted)
            project.frames.save_label(frame, pair, complete=True, origin="test", base=None)
        number = set_up(
            api, posepick.export("label-studio", tmp_path / "out", what="labels", project=lab.project)
        )
        editor.open(number, accepted, regions=6)
        expect(editor.page.get_by_text("image <i>").first).to_be_visible()
        editor.page.screenshot(path=tmp_path / "labels.png")
        saved = editor.page.evaluate("Htx.annotationStore.selected.serializeAnnotation()")
        key = editor.page.evaluate("Htx.annotationStore.selected.pk")
        checked(api.patch(f"/api/annotations/{key}/", json={"result": saved}))
        back = download(api, number, tmp_path / "again.json")
    assert not any(task["annotations"][0]["ground_truth"] for task in json.loads(back.read_text()))
    result = posepick.import_files(back, project=lab.project)
    assert (result.added, result.changed, result.unchanged) == (0, 0, 2)
    (clip,) = posepick.formats.read(back).clips
    returned = next(poses for _, poses in clip.read().by_frame() if len(poses) == 2)
    assert returned.to_records() == pair.to_records()
