"""Finding out before the work, which may take hours, that its result could not be written."""

from collections.abc import Sequence
from pathlib import Path

from posepick.core.errors import PosepickError
from posepick.formats.declarations import Writer
from posepick.formats.dispatch import writing
from posepick.formats.writing.locking import exporting_to


def require_room(
    writer: Writer, dest: Path, names: Sequence[tuple[str, str]], overwrite: bool, inputs: Sequence[Path] = ()
) -> None:
    """`names` are of each source and its model. The `inputs` are never replaced."""
    for path in filter(Path.exists, writer.prediction_files(dest, names)):
        if any(given.exists() and path.samefile(given) for given in inputs):
            raise PosepickError(f"{path} is what is being read, and is kept. Give --out another name.")
        if not overwrite:
            raise PosepickError(f"{path} exists, and is kept. Choose another name, or add --overwrite.")
    with writing(dest), exporting_to(writer.folder(dest)):
        pass
