"""Which labelled frames a training export holds back for validation."""

from collections.abc import Mapping
from hashlib import sha256

from posepick.formats.model import Export, Key
from posepick.formats.writing.outgoing import by_source

SHARE = 0.2


def split(export: Export, earlier: Mapping[Key, str]) -> tuple[dict[Key, str], list[str]]:
    """Each frame's side, and notes. Neighbouring frames are near copies, so a video goes to one side whole.

    A frame keeps its `earlier` side, and audit frames are `test`.
    """
    sides = {item.key: "test" for item in export.items if item.audit} | dict(earlier)
    sources = {
        name: keys
        for name, items in by_source(export).items()
        if (keys := [item.key for item in items if sides.get(item.key) != "test"])
    }
    for keys in sources.values():
        _follow(keys, sides)
    fresh = {name: keys for name, keys in sources.items() if keys[0] not in sides}
    if len(sources) == 1:
        for keys in fresh.values():
            held = max(round(SHARE * len(keys)), len(keys) > 1)
            sides |= {key: "val" if i >= len(keys) - held else "train" for i, key in enumerate(keys)}
    else:
        total, held = sum(map(len, sources.values())), list(sides.values()).count("val")
        chosen = _nearest({name: len(keys) for name, keys in fresh.items()}, SHARE * total - held, not held)
        sides |= {key: "val" if name in chosen else "train" for name, keys in fresh.items() for key in keys}
    return sides, _notes({name: [sides[key] for key in keys] for name, keys in sources.items()})


def _follow(keys: list[Key], sides: dict[Key, str]) -> None:
    """A source that went out before keeps its side, or the point in time at which it was cut."""
    if known := [key for key in keys if key in sides]:
        side = sides[known[0]]
        for key in keys:
            side = sides.setdefault(key, side)


def _nearest(sizes: dict[str, int], wanted: float, at_least_one: bool) -> set[str]:
    """Sources whose frames add up to about `wanted`. Their names' hashes order them, so it seldom changes."""
    chosen = set()
    for name in sorted(sizes, key=lambda name: sha256(ascii(name).encode()).digest()):
        if sizes[name] <= 1.5 * wanted:
            chosen.add(name)
            wanted -= sizes[name]
    return {min(sizes, key=sizes.__getitem__)} if at_least_one and sizes and not chosen else chosen


def _notes(sides: dict[str, list[str]]) -> list[str]:
    train, val = (sum(each.count(side) for each in sides.values()) for side in ("train", "val"))
    if not val:
        return ["No frame is left for validation. Label more frames, or another video."]
    if cut := [name for name, each in sides.items() if len(set(each)) > 1]:
        return [
            f"Training has {train:,} frames and validation {val:,}. With one source there is no split by "
            f"video, so the last frames of {cut[0]} validate, and will flatter the model."
        ]
    held = [name for name, each in sides.items() if each[0] == "val"]
    shown = ", ".join(held[:5]) + (f" and {len(held) - 5} more" if len(held) > 5 else "")
    return [f"Training has {train:,} frames, and validation has the {val:,} of {shown}."]
