"""What exports to annotation servers share. A server takes a queue once, so each round gets its own file."""

import colorsys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from posepick.core.errors import UsageError
from posepick.core.files import replacing
from posepick.formats.frame_keys import key_in, keyed_name
from posepick.formats.model import DEFAULT_CLASS, Export, ExportedFrame, Written
from posepick.formats.paths import numbered
from posepick.formats.probe import checking
from posepick.formats.writing.outgoing import rgb_png


@dataclass(frozen=True)
class Batch:
    """The frames, by their pictures' names, that go to the file `path`."""

    path: Path
    items: dict[str, ExportedFrame]
    written: Written

    @classmethod
    def next(
        cls, export: Export, first: Path, tool: str, names_in: Callable[[Path], Iterable[str]]
    ) -> "Batch":
        """The frames that are in none of `first`, `first-2` and so on, or a file of labels made anew."""
        if export.what == "predictions":
            raise UsageError(
                f"{tool} takes frames with their pictures: export --what queue or labels. "
                "For all the predictions, export coco."
            )
        items, written = {keyed_name(export, item): item for item in export.items}, Written()
        there = list(takewhile(Path.exists, numbered(first)))
        ours = [path for path in there if export.what == "labels" and path in export.accounted]
        edited = {row.path for row in export.edited}
        remade = ours[:1] + [path for path in ours[1:] if path not in edited]
        for path in (path for path in there if path not in remade):
            items = _without(items, path, names_in, export, written)
        target = remade[0] if remade else next(path for path in numbered(first) if not path.exists())
        written.held |= {item.key: target for item in items.values()}
        current = all(item.row and item.row.path == target and not item.stale for item in items.values())
        if remade and current and not any(row.path in remade for row in export.dropped):
            written.files.append(target)
            return cls(target, {}, written)
        written.remade = True
        for path in reversed(remade[1:] if items else remade):
            path.unlink()
        return cls(target, items, written)


def _without(
    items: dict[str, ExportedFrame],
    path: Path,
    names_in: Callable[[Path], Iterable[str]],
    export: Export,
    written: Written,
) -> dict[str, ExportedFrame]:
    """The frames that are not in a file which stays as it is."""
    with checking(path):
        sent = set(map(key_in, names_in(path)))
    again = [item for name, item in items.items() if key_in(name) in sent]
    if any(item.stale for item in again) or any(row.path == path for row in export.dropped):
        written.problems.append(
            f"{path} holds someone else's labels too, so it was not updated. Export to a new folder."
        )
    elif again:
        written.files.append(path)
        written.notes.append(
            f"{path} already holds {len(again):,} of the frames, and was left as it is. "
            "To send them afresh, export to a new folder."
        )
    return {name: item for name, item in items.items() if key_in(name) not in sent}


def save_beside(first: Path, text: str) -> Path:
    """Save `text` at `first`, or under the next number if another text, perhaps the user's, is there."""
    content = f"{text}\n".encode()
    path = next(path for path in numbered(first) if not path.exists() or path.read_bytes() == content)
    if not path.exists():
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return path


def classes_of(export: Export) -> list[str]:
    used = {
        item.poses.category_names[number] if number >= 0 else DEFAULT_CLASS
        for item in export.items
        for number in item.poses.category.tolist()
    }
    return sorted(used) or [DEFAULT_CLASS]


def viewable(item: ExportedFrame) -> bytes:
    """The frame as a PNG for a browser, which would show 16-bit depths as black."""
    return item.image.read_bytes() if item.camera is None else rgb_png(item)


def colours(number: int) -> list[str]:
    """Bright colours, each far in hue from the one before."""
    shades = (colorsys.hsv_to_rgb(k * 0.381966 % 1, 0.85, 0.95) for k in range(number))
    return ["#" + bytes(round(255 * value) for value in shade).hex() for shade in shades]
