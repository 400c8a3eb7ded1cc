"""What goes wrong in reading a file is told in the user's terms, not in Python's."""

import errno
import json
from pathlib import Path

import numpy as np
import pytest

from posepick import formats
from posepick.core import plain_yaml
from posepick.core.errors import PosepickError
from posepick.formats.probe import checking


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize(
    ("fail", "said"),
    [
        (lambda: json.loads('{"a": [1,'), "ends too early"),
        (lambda: json.loads('{\n"a": oops}'), "broken at line 2, column 6, where it has 'oops}'"),
        (lambda: float("wide"), "'wide' stands where a number belongs"),
        (lambda: np.array([[1], [1, 2]], float), "more or fewer values"),
        (lambda: {}["images"], "'images' is missing"),
        (lambda: b"one\nthe n\xe9z".decode(), "not UTF-8 text, just after 'the n'"),
        (lambda: plain_yaml.load("a: 1\nb:\n\t- c\n"), "line 3, '- c' .a tab where"),
        (raising(MemoryError()), "does not fit in the memory"),
        (raising(PermissionError(errno.EACCES, "No", "a.json")), "^a.json may not be opened"),
        (raising(OSError(errno.EIO, "No")), "Check the path and its disk"),
        (raising(ValueError("a box has no width")), "cannot read image 7: a box has no width"),
    ],
)
def test_the_cause_is_named(fail, said):
    with pytest.raises(PosepickError, match=said) as raised, checking(Path("a.json"), "image 7"):
        fail()
    assert str(raised.value).startswith("a.json")


@pytest.mark.parametrize("bug", [TypeError, AttributeError])
def test_our_own_bug_is_not_blamed_on_the_file(put, monkeypatch, bug):
    monkeypatch.setattr("posepick.formats.tools.coco.results.guessed_skeleton", lambda _: raising(bug)())
    with pytest.raises(bug):
        formats.read(put("a.json", [{"image_id": 0, "score": 1, "keypoints": [1, 2, 1]}]))


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            {"images": [{"id": 1, "file_name": 5, "source_image": "a"}]},
            "`file_name` is 5, which is not a name",
        ),
        ({"categories": [None]}, "`categories` has null where an object with fields is needed"),
        ({"categories": [{"id": 1, "keypoints": ["a"], "sigmas": ["b"]}]}, '`sigmas` has "b" where a number'),
    ],
)
def test_a_value_of_another_kind_is_named(put, fields, said):
    with pytest.raises(PosepickError, match=said):
        formats.read(put("a.json", {"images": [], "annotations": []} | fields))
