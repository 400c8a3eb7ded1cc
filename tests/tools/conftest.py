"""Real tools, each in a venv of its own. `scripts/test-tools` runs these tests; plain `pytest` does not."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from support.projects import beside, dlc_table, walk
from support.videos import numbered_video

import posepick
from posepick.core.files import user_cache

_TORCH = ["torch==2.14.1", "torchvision==0.29.1"]
REQUIREMENTS = {
    "ultralytics": ["ultralytics==8.4.190", *_TORCH],
    "deeplabcut": ["deeplabcut==3.0.2", *_TORCH],
    "napari-deeplabcut": ["napari-deeplabcut==0.4.0"],
    "label-studio": ["label-studio==1.23.2"],
    "datumaro": ["datumaro==1.13.12"],
    "sleap-io": ["sleap-io==0.9.5"],
    "movement": ["movement==0.15.0"],
}
# No tool reports home, looks for an update or fetches anything while it is tested.
_OFFLINE = {
    "YOLO_OFFLINE": "true",
    "YOLO_AUTOINSTALL": "false",
    "HF_HUB_OFFLINE": "1",
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}


@dataclass(frozen=True)
class Tool:
    """An installed tool, with a scratch folder for its home and its settings."""

    folder: Path
    home: Path

    @property
    def python(self):
        return self.folder / "bin" / "python"

    @property
    def env(self):
        """The environment to run it in."""
        ours = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "XDG_", "VIRTUAL_ENV"))}
        home = {"HOME": str(self.home), "YOLO_CONFIG_DIR": str(self.home), "MPLBACKEND": "agg"}
        return ours | _OFFLINE | home

    def run(self, code, *args):
        """Run Python code in the tool's venv, with `args` as a list. Gives the code's variable `result`."""
        answer = self.home / "result.json"
        program = (
            f"import json, sys\nargs, result = sys.argv[2:], None\n{code}\n"
            "with open(sys.argv[1], 'w') as file: json.dump(result, file)"
        )
        command = [self.python, "-c", program, answer, *map(str, args)]
        done = subprocess.run(command, env=self.env, cwd=self.home, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]
        return json.loads(answer.read_text())


def install(name):
    """The folder of a tool's venv, which is made once and again when its requirements change."""
    root = Path(os.environ.get("POSEPICK_TOOL_ENVS") or user_cache() / "tools").absolute()
    root.mkdir(parents=True, exist_ok=True)
    folder, wanted = root / name, "\n".join(REQUIREMENTS[name])
    with FileLock(root / f"{name}.lock"):
        ready = folder / ".ready"
        if not ready.exists() or ready.read_text() != wanted:
            print(f"Installing {name} in {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet", "--no-compile"]
            subprocess.run([*pip, "--no-cache-dir", *REQUIREMENTS[name]], check=True)
            ready.write_text(wanted)
    return folder


@pytest.fixture(scope="session")
def tool(tmp_path_factory):
    """`tool(name)` gives that Tool, installed if need be."""

    def ready(name):
        found = Tool(install(name), tmp_path_factory.mktemp(name))
        if name == "ultralytics":
            found.run("from ultralytics import settings\nsettings.update(sync=False)")
        return found

    return ready


@dataclass(frozen=True)
class Lab:
    """A generated project with a queue, whose picks have pre-labels and whose audit frame has none."""

    video: Path
    project: Path
    picks: list[int]
    audit: list[int]


@pytest.fixture
def lab(tmp_path):
    video, folder = numbered_video(tmp_path / "videos" / "cam.mp4", 200), tmp_path / "project"
    dlc_table(beside(video), walk(200))
    posepick.pick(video, n=8, project=folder)
    with posepick.Project(folder) as project:
        queue = project.frames.in_state("queued")
    picks, audit = ([frame.frame for frame in queue if frame.audit == kind] for kind in (False, True))
    assert picks and audit
    return Lab(video, folder, sorted(picks), sorted(audit))
