"""Other tools' files of poses: reading them, finding them, and writing them."""

from posepick.formats.dispatch import READERS, WRITERS, read, summary, write
from posepick.formats.model import Bundle, Clip, Item, PoseFile, Sequenced, Written
from posepick.formats.paths import locate

__all__ = [
    "READERS",
    "WRITERS",
    "Bundle",
    "Clip",
    "Item",
    "PoseFile",
    "Sequenced",
    "Written",
    "locate",
    "read",
    "summary",
    "write",
]
