"""What exports to annotation servers share. A server takes a queue once, so each round gets its own file."""

import colorsys
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path

from posepick.core.errors import UsageError
from posepick.formats.frame_keys import key_in, keyed_name
from posepick.formats.model import DEFAULT_CLASS, Export, ExportedFrame, Written
from posepick.formats.paths import numbered
from posepick.formats.probe import checking
from posepick.formats.writing.outgoing import Losses, rgb_png, update_text


class Batch:
    """The frames that are in none of `first`, `first-2` and so on, or else a file of labels made anew.

    They are `items`, by their pictures' names, and go to `path`. `names_in` lists the pictures in a file.
    """

    def __init__(
        self, export: Export, first: Path, tool: str, names_in: Callable[[Path], Iterable[str]]
    ) -> None:
        if export.what == "predictions":
            raise UsageError(
                f"{tool} takes frames with their pictures: export --what queue or labels. "
                "For all the predictions, export coco."
            )
        self.items = {keyed_name(export, item): item for item in export.items}
        self.written, self.losses = Written(), Losses(tool)
        there = list(takewhile(Path.exists, numbered(first)))
        ours = [path for path in there if export.what == "labels" and path in export.accounted]
        edited, with_dropped = {row.path for row in export.edited}, {row.path for row in export.dropped}
        remade = ours[:1] + [path for path in ours[1:] if path not in edited]
        for path in (path for path in there if path not in remade):
            with checking(path):
                sent = set(map(key_in, names_in(path)))
            self._leave(path, sent, path in with_dropped)
        self.path = remade[0] if remade else next(path for path in numbered(first) if not path.exists())
        items = self.items.values()
        self.written.held = {item.key: self.path for item in items}
        current = all(item.row and item.row.path == self.path and not item.stale for item in items)
        if remade and current and with_dropped.isdisjoint(remade):
            self.written.files.append(self.path)
            self.items = {}
        else:
            self.written.remade = True
            for path in reversed(remade[1:] if items else remade):
                path.unlink()

    def _leave(self, path: Path, sent: set[str | None], has_dropped: bool) -> None:
        """Pass over the frames of a file that stays as it is, given their keys."""
        again = [self.items.pop(name) for name in list(self.items) if key_in(name) in sent]
        if has_dropped or any(item.stale for item in again):
            self.written.problems.append(
                f"{path} holds someone else's labels too, so it was not updated. Export to a new folder."
            )
        elif again:
            self.written.files.append(path)
            self.written.notes.append(
                f"{path} already holds {len(again):,} of the frames, and was left as it is. "
                "To send them afresh, export to a new folder."
            )


def save_beside(first: Path, text: str) -> Path:
    """Save `text` at `first`, or under the next number if another text, perhaps the user's, is there."""
    content = f"{text}\n".encode()
    path = next(path for path in numbered(first) if not path.exists() or path.read_bytes() == content)
    if not path.exists():
        update_text(path, f"{text}\n")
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
