"""posepick's two commands for Ultralytics, through its command line and files. It runs in its environment.

adapter.py train LABELS MODEL [KEY=VALUE...]
adapter.py predict MODEL IMAGES OUT [KEY=VALUE...]
"""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import yaml
from PIL import Image


def yolo(mode, folder, *options):
    """Run the `yolo` of this environment, which writes into `folder`."""
    program = shutil.which("yolo", path=sysconfig.get_path("scripts")) or "yolo"
    place = [f"project={folder.parent}", f"name={folder.name}"]
    if status := subprocess.run([program, "pose", mode, *options, *place]).returncode:
        sys.exit(status)


def train(labels, model, *options):
    # posepick grades the model on its audit frames, so no label is held back and the last epoch is kept.
    described, run = Path(labels, "data.yaml"), Path(labels, "run")
    data = yaml.safe_load(described.read_bytes()) | {"path": labels, "train": "images", "val": "images"}
    described.write_text(yaml.safe_dump(data))
    yolo("train", run, f"data={described}", "val=False", "plots=False", *options)
    shutil.copyfile(run / "weights" / "last.pt", Path(model, "weights.pt"))


def predict(model, images, out, *options):
    run, results = Path(out).with_name("run"), []
    saving = ["save=False", "save_txt=True", "save_conf=True"]
    yolo("predict", run, f"model={Path(model, 'weights.pt')}", f"source={images}", *saving, *options)
    for path in sorted(run.glob("labels/*.txt")):
        with Image.open(Path(images, f"{path.stem}.png")) as image:
            width, height = image.size
        for line in path.read_text().splitlines():
            _, x, y, w, h, *points, score = map(float, line.split())
            results.append(
                {
                    "image_id": int(path.stem),
                    "keypoints": [value * (width, height, 1)[i % 3] for i, value in enumerate(points)],
                    "bbox": [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height],
                    "score": score,
                }
            )
    Path(out).write_text(json.dumps(results))


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
