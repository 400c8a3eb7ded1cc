"""One faulty record, line or file costs only itself, and is named."""

import json
import tracemalloc

import numpy as np
import pytest
from support import tool_files as tools
from support.projects import walk
from support.videos import numbered_frame

from posepick import PosepickError, formats
from posepick.formats.reading import clips, json_lists
from posepick.media import save_png

POSE = walk(1)[0]
FOUND = {"keypoints": [1, 2, 0.5, 3, 4, 0.5], "score": 0.5, "category_id": 1}


def coco(**second):
    """Three images with a pose each. `second` changes the second pose."""
    poses = [
        {"id": 10 + i, "image_id": i, "category_id": 1, "keypoints": [i, 2, 2, 3, 4, 2]} for i in range(3)
    ]
    poses[1] |= second
    return {
        "images": [{"id": i, "file_name": f"{i}.png"} for i in range(3)],
        "annotations": poses,
        "categories": [{"id": 1, "name": "cat", "keypoints": ["nose", "tail"], "skeleton": [[1, 2]]}],
    }


def only_problem(file):
    (problem,) = file.problems
    assert problem in file.notes
    return problem


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"keypoints": [None, 2, 2, 3, 4, 2]}, "nose of annotation 11 has no number for its x or y"),
        ({"keypoints": [1, 2, 2, 3, 4, None]}, "tail of annotation 11 has no number for its flag"),
        ({"keypoints": [1, 2, 2]}, "`keypoints` of annotation 11 has 3 numbers where 6"),
        ({"bbox": [1, "wide", 3, 4]}, '`bbox` of annotation 11 is not plain numbers: [1, "wide", 3, 4]'),
        ({"unlabelled": [None]}, "null is not a whole number"),
    ],
)
def test_a_faulty_coco_annotation_costs_its_image(put, fault, cause):
    data = coco(**fault)
    data["annotations"].append(data["annotations"][0] | {"id": 20, "image_id": 1})
    file = formats.read(put("a.json", data))
    assert (file.clips[0].images, file.clips[0].read().xy[:, 0, 0].tolist()) == (("0.png", "2.png"), [0, 2])
    assert "image 1 (1.png)" in only_problem(file) and cause in only_problem(file)


def test_a_null_elsewhere_in_coco_is_told_with_its_place(put):
    assert "annotation number 2: It is of image null" in only_problem(
        formats.read(put("a.json", coco(image_id=None)))
    )
    data = coco() | {"videos": [{"id": 1, "file_name": "v.mp4"}]}
    data["images"] = [
        image | {"video_id": 1, "frame_id": n} for image, n in zip(data["images"], (4, None, 9), strict=True)
    ]
    file = formats.read(put("a.json", data))
    assert file.clips[0].frames.tolist() == [4, 9] and "image 1 (1.png): `frame_id` is null" in only_problem(
        file
    )
    data["categories"][0]["skeleton"] = [[1, None]]
    with pytest.raises(PosepickError, match=r'`skeleton` of the category "cat" .*\[\[1, null\]\]'):
        formats.read(put("a.json", data))


def test_a_file_that_is_mostly_faulty_is_refused_whole(put):
    data = coco(keypoints=[1, 2, 0.9, 3, 4, 0.8])
    data["annotations"][2]["keypoints"] = [1, 2, 0.7, 3, 4, 1]
    with pytest.raises(PosepickError, match=r"flag other than.*first of 2 faults"):
        formats.read(put("a.json", data))


@pytest.mark.parametrize("names", [[0, 1, 2], ["0.jpg", "1.jpg", "2.jpg"]], ids=["coco", "alphapose"])
@pytest.mark.parametrize("fault", [{"image_id": None}, {"keypoints": [1, 2, 3]}, {"score": "high"}])
def test_a_faulty_detection_costs_itself_even_if_it_comes_first(put, names, fault):
    records = [FOUND | {"image_id": name} for name in names]
    file = formats.read(put("a.json", [records[0] | fault, *records[1:]]))
    assert file.clips[0].read().frame.tolist() == [1, 2]
    assert f"detection number 1: `{next(iter(fault))}`" in only_problem(file)


def test_a_faulty_frame_of_mmpose_costs_itself(put):
    found = {"keypoints": [[1, 2], [3, 4]], "keypoint_scores": [1, 1]}
    file = formats.read(put("a.json", [{"frame_id": n, "instances": [found]} for n in (0, None, 2)]))
    assert file.clips[0].read().frame.tolist() == [0, 2] and "entry 2: `frame_id` is null" in only_problem(
        file
    )


def test_a_faulty_person_of_mpii_costs_itself(put):
    people = [{"image": "a.jpg", "center": [], "scale": 1, "joints": j} for j in ([[5, 6]], None, [[7, 8]])]
    file = formats.read(put("a.json", people))
    assert file.clips[0].read().xy.tolist() == [[[5, 6]], [[7, 8]]] and "number 2" in only_problem(file)


@pytest.mark.parametrize("held", [0, 2, 100])
def test_a_run_that_was_killed_costs_its_last_line(put, monkeypatch, held):
    monkeypatch.setattr(clips, "_BATCH", 1)
    monkeypatch.setattr(clips, "MOST_HELD", held)
    text = "\n".join(json.dumps({"frame": n, "predictions": [FOUND]}) for n in (1, 2, 3, 4))
    file = formats.read(put("v.mp4.openpifpaf.json", text[:-20]))
    assert file.clips[0].frames.tolist() == file.clips[0].read().frame.tolist() == [0, 1, 2]
    assert "line 4: its JSON is damaged or cut off" in only_problem(file)


def test_a_faulty_file_among_images_costs_its_image(put, tmp_path):
    for name, content in (("a", [FOUND]), ("b", json.dumps([FOUND])[:-9]), ("c", [FOUND, FOUND])):
        put(f"out/{name}.png.predictions.json", content)
    file = formats.read(tmp_path / "out")
    assert (file.clips[0].images, file.clips[0].read().frame.tolist()) == (("a.png", "c.png"), [0, 1, 1])
    assert "b.png.predictions.json" in only_problem(file)


@pytest.mark.parametrize("damaged", ["labels/train/1.txt", "images/train/1.png"])
def test_a_faulty_yolo_label_or_picture_is_no_empty_frame(put, tmp_path, damaged):
    for n in range(3):
        put(f"labels/train/{n}.txt", tools.yolo_line(POSE + n, [2]))
        save_png(numbered_frame(n), tmp_path / f"images/train/{n}.png")
    put(damaged, "0 0.5 0.")
    file = formats.read(put("data.yaml", "train: images/train\nkpt_shape: [3, 3]\n"))
    assert [name[-5:] for name in file.clips[0].images] == ["0.png", "2.png"]
    np.testing.assert_allclose(file.clips[0].read().at(1).xy[0], POSE + 2, atol=0.01)
    assert damaged in only_problem(file)


def test_a_cut_off_yolo_prediction_costs_its_frame(tmp_path):
    run = tools.yolo(tmp_path, dict.fromkeys(range(4), POSE))
    (run / "labels/cam_1.txt").write_text("0 0.5 0.5 0.1 0.1 0.2")
    file = formats.read(run)
    assert file.clips[0].read().frame.tolist() == [1, 2, 3] and "cam_1.txt" in only_problem(file)


def test_a_slip_of_the_hand_in_cvat_costs_its_picture(put):
    shapes = (
        f'<points label="nose" points="{at}"/><points label="tail" points="5,6"/>'
        for at in ("1,2", "1,2;1,3", "3,4")
    )
    images = "".join(f'<image name="{n}.png">{each}</image>' for n, each in enumerate(shapes))
    file = formats.read(put("a.xml", f"<annotations>{images}</annotations>"))
    assert file.clips[0].frames.tolist() == [0, 2] and "1.png" in only_problem(file)


def test_a_faulty_task_of_label_studio_costs_itself(put):
    def task(number, x):
        value = {"x": x, "y": 1, "keypointlabels": ["nose"]}
        point = {"type": "keypointlabels", "value": value, "original_width": 100, "original_height": 100}
        return {"id": number, "data": {"image": f"{number}.png"}, "annotations": [{"result": [point]}]}

    file = formats.read(put("a.json", [task(4, 1), task(5, None), task(6, 3)]))
    assert file.clips[0].images == ("4.png", "6.png") and "task 5: null is not a coordinate" in only_problem(
        file
    )


@pytest.mark.parametrize("row", ["5,b,#DIV/0!,2\n", "5,b,inf,2\n", "5,b,1,2,3\n", "5,b,1"])
def test_a_faulty_row_of_a_csv_costs_its_frame(put, row):
    file = formats.read(put("a.csv", "frame,track,a_x,a_y\n3,a,10,20\n5,a,10,20\n7,a,30,40\n" + row))
    assert file.clips[0].frames.tolist() == [3, 7] and "ine 5" in only_problem(file)


@pytest.mark.parametrize("block", [7, 1000])
def test_a_list_is_read_whatever_its_blocks(put, monkeypatch, block):
    monkeypatch.setattr(json_lists, "_BLOCK_CHARS", block)
    entries = [{"a": "],"}, 12345678, [1, {}], None]
    text = json.dumps(entries, indent=2)
    assert list(json_lists.entries(put("a.json", f"\ufeff {text}\r\n"))) == entries
    for damaged, cause in ((text[:-3], "cut off in entry 4"), (text * 2, "goes on after its list")):
        with pytest.raises(PosepickError, match=cause):
            list(json_lists.entries(put("a.json", damaged)))


def test_results_take_less_memory_than_their_parsed_json(put, monkeypatch):
    monkeypatch.setattr(json_lists, "_BLOCK_CHARS", 10_000)
    monkeypatch.setattr(json_lists, "_BATCH", 100)
    found = FOUND | {"keypoints": [100.25, 200.25, 0.75] * 17}
    path = put("a.json", [found | {"image_id": n} for n in range(3000)])
    formats.read(put("first.json", [found | {"image_id": 0}]))  # Imports are not to be counted.
    tracemalloc.start()
    poses = formats.read(path).clips[0].read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(poses) == 3000 and peak < 3000 * 1000  # Parsed, a record takes 2,000 bytes.


def test_running_out_of_memory_is_no_records_fault(put, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr("posepick.formats.tools.coco.results.detections", exhausted)
    with pytest.raises(PosepickError, match=r"a\.json does not fit in the memory"):
        formats.read(put("a.json", [FOUND | {"image_id": 0}]))
