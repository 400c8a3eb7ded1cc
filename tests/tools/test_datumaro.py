"""Datumaro, the library through which CVAT imports and exports COCO Keypoints."""

import shutil

import numpy as np
from support.projects import MOUSE, labels_of, walk

import posepick

CORRECT = """
import datumaro as dm
dataset = dm.Dataset.import_from(args[0], "coco_person_keypoints")
result = {"names": dataset.categories()[dm.AnnotationType.points][0].labels, "items": {}}
corrected = []
for item in dataset:
    poses = [each for each in item.annotations if each.type == dm.AnnotationType.points]
    result["items"][item.id] = {"shape": item.media.data.shape, "points": [each.points for each in poses]}
    moved = [
        each.wrap(points=[v + 3 for v in each.points], visibility=[2, 1, 0], attributes={"identity": "Ada"})
        for each in poses
    ]
    boxes = [each for each in item.annotations if each.type == dm.AnnotationType.bbox]
    boxes = [each.wrap(attributes={"identity": "Ada"}) for each in boxes]
    corrected.append(item.wrap(annotations=moved + boxes))
dm.Dataset.from_iterable(corrected, categories=dataset.categories()).export(
    args[1], "coco_person_keypoints", save_media=True
)
"""


def test_datumaro_reads_the_archive_and_its_export_comes_back(tool, lab, tmp_path):
    archive = posepick.export("cvat", tmp_path / "out", project=lab.project).files[0]
    shutil.unpack_archive(archive, tmp_path / "unpacked")
    seen = tool("datumaro").run(CORRECT, tmp_path / "unpacked", tmp_path / "corrected")
    assert seen["names"] == list(MOUSE.names)
    items = {int(name.split("-")[1]): item for name, item in seen["items"].items()}
    assert sorted(items) == sorted(lab.picks + lab.audit)
    assert all(item["shape"] == [64, 96, 3] for item in items.values())
    assert all(items[frame]["points"] == [] for frame in lab.audit)
    from_corner = walk(lab.picks).reshape(-1, 6) + 0.5
    assert np.allclose([items[f]["points"][0] for f in lab.picks], from_corner, atol=0.01)

    back = shutil.make_archive(tmp_path / "back", "zip", tmp_path / "corrected")
    result = posepick.import_files(back, project=lab.project)
    assert (result.added, result.problems) == (len(lab.picks), [])
    for frame, label in labels_of(lab.project).items():
        assert np.allclose(label.poses.xy[0, :2], walk([frame])[0, :2] + 3, atol=0.01)
        assert (label.poses.visibility.tolist(), label.poses.track_names) == ([[2, 1, 0]], ("Ada",))
