"""The formats by name, ours and other packages', and the choice of a reader for a file."""

import codecs
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from fnmatch import fnmatchcase
from functools import cache
from itertools import filterfalse
from pathlib import Path
from typing import Any

from posepick.core.errors import PosepickError, UsageError
from posepick.core.registry import Registry
from posepick.core.skeleton import Skeleton
from posepick.formats.declarations import Format, Reader, Writer
from posepick.formats.model import PoseFile, ReadOptions
from posepick.formats.probe import JSON_START, Probe, checking

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".xml", ".yaml", ".yml")

READERS: Registry[Any] = Registry(
    "format",
    "posepick.readers",
    {
        "deeplabcut": "posepick.formats.tools.deeplabcut.reader:READER",
        "lightning-pose": "posepick.formats.tools.deeplabcut.reader:LIGHTNING_POSE_READER",
        "sleap": "posepick.formats.tools.sleap.reader:READER",
        "coco": "posepick.formats.tools.coco.reader:READER",
        "coco-results": "posepick.formats.tools.coco.results:READER",
        "posetrack": "posepick.formats.tools.posetrack",
        "mpii": "posepick.formats.tools.mpii",
        "openpifpaf": "posepick.formats.tools.openpifpaf",
        "openpose": "posepick.formats.tools.openpose:READER",
        "alphapose": "posepick.formats.tools.alphapose",
        "mmpose": "posepick.formats.tools.mmpose:READER",
        "yolo": "posepick.formats.tools.yolo.reader:READER",
        "sleap-analysis": "posepick.formats.tools.sleap.analysis",
        "nwb": "posepick.formats.tools.nwb.reader",
        "csv": "posepick.formats.tools.plain_csv.reader:READER",
        "simba": "posepick.formats.tools.simba:READER",
        "cvat": "posepick.formats.tools.cvat.reader:READER",
        "label-studio": "posepick.formats.tools.label_studio.reader:READER",
    },
)
"""Each is a `Reader` or, if it declares nothing, any module or object with `recognises` and `read`."""
WRITERS: Registry[Any] = Registry(
    "export format",
    "posepick.writers",
    {
        "deeplabcut": "posepick.formats.tools.deeplabcut.writer:WRITER",
        "lightning-pose": "posepick.formats.tools.deeplabcut.lightning_writer:WRITER",
        "sleap": "posepick.formats.tools.sleap.writer:WRITER",
        "coco": "posepick.formats.tools.coco.writer:WRITER",
        "cvat": "posepick.formats.tools.cvat.writer:WRITER",
        "label-studio": "posepick.formats.tools.label_studio.writer:WRITER",
        "yolo": "posepick.formats.tools.yolo.writer:WRITER",
        "csv": "posepick.formats.tools.plain_csv.writer:WRITER",
        "sleap-analysis": "posepick.formats.tools.sleap.analysis_writer:WRITER",
        "nwb": "posepick.formats.tools.nwb.writer:WRITER",
    },
)
"""Each is a `Writer` or, if it declares nothing, the function `write`."""
_BY_ENDING = {
    ".csv": "csv",
    ".json": "coco",
    ".slp": "sleap",
    ".nwb": "nwb",
    ".analysis.h5": "sleap-analysis",
    ".h5": "deeplabcut",
}
"""The format of predictions that a file's name stands for. The first that fits counts."""


@cache
def readers() -> dict[str, Any]:
    """Another package's that cannot be imported is left out, so that it costs only its own format."""
    found = {}
    for name in READERS.names():
        try:
            found[name] = READERS.get(name)
        except PosepickError:
            if READERS.is_ours(name):
                raise
    return found


def declared(format: str) -> Format:
    """What the format of this name says of itself."""
    reader = readers().get(format)
    return reader if isinstance(reader, Reader) else Format()


def writer_of(format: str) -> Writer:
    writer = WRITERS.get(format)
    return writer if isinstance(writer, Writer) else Writer(writer)


def predictions_writer(dest: Path, format: str | None, like: str | None = None) -> Writer:
    """That of `format`. Without one, that of `like` if it can write `dest`, or else that of its name."""
    if format:
        if not (writer := writer_of(format)).takes_predictions:
            raise UsageError(f"The format {format} holds no predictions. Choose another, such as csv.")
        return writer
    is_folder = dest.is_dir() or not dest.suffix
    ending = next(filter(dest.name.lower().endswith, _BY_ENDING), dest.suffix.lower())
    if like and like in WRITERS.names():
        same = writer_of(like)
        if same.takes_predictions and (is_folder or ending in (*same.suffixes, *same.one_video)):
            return same
    if is_folder or ending not in _BY_ENDING:
        raise UsageError(
            f"The name {dest.name or dest} tells no format. "
            f"Give a file that ends in one of {', '.join(_BY_ENDING)}, or add --format."
        )
    return writer_of(_BY_ENDING[ending])


def holds_prelabels(path: Path) -> bool:
    """Whether a file is named as some tool's table of pre-labels."""
    starts = (declared(format).files.prelabels for format in readers())
    return any(start and path.name.startswith(start) for start in starts)


def is_trained_on(name: str) -> bool:
    """Whether a file is named as one that some tool trains on."""
    patterns = (declared(format).files.trained_on for format in readers())
    return any(pattern and fnmatchcase(name.lower(), pattern) for pattern in patterns)


def document_exists(path: Path) -> bool:
    """Whether a file is there, or a twin of it in any format."""
    every = (declared(format).files for format in readers())
    twins = (suffix for files in every if files.document(path) == path for suffix in files.twins)
    return path.exists() or any(path.with_suffix(suffix).exists() for suffix in twins)


def formats_of(probe: Probe) -> list[str]:
    """The formats that claim a file. Another package's reader that fails claims none."""
    found = []
    for name, reader in readers().items():
        with nullcontext() if READERS.is_ours(name) else suppress(Exception):
            if reader.recognises(probe):
                found.append(name)
    return found


def _failures(probe: Probe) -> Iterator[str]:
    """Of the readers of other packages, for a file that none has claimed."""
    for name in filterfalse(READERS.is_ours, READERS.names()):
        try:
            READERS.get(name).recognises(probe)
        except Exception as error:
            yield f"\nThe reader {name}, of another package, failed: {error}"


def read_file(path: Path, options: ReadOptions | None = None) -> PoseFile:
    with checking(path):
        if not path.is_file():
            cause = "is not a file" if path.exists() else "does not exist"
            raise PosepickError(f"{path} {cause}. Give the path of a file of poses.")
        probe = Probe(path, options)
        found = formats_of(probe)
        if len(found) > 1:
            raise PosepickError(f"{path} fits {' and '.join(found)} alike. Export it in one format only.")
        if found:
            return readers()[found[0]].read(probe)
        if (suffix := path.suffix.lower()) in _TEXT_SUFFIXES:  # Text in another encoding is told as such.
            codecs.utf_8_decode(probe.head)
    cause = "is not in a format that posepick reads"
    if not probe.head:
        cause = "is empty"
    elif suffix == ".csv":
        cause += ": no header was found with x and y columns, such as `frame,nose_x,nose_y`"
    elif suffix in (".json", ".jsonl") and not JSON_START.match(probe.text):
        cause += f": JSON of poses does not start with {probe.text[:12]!r}"
    raise PosepickError(
        f"{path} {cause}. The formats are: {', '.join(readers())}." + "".join(_failures(probe))
    )


def skeleton_in(path: Path) -> Skeleton | None:
    return read_file(path).skeleton if path.is_file() else None
