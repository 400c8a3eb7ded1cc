"""Pretrained weights: from their makers' hubs, or from the folder that POSEPICK_MODELS names."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from posepick.core import progress
from posepick.core.errors import PosepickError
from posepick.core.files import reading, user_cache

REMEDY = "Fill a folder with `scripts/fetch-models DIR` on any machine, and set POSEPICK_MODELS to it."
DOWNLOADING = "Downloading"
_SILENT_SECONDS = 15


def chosen_folder() -> Path | None:
    folder = os.environ.get("POSEPICK_MODELS")
    return Path(folder).expanduser() if folder else None


def on_hugging_face(repository: str, commit: str, file: str) -> str:
    hub = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    return f"{hub.rstrip('/')}/{repository}/resolve/{commit}/{file}"


def in_google_store(file: str, generation: int) -> str:
    return f"https://storage.googleapis.com/mediapipe-assets/{file}?generation={generation}"


@dataclass(frozen=True)
class Weights:
    """One file. Its address and its digest both pin the version."""

    name: str
    url: str
    sha256: str

    def path(self) -> Path:
        """Checked against the digest. It is downloaded once, unless the user has chosen a folder."""
        if not (folder := chosen_folder()):
            return self.download(user_cache() / "models")
        if not (folder / self.name).is_file():
            raise PosepickError(f"POSEPICK_MODELS is {folder}, which has no {self.name}. {REMEDY}")
        if not self.is_in(folder):
            raise PosepickError(f"{folder / self.name} is damaged, or is another version. {REMEDY}")
        return folder / self.name

    def is_in(self, folder: Path) -> bool:
        if not (path := folder / self.name).is_file():
            return False
        with reading(path), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def download(self, folder: Path) -> Path:
        if self.is_in(folder):
            return folder / self.name
        import pooch

        pooch.get_logger().disabled = True
        downloader = pooch.HTTPDownloader(_Bar(f"{DOWNLOADING} {self.name}"), 2**20, timeout=_SILENT_SECONDS)
        path = folder / self.name
        try:
            pooch.retrieve(self.url, self.sha256, path.name, path.parent, downloader=downloader)
        except (OSError, ValueError) as error:
            refusal = getattr(error, "response", None)
            why = type(error).__name__ if refusal is None else f"status {refusal.status_code}"
            why = "it arrived damaged" if type(error) is ValueError else why
            raise PosepickError(
                f"{self.name} cannot be downloaded from {self.url} ({why}). Check the connection. "
                f"Or: {REMEDY}"
            ) from error
        path.chmod(0o644)  # It came as a temporary file, which no other user of a shared folder could read.
        return path


@dataclass
class _Bar:
    """Pooch's idea of a progress bar."""

    task: str
    total: int = 0
    done: int = 0

    def update(self, count: int) -> None:
        self.done += count
        progress.report(self.task, min(self.done, self.total) >> 10, self.total >> 10)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
