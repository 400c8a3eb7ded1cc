"""`predict` beside its bare backbone: python -m benchmarks.speed.predict_speed [SET...] [--repeats N]

Each is a process of its own, with PyTorch's usual threads. The bare backbone is timm's network alone, cut to
the three stages that the model uses, in the same number type and memory layout. It runs the batches that
`predict` gave it, a whole frame and a crop for each subject, of the same shapes and in the same order. They
are ready in memory, one recorded batch for each shape, so it decodes, cuts and normalises nothing.
It is timed twice: one batch at a time on all cores, and batches side by side as `predict` runs them.
A process's start-up is all but the time from the backbone's first call to the end of the work.
Use a quiet machine. --repeats 0 only makes the models and the clips.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.common import ROOT, SHARED
from benchmarks.speed.timing import SCRATCH, apart, described, loop_video, measure

CLIPS = {"campus": ("camera0.mp4", 512), "flies": ("flies.mp4", 80)}
LABELS = 20
WARM_UP = "import timm, posepick.cli, posepick.loop.modelling.predicting, posepick.models.builtin.model"


def prepare(name, folder):
    """A clip, and a project that has a quick model of the set and has predicted nothing."""
    import posepick
    from benchmarks.accuracy.model import drawn, labelled_set
    from posepick import models

    video, frames = CLIPS[name]
    if not (folder / "model" / "model.json").exists():
        data = labelled_set(name)
        with tempfile.TemporaryDirectory() as cache:
            model = models.create(data.skeleton, cache_dir=Path(cache))
            model.fit(data.examples(drawn(data, LABELS, 0), False))
        model.save(folder / "model")
    loop_video(SHARED / "data" / name / video, folder / "clip.mp4", frames)
    posepick.Project(folder / "project", create=True).close()
    posepick.train(start=folder / "model", project=folder / "project")


def network():
    from posepick import models
    from posepick.models.builtin.networks import backbone

    return backbone.shared(models.DEFAULT_BACKBONE).network


def whole():
    """The command itself, with a note taken of each call of the backbone."""
    import torch

    from posepick.cli import app

    calls, batches = [], {}

    def note(_, inputs):
        calls.append((time.perf_counter(), shape := str(inputs[0].shape)))
        batches.setdefault(shape, inputs[0])

    network().register_forward_pre_hook(note)
    app(["predict", "../clip.mp4", "-p", "project"], standalone_mode=False)
    seconds = time.perf_counter() - calls[0][0]
    torch.save(([shape for _, shape in calls], batches), "batches.pt")
    print(json.dumps({"working": seconds}))


def bare(side_by_side):
    import torch

    from posepick.models.builtin.networks.compute import lanes

    @torch.no_grad()
    def run(shape):
        net(batches[shape])

    net, (order, batches) = network(), torch.load("batches.pt")
    began = time.perf_counter()
    if side_by_side:
        with lanes() as (pool, _):
            list(pool.map(run, order))
    else:
        list(map(run, order))
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    print(json.dumps({"working": time.perf_counter() - began}))


SIDES = {"predict": whole, "bare": partial(bare, False), "bare, side by side": partial(bare, True)}


def compare(name, repeats):
    folder, frames = SCRATCH / "predict" / name, CLIPS[name][1]
    if not (folder / "project").exists():
        apart(prepare, name, folder)
        measure(sys.executable, "-c", WARM_UP, cwd=folder)
    runs = {side: [] for side in SIDES}
    command = sys.executable, "-m", __spec__.name
    paths = {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    for _ in range(repeats):
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            shutil.copytree(folder / "project", Path(scratch, "project"))
            for side, found in runs.items():
                run, said = measure(*command, "--side", side, cwd=scratch, env=paths)
                found.append(run | json.loads(said.splitlines()[-1]))
    if not repeats:
        return
    print(f"{name}, {frames} frames")
    for title, found in runs.items():
        rate = statistics.median(frames / run["working"] for run in found)
        start = statistics.median(run["wall"] - run["working"] for run in found)
        print(f"  {title}: {rate:.1f} frames a second, start-up {start:.1f} s; in all {described(found)}")
        for when, key in (("after start-up", "working"), ("with start-up", "wall")) * (title != "predict"):
            shares = [theirs[key] / ours[key] for ours, theirs in zip(runs["predict"], found, strict=True)]
            print(f"    predict's share {when}: {', '.join(f'{share:.0%}' for share in shares)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(CLIPS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        SIDES[arguments.side]()
    else:
        for chosen in arguments.sets or CLIPS:
            compare(chosen, arguments.repeats)
