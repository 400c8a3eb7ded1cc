"""Turns arrays into the lines of a CSV without a Python step for each cell.

Columns are arrays of bytes with a row for each line. Each cell starts with its comma, and is padded with
zero bytes to the width of the rest. `lines` drops the padding.
"""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

_SCALE = 10_000
_LARGEST = 1e14
"""No picture is this large, and a number beyond it would overflow. It is written as missing."""


@cache
def _words(form: str, count: int, drop: str = "") -> np.ndarray:
    """The numbers below `count` as four bytes each. Each loses any `drop` that ends it, but one digit."""
    texts = [form.format(number) for number in range(count)]
    return np.array([text[0] + text[1:].rstrip(drop) for text in texts], "S4").view(np.uint32)


def decimals(values: np.ndarray) -> np.ndarray:
    """(lines, columns) numbers, to four decimals and without trailing zeros. NaN is an empty cell."""
    size = np.abs(values, dtype=float)
    missing = ~(size < _LARGEST)
    size[missing] = 0
    scaled = np.rint(size * _SCALE).astype(np.int64)
    whole = scaled // _SCALE
    fraction = _words("{:04}", _SCALE, drop="0")[scaled - whole * _SCALE]
    cells = np.stack([_start(np.signbit(values) & ~missing), *_digits(whole, "."), fraction], axis=-1)
    cells[missing, 1:] = 0
    return cells.view(np.uint8).reshape(len(values), -1)


def counts(values: np.ndarray) -> np.ndarray:
    """A column of whole numbers from 0. Any below is an empty cell."""
    cells = np.stack([_start(np.zeros(len(values), bool)), *_digits(values.clip(0), "")], axis=-1)
    cells[values < 0, 1:] = 0
    return cells.view(np.uint8)


def _start(negative: np.ndarray) -> np.ndarray:
    signed, plain = np.array([",-", ","], "S4").view(np.uint32)
    return np.where(negative, signed, plain)


def _digits(whole: np.ndarray, end: str) -> list[np.ndarray]:
    """Three digits to a word, the highest first, with no leading zero."""
    words: list[np.ndarray] = []
    while not words or whole.any():
        higher = whole // 1000
        last = "" if words else end
        bare, padded = _words("{}" + last, 1000), _words("{:03}" + last, 1000)
        table = np.concatenate([bare, padded])
        if words:  # A number that does not reach these digits has none.
            table[0] = 0
        words.append(table[whole - higher * 1000 + len(bare) * (higher > 0)])
        whole = higher
    return words[::-1]


def texts(cells: Sequence[str]) -> np.ndarray:
    """A column with a line for each of `cells`. Index it to repeat them."""
    encoded = np.array([f",{_quoted(cell)}".encode() for cell in cells])
    return encoded.view(np.uint8).reshape(len(cells), -1)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if re.search('[,"\r\n]', cell) else cell


def lines(*columns: np.ndarray) -> bytes:
    """A column with one line repeats it for all."""
    count = max(map(len, columns))
    columns = *columns, np.array([[ord("\n")]], np.uint8)
    table = np.concatenate([np.broadcast_to(each, (count, each.shape[1])) for each in columns], axis=1)
    table[:, 0] = 0
    return table.tobytes().translate(None, b"\0")


def line(cells: Sequence[str]) -> bytes:
    return (",".join(map(_quoted, cells)) + "\n").encode()
