"""The predictions of `predict --out` so far. They are no part of the project, and yet outlast a kill."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from posepick.core.files import user_cache
from posepick.models import MANIFEST
from posepick.project import Project, Run, Source

KEPT_DAYS = 30


@contextmanager
def resuming(project: Project, run: Run, sources: list[Source], dest: Path) -> Iterator[None]:
    """Inside the block the run predicts into the user's cache. That is cleared if the block succeeds."""
    assert run.model
    root = user_cache() / "unfinished"
    for earlier in root.glob("*/*"):
        if time.time() - earlier.stat().st_mtime > KEPT_DAYS * 86_400:
            shutil.rmtree(earlier.parent, ignore_errors=True)
    # A model that was made just for this job has a new folder each time, and the same content.
    made_now = run.model.is_relative_to(project.folder)
    model = [path.read_bytes() for path in sorted(run.model.rglob(MANIFEST))] if made_now else run.model
    job = root / sha256(ascii((model, run.skeleton.names, dest.resolve())).encode()).hexdigest()[:32]
    for source in sources:
        project.runs.predict_into(run, source, job / source.fingerprint)
    yield
    shutil.rmtree(job, ignore_errors=True)
