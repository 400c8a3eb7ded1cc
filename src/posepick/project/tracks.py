"""The cache of tracked predictions: for each source, the latest result."""

import json
import shutil
import uuid
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from posepick.project.predictions import Predictions
from posepick.project.records import Source
from posepick.project.storage import Storage

_SUMMARY = "summary.json"


class TrackCache(Storage):
    def get(
        self, source: Source, terms: object, make: Callable[[Predictions], dict[str, Any]]
    ) -> tuple[dict[str, Any], Predictions]:
        """The tracks that depend on `terms`, and their summary. If need be, `make` gives both."""
        from filelock import FileLock

        skeleton, place = self._keypoints.need(), f"cache/tracks/{source.id}"
        name = sha256(json.dumps([terms, skeleton.to_dict()]).encode()).hexdigest()[:16]
        if not (folder := self._paths.file(f"{place}/{name}")).is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.parent.with_suffix(".lock")):
                if not folder.is_dir():
                    for outdated in folder.parent.iterdir():
                        shutil.rmtree(outdated, ignore_errors=True)
                    (scratch := folder.with_name(f".{uuid.uuid4().hex}")).mkdir()
                    summary = make(Predictions(scratch, skeleton, skeleton))
                    (scratch / _SUMMARY).write_text(json.dumps(summary), "utf-8")
                    scratch.rename(folder)
        return json.loads((folder / _SUMMARY).read_bytes()), Predictions(folder, skeleton, skeleton)
