"""A stand-in for another tool: a script that needs the standard library only, and its settings file."""

import json
import sys

SCRIPT = """
import json, os, subprocess, sys, time
from pathlib import Path

step, model, given = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
images = sorted(given.rglob("*.png"))
with open("calls.jsonl", "a") as calls:
    print(json.dumps({"step": step, "images": len(images), "rest": sys.argv[4:]}), file=calls)
print("first line", *range(100), "last words", sep="\\n")
out = Path(sys.argv[4])
if Path(f"{step}.fault").exists():
    exec(Path(f"{step}.fault").read_text())
if step == "train":
    (model / "labels.json").write_bytes((given / "labels.json").read_bytes())
    (model / "pixels.json").write_text(json.dumps([image.read_bytes().hex() for image in images]))
else:
    labels = json.loads((model / "labels.json").read_text())
    poses = {a["image_id"]: a["keypoints"] for a in labels["annotations"]}
    pixels = json.loads((model / "pixels.json").read_text())
    known = {png: poses[image["id"]] for png, image in zip(pixels, labels["images"])}
    answers = [(int(i.stem), known.get(i.read_bytes().hex(), poses[1])) for i in reversed(images)]
    out.write_text(json.dumps([{"image_id": number, "keypoints": pose} for number, pose in answers]))
"""
HANG = """
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"])
Path("pids.part").write_text(json.dumps([os.getpid(), child.pid, str(given)]))
os.replace("pids.part", "pids")
time.sleep(60)
"""


class StandInTool:
    """It answers an image that it trained on with its label, and any other with the first label."""

    def __init__(self, folder, name="tool.toml", more="", argument="{effort}"):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.settings = folder, folder / name
        (folder / "tool.py").write_text(SCRIPT)
        python = [sys.executable, "-S", "tool.py"]
        train = [*python, "train", "{model}", "{labels}", "--seed={seed}", argument]
        predict = [*python, "predict", "{model}", "{images}", "{out}"]
        self.settings.write_text(f"train = {json.dumps(train)}\npredict = {json.dumps(predict)}\n{more}")

    def fault(self, step, code):
        """Run `code` at the start of that step."""
        (self.folder / f"{step}.fault").write_text(code)

    def calls(self):
        """Those since the last asking."""
        path = self.folder / "calls.jsonl"
        found = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
        path.unlink(missing_ok=True)
        return found

    def steps(self):
        return [call["step"] for call in self.calls()]
