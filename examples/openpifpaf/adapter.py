"""posepick's two commands for OpenPifPaf, through its command lines and files. It runs in its environment.

adapter.py train LABELS MODEL EPOCHS [options of openpifpaf.train...]
adapter.py predict MODEL IMAGES OUT [options of openpifpaf.predict...]
"""

import glob
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
COCO = ["nose", *(side + joint for joint in JOINTS for side in ("left", "right"))]
BATCH = 8


def command(module, *arguments):
    return [sys.executable, "-m", f"openpifpaf.{module}", *map(str, arguments)]


def run(arguments):
    if status := subprocess.run(arguments).returncode:
        sys.exit(status)


def reordered(keypoints, theirs, ours):
    return [value for name in ours for value in keypoints[3 * theirs.index(name) :][:3]]


def train(labels, model, epochs, *options):
    labels, model = Path(labels), Path(model)
    coco = json.loads((labels / "labels.json").read_bytes())
    names = [re.sub(r"[\s_-]", "", name.lower()) for name in coco["categories"][0]["keypoints"]]
    if sorted(names) != sorted(COCO):
        sys.exit("OpenPifPaf's command line trains the 17 COCO keypoints only. Use the skeleton coco-17.")
    for annotation in coco["annotations"]:
        annotation.update(category_id=1, keypoints=reordered(annotation["keypoints"], names, COCO))
    coco["categories"] = [{"id": 1, "name": "person"}]
    (labels / "people.json").write_text(json.dumps(coco))

    # It drops a batch that is not full. posepick grades on its audit frames, so no label is held back.
    usable = len({a["image_id"] for a in coco["annotations"] if a["num_keypoints"] and not a["iscrowd"]})
    arguments = ["--dataset=cocokp", f"--batch-size={min(BATCH, usable)}", "--val-interval=1000000"]
    for split in ("train", "val"):
        arguments.append(f"--cocokp-{split}-annotations={labels / 'people.json'}")
        arguments.append(f"--cocokp-{split}-image-dir={labels}")
    arguments += ["--val-batches=1", f"--output={labels / 'run.pkl'}", *options]

    # --epochs counts the checkpoint's own, which it tells only in refusing to train for fewer.
    refusal = subprocess.run(
        command("train", *arguments, "--epochs=0"), capture_output=True, text=True
    ).stderr
    if not (done := re.search(r"start epoch \((\d+)\)", refusal)):
        sys.exit(refusal)
    last = int(done[1]) + int(epochs)
    run(command("train", *arguments, f"--lr-warm-up-start-epoch={done[1]}", f"--epochs={last}"))
    shutil.copyfile(labels / f"run.pkl.epoch{last:03d}", model / "checkpoint.pkl")
    (model / "names.json").write_text(json.dumps(names))


def predict(model, images, out, *options):
    checkpoint, names = Path(model, "checkpoint.pkl"), json.loads(Path(model, "names.json").read_text())
    pattern = f"{glob.escape(images)}/*.png"
    run(
        command(
            "predict", f"--checkpoint={checkpoint}", f"--glob={pattern}", f"--json-output={images}", *options
        )
    )
    results = [
        {**found, "image_id": int(image.stem), "keypoints": reordered(found["keypoints"], COCO, names)}
        for image in sorted(Path(images).glob("*.png"))
        for found in json.loads(Path(f"{image}.predictions.json").read_text())
    ]
    Path(out).write_text(json.dumps(results))


if __name__ == "__main__":
    {"train": train, "predict": predict}[sys.argv[1]](*sys.argv[2:])
