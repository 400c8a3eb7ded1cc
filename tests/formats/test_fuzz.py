"""Damaged files give a result or a PosepickError, whatever the damage. FUZZ_EXAMPLES sets the length."""

import io
import json
import os
import re
from contextlib import suppress

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import tool_files as tools
from support.projects import MOUSE, coco_labels, dlc_table, flagged, poses_at, walk

import posepick
from posepick import PosepickError, Poses, formats
from posepick.core.presets import load_skeleton
from posepick.formats.model import ExportedPredictions

FRAMES = {0: walk(1)[0], 2: walk([50])[0]}
FOUND = {"keypoints": tools.triples(FRAMES[0]), "score": 0.5, "category_id": 1, "bbox": [1, 2, 3, 4]}
WORDS = [
    *(
        "",
        " ",
        "\n",
        "\r",
        "\0",
        '"',
        "'",
        ",",
        ";",
        "\t",
        ":",
        "- ",
        "[",
        "]",
        "{",
        "}",
        "&a ",
        "*a",
        "é",
        "\ufeff",
    ),
    *(
        "-1",
        "0",
        "1",
        "2",
        "1.5",
        "1e400",
        "1e30",
        "99999999",
        "9" * 30,
        "nan",
        "NaN",
        "Infinity",
        "null",
        "true",
    ),
    *("x", "y", "frame", "nose", "..", "/", "²"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    1.5,
    10**8,
    10**30,
    1e300,
    float("nan"),
    "",
    "a",
    "7",
    [],
    [[]],
    [1],
    ["a"],
    {},
    {"a": 1},
]


def yolo_set(folder):
    tools.save(folder / "labels/train/a.txt", tools.yolo_line(FRAMES[0], [2]))
    text = "path: .\ntrain: images/train\nval: [images/val]\nkpt_shape: [3, 3]\nflip_idx: [0, 2, 1]\n"
    return tools.save(folder / "data.yaml", text + "names:\n  0: mouse\nkpt_names:\n  0: [a, b, c]\n")


def posetrack(folder):
    data = json.loads(coco_labels(folder / "a.json", {"a.jpg": flagged(FRAMES[0], 1)}).read_text())
    data["images"][0] |= {"vid_id": "1", "is_labeled": True, "ignore_regions_x": [[1]]}
    data["annotations"][0] |= {"scores": [1, 1, 1], "track_id": 1, "attributes": {"keyframe": True}}
    return tools.save(folder / "a.json", data)


def exported(format, name):
    def sample(folder):
        poses = Poses.concatenate([poses_at(0), poses_at(2)])
        sequence = ExportedPredictions(
            folder / "v.mp4", "v", 3, None, tools.SIZE, lambda: iter([poses]), "net"
        )
        formats.write(format, formats.Export("predictions", MOUSE, sequences=[sequence]), folder)
        return next(folder.glob(name))

    return sample


SAMPLES = {
    **{tool.__name__: lambda folder, tool=tool: tool(folder, FRAMES) for tool in tools.TOOLS},
    "openpose": lambda folder: min(tools.openpose(folder, FRAMES).iterdir()),
    "yolo": lambda folder: min((tools.yolo(folder, FRAMES) / "labels").iterdir()),
    "yolo_set": yolo_set,
    "yolo_label": lambda folder: yolo_set(folder).parent / "labels/train/a.txt",
    "posetrack": posetrack,
    "coco": lambda folder: coco_labels(folder / "a.json", {3: flagged(FRAMES[0])}, video=folder / "v.mp4"),
    "coco_results": lambda folder: tools.save(folder / "a.json", [FOUND | {"image_id": 1}] * 2),
    "openpifpaf": lambda folder: tools.save(
        folder / "a.json", "\n".join(json.dumps({"frame": n, "predictions": [FOUND]}) for n in (1, 2))
    ),
    "mpii": lambda folder: tools.save(
        folder / "a.json",
        [
            {"image": "a.jpg", "center": [1, 2], "scale": 1, "joints": [[1, 2]], "joints_vis": [1]},
            {"img_paths": "b.jpg", "joint_self": [[1, 2, 1]], "joint_others": [[[3, 4, 0]]]},
        ],
    ),
    "labels_csv": lambda folder: tools.save(
        folder / "a.csv",
        "image;class;keypoint;x;y;visibility;complete\na.png;rat;nose;1,5;20;2;1\nb.png;;;;;;1\n",
    ),
    "deeplabcut": lambda folder: dlc_table(folder / "a.csv", walk(2)),
    "deeplabcut_h5": exported("deeplabcut", "*.h5"),
    "sleap": exported("sleap", "*.slp"),
    "nwb": exported("nwb", "*.nwb"),
    "simba": lambda folder: tools.save(folder / "a.csv", ",a_x,a_y,a_p,near\n0,10,20,0.9,1\n1,11,21,0.8,0\n"),
    "own_csv": exported("csv", "*.csv"),
    "deeplabcut_config": lambda folder: tools.save(
        folder / "config.yaml",
        "scorer: a\nvideo_sets:\n  v.mp4: {crop: 1}\nbodyparts: [a, b]\nskeleton: [[a, b]]\n",
    ),
    "skeleton": lambda folder: tools.save(folder / "skeleton.yaml", MOUSE.to_dict()),
}


def with_other_words(data, content):
    words = re.findall(rb"[\w.]+|.", content, re.DOTALL)
    for _ in range(data.draw(st.integers(1, 3))):
        at, gone = (
            data.draw(st.integers(0, len(words))),
            data.draw(st.sampled_from([0, 1, 1, 1, 2, 6, 10**6])),
        )
        words[at : at + gone] = [data.draw(st.sampled_from(WORDS)).encode()]
    return b"".join(words)


def with_other_bytes(data, content):
    damaged = bytearray(content)
    for _ in range(data.draw(st.integers(1, 3))):
        damaged[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    return bytes(damaged)


def with_other_arrays(data, content):
    """HDF5's own structure stays whole."""
    with (
        h5py.File(held := io.BytesIO(content), "r+") as file,
        suppress(OSError, TypeError),
    ):  # Half done will do.
        names = []
        file.visit(names.append)
        node = file[name := data.draw(st.sampled_from(names))]
        other = data.draw(
            st.sampled_from([b"", b"a", b"[]", b"{}", 1, -1, np.zeros(0), np.ones((2, 2)), [b"a"]])
        )
        if node.attrs and data.draw(st.booleans()):
            node.attrs[data.draw(st.sampled_from(list(node.attrs)))] = other
        else:
            values = np.atleast_1d(node[()]) if isinstance(node, h5py.Dataset) else np.zeros(1)
            changed = values.copy()
            if fields := [field for field in values.dtype.names or () if values.dtype[field].kind in "iuf"]:
                changed[data.draw(st.sampled_from(fields))][-1:] = data.draw(st.sampled_from([0, 1, 5, 127]))
            others = [None, other, changed, changed, values[1:], values.T, np.concatenate([values, values])]
            attributes, new = dict(node.attrs), data.draw(st.sampled_from(range(len(others))))
            del file[name]
            if new:
                file[name] = others[new]
                file[name].attrs.update(
                    {k: v for k, v in attributes.items() if not isinstance(v, h5py.Empty)}
                )
    return held.getvalue()


def with_other_values(data, content):
    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from slots(value[key])

    values = [json.loads(line) for line in content.splitlines()]
    holder, key = data.draw(st.sampled_from(list(slots(values))))
    holder[key] = data.draw(st.sampled_from(VALUES))
    if data.draw(st.integers(0, 9)) == 9:
        del holder[key]
    return "\n".join(map(json.dumps, values)).encode()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Numbers such as 1e300 overflow to infinity.
@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    path = SAMPLES[name](tmp_path)
    content = path.read_bytes()
    binary = content.startswith(b"\x89HDF")
    damages = (
        [with_other_arrays, with_other_bytes]
        if binary
        else [with_other_bytes, with_other_words, with_other_words]
    )
    damages += [with_other_values] * 4 * content.startswith((b"{", b"["))

    def use():
        if name == "skeleton":
            return load_skeleton(path)
        facts = posepick.inspect(path)
        json.dumps(facts, allow_nan=False)
        for clip in formats.read(path).clips if "instances" in facts else ():
            poses = clip.read()
            assert np.isin(poses.frame, clip.frames).all() and (np.diff(clip.frames) > 0).all()
            assert np.isfinite(poses.xy[poses.placed]).all() and clip.frames.min(initial=0) >= 0
            assert len(poses.to_records()) == len(poses)
        return posepick.score(path) if facts.get("instances") else facts

    assert use()

    @settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 25)), suppress_health_check=list(HealthCheck))
    @given(st.data())
    def damaged(data):
        path.write_bytes(data.draw(st.sampled_from(damages))(data, content))
        try:
            use()
        except PosepickError as error:
            assert str(tmp_path) in str(error)

    damaged()
