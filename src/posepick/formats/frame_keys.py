"""Picture names that find their way home from tools which keep nothing of a frame but its name.

Such a tool may drop a name's folders and add to either end of it, so the name holds a key.
"""

import re
from hashlib import sha256
from pathlib import Path

from posepick import media
from posepick.formats.model import Export, ExportedFrame

_KEY = re.compile(r"-pp([0-9a-f]{12})(-partial)?")
_ANY_KEY = re.compile(r"[-_]pp([0-9a-f]{12})")


def frame_key(source_name: str, frame: int, file_name: str | None, image: Path) -> str:
    """The key of a frame whose copy is `image`. Another project's `cam.mp4` gives other keys."""
    return sha256(ascii((source_name, file_name or frame, media.fingerprint(image))).encode()).hexdigest()[
        :12
    ]


def keyed_name(export: Export, item: ExportedFrame) -> str:
    """A name such as `cam-000012-pp0123456789ab.png`, in characters that no upload changes."""
    stem = Path(item.file_name).stem if item.file_name else f"{item.frame:06d}"
    told = "-".join(re.sub(r"[^A-Za-z0-9]+", "_", w)[:60] for w in (item.source_name, _ANY_KEY.sub("", stem)))
    # A picture that came from other projects keeps their keys, so that it finds its way back to them.
    earlier = _ANY_KEY.findall(stem)
    told += "".join(f"_pp{key}" for key in dict.fromkeys(earlier[:1] + earlier[-2:]))
    key = frame_key(item.source_name, item.frame, item.file_name, item.image)
    return f"{told}-pp{key}{'-partial' if export.what == 'labels' and not item.complete else ''}.png"


def key_in(name: str) -> str | None:
    """The key in a picture's name. The last counts, since a picture that went out may go out again."""
    found = _KEY.findall(name.rpartition("/")[2])
    return found[-1][0] if found else None


def keys_in(name: str) -> list[str]:
    """The keys that a picture had in each project that it went out from, the latest first."""
    return _ANY_KEY.findall(name.rpartition("/")[2])[::-1]


def is_partial(name: str) -> bool:
    """Whether a keyed picture went out with a label that did not cover all its subjects."""
    return bool(_KEY.findall(name)[-1][1])
