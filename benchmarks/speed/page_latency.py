"""Time from the key that accepts a frame to the next frame on screen.

    python -m benchmarks.speed.page_latency [CASE...]

The cases are idle, training, queue and large. The data is found through POSEPICK_SHARED (default ../shared).
"""

import os
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import OUT, ROOT, SHARED
from posepick import import_files
from posepick.project import Project, Queued

sys.path.append(str(ROOT / "tests"))
from web.driver import LAPTOP, Command, Tab, chromium, expect
from web.scenes import no_loop

FRAMES, LOOK_MS = 200, 300
CASES = {  # frames queued, whether the model trains meanwhile, and how much the images are enlarged
    "idle": (FRAMES + 30, False, 1),
    "training": (FRAMES + 30, True, 1),
    "queue": (100_000, True, 1),
    "large": (FRAMES + 30, True, 3),
}
# A message posted while a frame is drawn arrives once the browser has finished rendering it.
STOPWATCH = """() => {
    let pressed, training, shown = document.getElementById("stage").dataset.frame;
    const channel = new MessageChannel();
    addEventListener("keydown", (event) => {
        pressed = event.timeStamp;
        training = document.getElementById("loop").textContent.startsWith("Training…");
    }, true);
    new MutationObserver(([{ target }]) => {
        if (target.dataset.frame && target.dataset.frame !== shown) channel.port2.postMessage(0);
        shown = target.dataset.frame;
    }).observe(document.getElementById("stage"), { attributeFilter: ["data-frame"] });
    window.times = [];
    channel.port1.onmessage = () => times.push([performance.now() - pressed, training]);
}"""


def build(folder: Path, queued: int, enlarge: int) -> None:
    """The open-field video with its DeepLabCut predictions. Frames that are never reached share an image."""
    data = SHARED / "predictions/openfield"
    import_files(next(data.glob("*DLC*.h5")), media=data / "m3v1mp4.mp4", project=folder)
    with Project(folder) as project:
        (source,), numbers = project.sources.all(), range(0, 10 * (FRAMES + 30), 10)
        for number, pixels in project.sources.media(source).read_many(numbers):
            image = Image.fromarray(pixels)
            image = image.resize((image.width * enlarge, image.height * enlarge))
            project.frames.keep_image(source, number, np.asarray(image))
        project.frames.queue(Queued(source, number, "benchmark") for number in numbers)
        columns = "source, image, width, height, state, reason"
        with project.transaction():
            for extra in range(queued - len(numbers)):
                copy = f"INSERT INTO frames (frame, {columns}) SELECT ?, {columns} FROM frames WHERE id = 1"
                project.db.run(copy, source.frames + extra)


def measure(folder: Path, trains: bool) -> np.ndarray:
    with nullcontext() if trains else no_loop(folder), Command(folder) as server, chromium() as browser:
        tab = Tab(browser.new_context(viewport=LAPTOP), server.url)
        tab.shows()
        if trains:
            for _ in range(10):
                tab.leave()
            expect(tab["#loop"]).to_have_text("Training…", timeout=120_000)
        tab.page.evaluate(STOPWATCH)
        for done in range(FRAMES):
            tab.page.wait_for_timeout(LOOK_MS)
            while tab.page.evaluate("times.length") < done:
                tab.page.wait_for_timeout(LOOK_MS)
            tab.press("Space")
        tab.saved()
        return np.array(tab.page.evaluate("times"), float)


def main(cases: list[str]) -> None:
    OUT.mkdir(exist_ok=True)
    print("| case | frames | during training | median ms | 95th percentile | most | load average |")
    for case in cases:
        queued, trains, enlarge = CASES[case]
        with tempfile.TemporaryDirectory(dir=OUT) as scratch:
            os.environ["POSEPICK_CACHE"] = scratch
            build(folder := Path(scratch, "project").resolve(), queued, enlarge)
            times, training = measure(folder, trains).T
        figures = " | ".join(f"{value:.0f}" for value in np.percentile(times, [50, 95, 100]))
        print(
            f"| {case} | {len(times)} | {training.mean():.0%} | {figures} | {os.getloadavg()[0]:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or list(CASES))
