"""Knowing files of poses again when they come a second time, without reading them."""

from hashlib import sha256
from pathlib import Path

from posepick import media
from posepick.core.files import reading
from posepick.formats.discovery.many_files import files_of_run
from posepick.formats.probe import checking
from posepick.formats.tools.deeplabcut.run_record import record_path
from posepick.formats.tools.yolo import dataset


def fingerprint(paths: list[Path]) -> str:
    """Of all that reading `paths` depends on."""
    content = _of_files([file for path in paths for file in _files_of(path)])
    if len(paths) == 1 and (record := record_path(paths[0])):  # It says where the run's crop lay.
        return combined(content, media.fingerprint(record))
    return content


def combined(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()


def _files_of(path: Path) -> list[Path]:
    """The files whose content is what reading `path` gives."""
    config = dataset.dataset_in(path) if path.is_dir() else path if dataset.is_dataset(path) else None
    if config is None:
        return files_of_run(path) if path.is_dir() else [path]
    with checking(config):
        return [config, *(dataset.open_dataset(config).label_files()[0] or files_of_run(config.parent))]


def _of_files(files: list[Path]) -> str:
    """Of one file's content. Many files count by name, size and time, which is far quicker."""
    if len(files) == 1:
        return sha256(media.fingerprint(files[0]).encode()).hexdigest()
    digest = sha256()
    for file in sorted(files):
        with reading(file):
            stat = file.stat()
        digest.update(ascii((file.name, stat.st_size, stat.st_mtime_ns)).encode())
    return digest.hexdigest()
