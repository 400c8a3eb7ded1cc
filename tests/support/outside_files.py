"""Exports as other tools and people see them: read and edited without posepick's own readers.

Each class gives `rows()`, a list of (the number that the picture shows, {keypoint: (x, y)}), in our origin.
A row's points are {} where it is blank. `put` replaces them, and `remove` takes the row out.
"""

import csv
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import sleap_io
import yaml
from PIL import Image

from support.videos import number_of

SIZE = (96, 64)


def shown(picture):
    return number_of(np.asarray(Image.open(picture).convert("RGB")))


class Outside:
    can_blank = can_remove = True

    def __init__(self, dest, what="labels"):
        self.dest, self.what = Path(dest), what


class Table(Outside):
    def _each(self):
        for path in self._paths():
            table = self._load(path)
            for row in table.index:
                yield path, table, row, shown(self.dest / (row if isinstance(row, str) else Path(*row)))

    def rows(self):
        found = []
        for _, table, row, number in self._each():
            cells = table.loc[row].droplevel(0)
            names = [name for name, coord in cells.dropna().index if coord == "x"]
            found.append((number, {name: (cells[name, "x"], cells[name, "y"]) for name in names}))
        return found

    def put(self, number, points):
        path, table, row, _ = next(each for each in self._each() if each[3] == number)
        for column in table.columns:
            _, name, coord = column
            xy = points.get(name, (np.nan, np.nan))
            table.loc[row, column] = dict(zip("xy", xy, strict=True)).get(coord, 1)
        self._save(table, path)

    def remove(self, number):
        path, table, row, _ = next(each for each in self._each() if each[3] == number)
        self._save(table.drop(row), path)


class DeepLabCut(Table):
    def _paths(self):
        stem = "CollectedData" if self.what == "labels" else "machinelabels"
        return sorted(self.dest.glob(f"labeled-data/*/{stem}*.h5"))

    _load = staticmethod(pd.read_hdf)

    def _save(self, table, path):
        if self.what == "labels":
            table.to_csv(path.with_suffix(".csv"))
        table.to_hdf(path, key="df_with_missing", mode="w")


class LightningPose(Table):
    def _paths(self):
        return list(self.dest.glob("CollectedData.csv" if self.what == "labels" else "machinelabels.csv"))

    def _load(self, path):
        # pandas would take a blank first row for the index's name.
        with path.open(newline="") as file:
            lines = list(csv.reader(file))
        heads = pd.MultiIndex.from_arrays([line[1:] for line in lines[:3]], names=[n[0] for n in lines[:3]])
        values = [[float(cell or "nan") for cell in line[1:]] for line in lines[3:]]
        return pd.DataFrame(values, [line[0] for line in lines[3:]], heads)

    def _save(self, table, path):
        table.to_csv(path)


class Csv(Outside):
    def _load(self):
        path = self.dest / f"{self.what}.csv"
        return list(csv.DictReader(io.StringIO(path.read_text()))) if path.exists() else []

    def _save(self, rows, columns):
        with (self.dest / f"{self.what}.csv").open("w", newline="") as file:
            out = csv.DictWriter(file, columns)
            out.writeheader()
            out.writerows(rows)

    def rows(self):
        def points(row):
            names = [column[:-2] for column in row if column.endswith("_x") and row[column]]
            return {name: (float(row[f"{name}_x"]), float(row[f"{name}_y"])) for name in names}

        return [(shown(self.dest / row["copy"]), points(row)) for row in self._load()]

    def put(self, number, points):
        rows = self._load()
        row = next(row for row in rows if shown(self.dest / row["copy"]) == number)
        for name in [column[:-2] for column in row if column.endswith("_x")]:
            row[f"{name}_x"], row[f"{name}_y"] = points.get(name, ("", ""))
        self._save(rows, list(row))

    def remove(self, number):
        rows = self._load()
        self._save([row for row in rows if shown(self.dest / row["copy"]) != number], list(rows[0]))


class Coco(Outside):
    origin = 0

    def _load(self):
        path = self.dest / f"{self.what}.json"
        return json.loads(path.read_text()) if path.exists() else {"images": []}

    def _save(self, data):
        (self.dest / f"{self.what}.json").write_text(json.dumps(data))

    def _shown(self, image):
        return shown(self.dest / image["file_name"])

    def rows(self):
        data, found = self._load(), []
        for image in data["images"]:
            poses = [a["keypoints"] for a in data["annotations"] if a["image_id"] == image["id"]]
            for pose in poses or [[]]:
                named = zip(data["categories"][0]["keypoints"], np.reshape(pose, (-1, 3)), strict=False)
                found.append((self._shown(image), {n: tuple(p[:2] - self.origin) for n, p in named if p[2]}))
        return found

    def put(self, number, points):
        data = self._load()
        image = next(image for image in data["images"] if self._shown(image) == number)
        old = [a for a in data["annotations"] if a["image_id"] == image["id"]]
        data["annotations"] = [a for a in data["annotations"] if a not in old]
        if points:
            names = data["categories"][0]["keypoints"]
            flat = [v for name in names for v in (*np.add(points[name], self.origin).tolist(), 2)]
            new = {"id": 1000 + image["id"], "image_id": image["id"], "category_id": 1}
            data["annotations"].append((old or [new])[0] | {"keypoints": flat})
        self._save(data)

    def remove(self, number):
        self.put(number, {})
        data = self._load()
        self._save(data | {"images": [image for image in data["images"] if self._shown(image) != number]})


class Cvat(Coco):
    origin, can_blank = 0.5, False
    INSIDE = "annotations/person_keypoints_default.json"

    def _files(self):
        if not (path := self.dest / f"{self.what}.zip").exists():
            return {self.INSIDE: '{"images": []}'}
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def _load(self):
        return json.loads(self._files()[self.INSIDE])

    def _save(self, data):
        files = self._files() | {self.INSIDE: json.dumps(data)}
        with zipfile.ZipFile(self.dest / f"{self.what}.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(name, content)

    def _shown(self, image):
        return shown(io.BytesIO(self._files()[f"images/default/{image['file_name']}"]))


class LabelStudio(Outside):
    can_blank = False

    def _path(self):
        return self.dest / ("labels.json" if self.what == "labels" else "tasks.json")

    def _load(self):
        tasks = json.loads(self._path().read_text()) if self._path().exists() else []
        return [(shown(self.dest / task["data"]["image"].partition("?d=")[2]), task) for task in tasks]

    def _points(self, task):
        results = (r for made in task.get("annotations") or task["predictions"] for r in made["result"])
        return {r["value"]["keypointlabels"][0]: r["value"] for r in results if r["type"] == "keypointlabels"}

    def rows(self):
        def pixels(value):
            return value["x"] * SIZE[0] / 100 - 0.5, value["y"] * SIZE[1] / 100 - 0.5

        return [(n, {name: pixels(v) for name, v in self._points(task).items()}) for n, task in self._load()]

    def put(self, number, points):
        tasks = self._load()
        task = dict(tasks)[number]
        if "annotations" not in task:
            task["annotations"] = json.loads(json.dumps(task["predictions"]))
        for name, value in self._points(task).items():
            value["x"], value["y"] = (100 * (np.add(points[name], 0.5)) / SIZE).tolist()
        self._path().write_text(json.dumps([task for _, task in tasks]))

    def remove(self, number):
        self._path().write_text(json.dumps([task for n, task in self._load() if n != number]))


class Yolo(Outside):
    can_blank = False  # An empty file says that the frame is empty.

    def _each(self):
        for picture in sorted(self.dest.glob("images/*/[!.]*.png")):
            yield shown(picture), picture, self.dest / "labels" / picture.parent.name / f"{picture.stem}.txt"

    def _names(self):
        return yaml.safe_load((self.dest / "data.yaml").read_text())["kpt_names"][0]

    def rows(self):
        found = []
        for number, _, label in self._each():
            for line in label.read_text().splitlines() if label.exists() else [""]:
                named = zip(self._names(), np.array(line.split()[5:], float).reshape(-1, 3), strict=False)
                found.append((number, {name: tuple(p[:2] * SIZE - 0.5) for name, p in named if p[2]}))
        return found

    def put(self, number, points):
        label = next(label for n, _, label in self._each() if n == number)
        flat = [v for name in self._names() for v in (*(np.add(points[name], 0.5) / SIZE), 2)]
        label.write_text(" ".join([*label.read_text().split()[:5], *map(str, flat)]) + "\n")

    def remove(self, number):
        for path in next(each[1:] for each in self._each() if each[0] == number):
            path.unlink()


class Sleap(Outside):
    can_blank = False

    def _path(self):
        return self.dest / f"{self.what}.pkg.slp"

    def rows(self):
        found = []
        for frame in (labels := sleap_io.load_slp(self._path())) if self._path().exists() else ():
            for instance in frame.user_instances or frame.predicted_instances:
                points = zip(labels.skeleton.node_names, map(tuple, instance.numpy()), strict=True)
                found.append((number_of(frame.image), dict(points)))
        return found

    def put(self, number, points):
        labels = sleap_io.load_slp(self._path())
        frame = next(frame for frame in labels if number_of(frame.image) == number)
        if points:
            xy = np.array([points[name] for name in labels.skeleton.node_names], float)
            frame.instances = [*frame.predicted_instances, sleap_io.Instance.from_numpy(xy, labels.skeleton)]
        else:
            labels.labeled_frames.remove(frame)
        # As SLEAP saves a package: the poses anew, and the pictures as they are.
        sleap_io.save_slp(labels, saved := self.dest / "saved.pkg.slp", embed="all", verbose=False)
        for video in labels.videos:
            video.close()
        saved.replace(self._path())

    def remove(self, number):
        self.put(number, {})


OUTSIDE = {
    "deeplabcut": DeepLabCut,
    "lightning-pose": LightningPose,
    "sleap": Sleap,
    "coco": Coco,
    "csv": Csv,
    "yolo": Yolo,
    "cvat": Cvat,
    "label-studio": LabelStudio,
}
