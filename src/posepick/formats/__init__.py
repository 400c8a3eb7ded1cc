"""Other tools' files of poses: reading them, finding them, and writing them."""

from posepick.formats.dispatch import read, summary, write
from posepick.formats.model import Export, ExportedFrame
from posepick.formats.paths import locate
from posepick.formats.registry import READERS, WRITERS

__all__ = ["READERS", "WRITERS", "Export", "ExportedFrame", "locate", "read", "summary", "write"]
