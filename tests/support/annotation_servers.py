"""Stand-ins for a person at CVAT or Label Studio: each takes our export and gives what the tool would."""

import json
import zipfile
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

ANNOTATIONS = "annotations/person_keypoints_default.json"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def _as_cvat_keeps(archive, shift, rename):
    """Names, points to two decimals, and attributes. A point that is outside still has coordinates."""
    with zipfile.ZipFile(archive) as opened:
        sent = json.loads(opened.read(ANNOTATIONS))
    images = [
        {"id": i["id"], "file_name": rename(i["file_name"]), "width": i["width"], "height": i["height"]}
        for i in reversed(sent["images"])
    ]
    categories = [
        {key: c[key] for key in ("id", "name", "keypoints", "skeleton")} for c in sent["categories"]
    ]
    annotations = []
    for record in sent["annotations"]:
        points = np.reshape(record["keypoints"], (-1, 3)).astype(float)
        points[:, :2] = np.where(points[:, 2:] > 0, points[:, :2] + shift, 7).round(2)
        kept = {key: record[key] for key in ("id", "image_id", "category_id", "attributes")}
        annotations.append(kept | {"keypoints": points.ravel().tolist(), "bbox": [1, 2, 3, 4], "area": 12})
    return {"images": images, "categories": categories, "annotations": annotations}


def cvat_coco(sent, back, shift=0, rename=str):
    return zipped(back.with_suffix(".zip"), {ANNOTATIONS: json.dumps(_as_cvat_keeps(sent, shift, rename))})


def cvat_xml(sent, back, shift=0, rename=str):
    kept, root = _as_cvat_keeps(sent, shift, rename), Element("annotations")
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    classes = {category["id"]: category for category in kept["categories"]}
    for category in classes.values():
        for name in category["keypoints"]:
            label = SubElement(labels, "label")
            SubElement(label, "name").text, SubElement(label, "parent").text = name, category["name"]
    for image in kept["images"]:
        shown = SubElement(root, "image", {k.removeprefix("file_"): str(v) for k, v in image.items()})
        for record in (r for r in kept["annotations"] if r["image_id"] == image["id"]):
            category = classes[record["category_id"]]
            skeleton = SubElement(shown, "skeleton", label=category["name"], source="file")
            rows = zip(category["keypoints"], np.reshape(record["keypoints"], (-1, 3)), strict=True)
            for name, (x, y, flag) in reversed(list(rows)):
                flags = {"outside": str(int(flag == 0)), "occluded": str(int(flag == 1))}
                SubElement(skeleton, "points", flags, label=name, points=f"{x:.2f},{y:.2f}")
            for name, text in record["attributes"].items():
                SubElement(skeleton, "attribute", name=name).text = text
    return zipped(back.with_suffix(".zip"), {"annotations.xml": tostring(root)})


def label_studio(sent, back, shift=0, rename=str):
    """Submits each task that has regions."""
    tasks = json.loads(sent.read_text())
    for number, task in enumerate(tasks):
        results = [r for said in task.get("annotations") or task["predictions"] for r in said["result"]]
        for result in results:
            if "parentID" in result:
                result["value"]["x"] += 100 * shift / result["original_width"]
                result["value"]["y"] += 100 * shift / result["original_height"]
        task["data"]["image"] = "/data/upload/3/" + rename(task["data"]["image"].rpartition("/")[2])
        submitted = [{"result": results, "was_cancelled": False}] * ("annotations" in task or bool(results))
        task |= {"id": number, "annotations": submitted, "predictions": [number]}
    back.with_suffix(".json").write_text(json.dumps(tasks[::-1]))
    return back.with_suffix(".json")
