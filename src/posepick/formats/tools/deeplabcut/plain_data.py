"""Reads the plain data in a pickle without unpickling it.

The opcodes are walked by hand. Nothing is imported or called, and only lists, tuples, dicts, text and
numbers can come out.
"""

import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

_VALUES = {
    *("INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "NONE"),
    *("UNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINUNICODE", "STRING", "BINSTRING", "SHORT_BINSTRING"),
    *("BINBYTES", "BINBYTES8", "SHORT_BINBYTES", "BYTEARRAY8"),
}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_SET": list, "EMPTY_TUPLE": tuple, "EMPTY_DICT": dict}
_CALLS = {"REDUCE": 2, "NEWOBJ": 2, "NEWOBJ_EX": 3}
_DTYPE = re.compile(r"[biuf][1248]|U[0-9]{1,4}")
_REFUSAL = "it holds pickled code, which posepick never unpickles and never runs (use this table's CSV)"


class Foreign:
    """Stands for an object that only running code could make."""


@dataclass(frozen=True)
class _Name:
    """A class or function that the pickle names."""

    package: str
    name: str


class Array(list):
    """A NumPy array's values, row after row."""

    shape: tuple[int, ...] = ()


def plain_data(stored: bytes, *, skip_objects: bool = False) -> Any:
    """Raises ValueError for other objects than plain data, or with `skip_objects` gives a Foreign."""
    walk = _Walk(skip_objects)
    try:
        for opcode, value, _ in pickletools.genops(stored):
            walk.step(opcode.name, value)
        return walk.stack.pop()
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("its pickled data is damaged") from error


class _Walk:
    def __init__(self, skip_objects: bool) -> None:
        self.skip_objects = skip_objects
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: dict[int, Any] = {}

    def last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def marked(self) -> list[Any]:
        return self.last(len(self.stack) - self.marks.pop())

    def step(self, opcode: str, value: Any) -> None:
        stack = self.stack
        match opcode:
            case _ if opcode in _VALUES:
                stack.append(value)
            case _ if opcode in _EMPTY:
                stack.append(_EMPTY[opcode]())
            case "NEWTRUE" | "NEWFALSE":
                stack.append(opcode == "NEWTRUE")
            case "MARK":
                self.marks.append(len(stack))
            case "POP":
                stack.pop()
            case "POP_MARK":
                self.marked()
            case "LIST" | "FROZENSET":
                stack.append(self.marked())
            case "TUPLE":
                stack.append(tuple(self.marked()))
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self.last(int(opcode[-1]))))
            case "DICT":
                stack.append(_entries(self.marked()))
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = self.last(1) if opcode == "APPEND" else self.marked()
                if isinstance(stack[-1], list):
                    stack[-1] += items
            case "SETITEM" | "SETITEMS":
                items = self.last(2) if opcode == "SETITEM" else self.marked()
                if isinstance(stack[-1], dict):
                    stack[-1] |= _entries(items)
            case "PUT" | "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                self.memo[len(self.memo) if value is None else value] = stack[-1]
            case "GET" | "BINGET" | "LONG_BINGET":
                stack.append(self.memo[value])
            case "GLOBAL" | "STACK_GLOBAL":
                module, name = value.split(" ") if value else self.last(2)
                stack.append(_Name(module.partition(".")[0], name))
            case _ if opcode in _CALLS:
                stack.append(self.made(*self.last(_CALLS[opcode])[:2]))
            case "BUILD":
                state = stack.pop()
                if isinstance(stack[-1], Array):
                    _fill(stack[-1], *state[-4:])
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise ValueError(_REFUSAL)

    def made(self, maker: Any, arguments: Any) -> Any:
        """What NumPy's and ruamel.yaml's objects, which DeepLabCut's settings hold, stand for."""
        match maker:
            case _Name("numpy", "dtype"):
                return arguments[0]
            case _Name("_codecs", "encode"):
                return arguments[0].encode("latin1")
            case _Name("numpy", "scalar"):
                return _values(arguments[0], arguments[1])[0]
            case _Name("numpy", "_reconstruct"):
                return Array()
            case _Name("numpy", "_frombuffer"):
                stored, dtype, shape, order = arguments[:4]
                return _fill(Array(), shape, dtype, order == "F", stored)
            case _Name("ruamel", "CommentedSeq"):
                return []
            case _Name("ruamel", "CommentedMap") | _Name("collections", "OrderedDict"):
                return {}
            case _Name("ruamel", "ScalarInt" | "ScalarFloat" | "ScalarBoolean"):
                return arguments[0]
        if not self.skip_objects:
            raise ValueError(_REFUSAL)
        return Foreign()


def _entries(items: list[Any]) -> dict[str, Any]:
    """Only those under text, since a few bytes can stand for a tuple that takes years to hash."""
    return {key: value for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)}


def _values(dtype: Any, stored: Any) -> list[Any]:
    if isinstance(stored, list):
        return stored
    if not (_DTYPE.fullmatch(dtype) and stored):
        return [Foreign()]
    if isinstance(stored, str):  # As Python 2 stored bytes.
        stored = stored.encode("latin1")
    if dtype.startswith("U"):
        width = 4 * int(dtype[1:])
        return [stored[i : i + width].decode("utf-32-le").rstrip("\0") for i in range(0, len(stored), width)]
    return list(np.frombuffer(stored, f"<{dtype}").tolist())


def _fill(array: Array, shape: tuple[int, ...], dtype: Any, by_column: bool, stored: Any) -> Array:
    values = _values(dtype, stored)
    # NumPy stores objects row after row, whatever their order in memory.
    if by_column and len(shape) > 1 and not isinstance(stored, list):
        values = np.reshape(np.array(values), shape, order="F").ravel().tolist()
    array.shape, array[:] = shape, values
    return array
