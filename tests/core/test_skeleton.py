import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import COCO_17, PRESETS, load_skeleton
from posepick.core.skeleton import Skeleton

names = st.lists(st.text("lrLR_1a", min_size=1, max_size=3), min_size=1, max_size=12, unique=True)


@pytest.mark.parametrize(
    "pair",
    [
        "left_ear right_ear",
        "LeftEar RightEar",
        "earleft earright",
        "eye_l eye_r",
        "wingL wingR",
        "LEar REar",
        "Lear Rear",
        "paw1LH paw1RH",
        "forelegL1 forelegR1",
        "lankle rankle",
        "hl_toes_l hl_toes_r",
    ],
)
def test_left_and_right_are_read_from_the_names(pair):
    left, right = pair.split()
    assert Skeleton.from_names([right, "tail", left]).pairs == ((2, 0),)


@given(names)
def test_a_mirror_twice_is_no_mirror(names):
    flip = Skeleton.from_names(names).flip_index
    assert flip[flip].tolist() == list(range(len(names)))


@given(names, st.randoms())
def test_locate_finds_each_name_in_any_order(names, random):
    shuffled = random.sample(names, len(names))
    assert [names[i] for i in Skeleton(tuple(names)).locate(Skeleton(tuple(shuffled)))] == shuffled


def test_locate_forgives_case_and_separators_but_never_guesses():
    ours = Skeleton(("left_ear", "a_b", "a-b"))
    assert ours.locate(Skeleton(("Left Ear", "AB", "tail"))).tolist() == [0, -1, -1]


def test_extending_keeps_every_index_and_finds_new_pairs():
    grown = Skeleton.from_names(["nose", "left_ear"], [("nose", "left_ear")], sigmas=[0.5, 0.5])
    grown = grown.extended(["right_ear"])
    assert (grown.edges, grown.pairs, grown.sigmas) == (((0, 1),), ((1, 2),), (0.5, 0.5, 0.035))


def test_sigmas_are_cocos_for_its_joints():
    assert Skeleton(("Left Hip", "tail")).oks_sigmas.tolist() == [0.107, 0.07]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": []}, "needs 1 to"),
        ({"names": ["a", " "]}, "no name"),
        ({"names": ["a", "a"]}, "named 'a'"),
        ({"names": "ab", "edges": ["ac"]}, "no keypoint 'c'"),
        ({"names": "abc", "pairs": ["ab", "ac"]}, "two left/right pairs"),
        ({"names": "ab", "sigmas": [0.1, 0]}, "sigmas"),
    ],
)
def test_a_bad_skeleton_is_refused(arguments, message):
    with pytest.raises(PosepickError, match=message):
        Skeleton.from_names(**arguments)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_are_connected_symmetric_and_survive_a_file(name, tmp_path):
    skeleton = load_skeleton(name.upper())
    assert len(skeleton) == int(name.split("-")[1])
    linked = np.eye(len(skeleton))
    for a, b in skeleton.edges:
        linked[a, b] = linked[b, a] = 1
    assert np.linalg.matrix_power(linked, len(skeleton)).all()
    assert np.array_equal(linked, linked[skeleton.flip_index][:, skeleton.flip_index])
    (tmp_path / "s.json").write_text(json.dumps(skeleton.to_dict()))
    assert load_skeleton(tmp_path / "s.json") == skeleton


def test_cocos_order():
    assert COCO_17.flip_index.tolist() == [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15]


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1, max_size=4, unique=True))
def test_any_name_survives_a_json_file(tmp_path_factory, names):
    skeleton, path = Skeleton.from_names([*names, "🐭 tail"]), tmp_path_factory.mktemp("s") / "s.json"
    path.write_text(json.dumps(skeleton.to_dict(), indent="\t"))
    assert load_skeleton(path) == skeleton


def test_yaml_names_stay_text(tmp_path):
    (tmp_path / "s.yaml").write_text("[1, no, null]")
    assert load_skeleton(tmp_path / "s.yaml").names == ("1", "no", "null")


@pytest.mark.parametrize(
    "text", ["", "names: nose", "{", "names: [a]\nbones: []", "names: [[a]]", "names: [a]\nsigmas: 0.1"]
)
def test_a_bad_file_is_named(tmp_path, text):
    (tmp_path / "s.yaml").write_text(text)
    with pytest.raises(PosepickError, match=r"s\.yaml is not a skeleton"):
        load_skeleton(tmp_path / "s.yaml")


def test_an_unknown_preset_lists_the_presets():
    with pytest.raises(UsageError, match="coco-17"):
        load_skeleton("coco17")
