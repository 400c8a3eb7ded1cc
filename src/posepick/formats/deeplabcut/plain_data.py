"""Reads the lists of column names that PyTables stores as pickles, without unpickling.

The opcodes are walked by hand. Nothing is imported or called, and only lists, tuples, text and
numbers can come out.
"""

import pickletools
from typing import Any

_VALUES = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "FLOAT", "BINFLOAT", "NONE"),
    *("UNICODE", "BINUNICODE", "SHORT_BINUNICODE", "STRING", "BINSTRING", "SHORT_BINSTRING"),
}
# A name that came from a NumPy array is stored as scalar(dtype(...), encode(text, "latin1")).
_NUMPY_TEXT = {
    "numpy dtype": "dtype",
    "_codecs encode": "encode",
    "numpy.core.multiarray scalar": "scalar",
    "numpy._core.multiarray scalar": "scalar",
}
_REFUSAL = "its column names hold pickled code, which posepick never runs (use the CSV of this table)"


def plain_data(stored: bytes) -> Any:
    """Raises ValueError for anything but plain data."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}

    def marked() -> list[Any]:
        start = marks.pop()
        items, stack[start:] = stack[start:], []
        return items

    for opcode, value, _ in pickletools.genops(stored):
        match opcode.name:
            case name if name in _VALUES:
                stack.append(value)
            case "MARK":
                marks.append(len(stack))
            case "LIST":
                stack.append(marked())
            case "TUPLE":
                stack.append(tuple(marked()))
            case "APPEND":
                item = stack.pop()
                stack[-1].append(item)
            case "PUT":
                memo[value] = stack[-1]
            case "GET":
                stack.append(memo[value])
            case "GLOBAL" if value in _NUMPY_TEXT:
                stack.append(_NUMPY_TEXT[value])
            case "REDUCE":
                arguments = stack.pop()
                stack.append(_numpy_text(stack.pop(), arguments))
            case "BUILD":
                stack.pop()
            case "STOP":
                break
            case _:
                raise ValueError(_REFUSAL)
    return stack.pop()


def _numpy_text(step: Any, arguments: Any) -> Any:
    if step in ("dtype", "encode"):
        return arguments[0]
    if step == "scalar" and arguments[0].startswith("U"):
        return arguments[1].encode("latin1").decode("utf-32-le")
    raise ValueError(_REFUSAL)
