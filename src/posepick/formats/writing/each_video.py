"""Predictions in formats that give each video a file of its own."""

from collections.abc import Callable
from pathlib import Path

from posepick.core.errors import UsageError
from posepick.formats.declarations import Writer
from posepick.formats.model import Export, ExportedPredictions, Written
from posepick.formats.writing.outgoing import Losses
from posepick.formats.writing.whole_files import NotOursError

Save = Callable[[ExportedPredictions, list[Path], Losses], None]
"""Writes a video's predictions to its file, and to any twin of that."""


def write_each(writer: Writer, tool: str, export: Export, dest: Path, save: Save) -> Written:
    """In a folder, someone's file costs only the video whose name it has."""
    if export.what != "predictions":
        raise UsageError(f"{tool} holds only predictions, not the {export.what}. Export --what predictions.")
    names = [(predicted.source_name, predicted.model) for predicted in export.sequences]
    writer.prediction_files(dest, names)  # It refuses one file for several videos.
    written, losses = Written(), Losses(tool)
    for predicted, name in zip(export.sequences, names, strict=True):
        paths = writer.prediction_files(dest, [name])
        try:
            save(predicted, paths, losses)
        except NotOursError as error:
            if writer.is_one_file(dest):
                raise
            written.problems.append(str(error))
        else:
            written.files += paths
    written.notes += losses.notes()
    return written
