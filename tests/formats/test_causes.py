"""What goes wrong in reading a file is told in the user's terms, not in Python's."""

import errno
import json
from pathlib import Path

import numpy as np
import pytest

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
        (lambda: float(None), "it has null where"),
        (lambda: len(3), "of another kind"),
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
