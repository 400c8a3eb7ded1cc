"""The work of scripts/fetch-models. Every file is checked against its digest, wherever it comes from."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import typer

from posepick.cli import show
from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.models import DEFAULT_BACKBONE
from posepick.models.pretrained import PRETRAINED
from posepick.models.weights import Weights, on_hugging_face

BACKBONE_COMMIT = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
BACKBONE_DIGESTS = {
    "model.safetensors": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    "config.json": "a15887d36094642dbffa237f2c7b66101d7f8ab704c45981b9fafb107cd99d28",
}
# Google's own packages hold the same files as its model store. They are only unpacked, and never run.
WHEEL = (
    "mediapipe==0.10.21 --no-deps --only-binary :all: --platform manylinux_2_28_x86_64 --python-version 3.11"
)
PACKAGES = (
    [sys.executable, "-m", "pip", "download", "--quiet", *WHEEL.split()],
    ["npm", "pack", "--silent", "--ignore-scripts", "@mediapipe/pose@0.5.1675469404"],
)


def wanted() -> list[Weights]:
    backbone = [
        Weights(
            f"{DEFAULT_BACKBONE}/{file}",
            on_hugging_face(f"timm/{DEFAULT_BACKBONE}", BACKBONE_COMMIT, file),
            digest,
        )
        for file, digest in BACKBONE_DIGESTS.items()
    ]
    return [weights for teacher in PRETRAINED.values() for weights in teacher.network.weights] + backbone


def take_from_package(command: list[str], missing: list[Weights], folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if (
            not shutil.which(command[0])
            or subprocess.run(command, cwd=scratch, capture_output=True).returncode
        ):
            return
        (archive,) = Path(scratch).iterdir()
        shutil.unpack_archive(archive, scratch, "zip" if archive.suffix == ".whl" else "gztar")
        for weights in missing:
            for path in Path(scratch).rglob(weights.name):
                if weights.is_in(path.parent):
                    with replacing(folder / weights.name) as copy:
                        shutil.copyfile(path, copy)


def fetch(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    missing = []
    for weights in wanted():
        try:
            weights.download(folder)
        except PosepickError:
            missing.append(weights)
    for command in PACKAGES:
        if any(weights.name.endswith(".tflite") for weights in missing):
            take_from_package(command, missing, folder)
            missing = [weights for weights in missing if not weights.is_in(folder)]
    if missing:
        files = "".join(f"\n  {folder / weights.name}: {weights.url}" for weights in missing)
        raise PosepickError(
            f"Some files cannot be downloaded. Fetch them elsewhere, and copy them here:{files}"
        )


if __name__ == "__main__":
    try:
        with show.working():
            fetch(chosen := Path(sys.argv[1]).resolve())
    except typer.Exit as end:
        sys.exit(end.exit_code)
    print(f"All weights are in place. To use them: export POSEPICK_MODELS={shlex.quote(str(chosen))}")
