"""Opening a project, and its skeleton."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from posepick.core.errors import PosepickError
from posepick.core.skeleton import Skeleton
from posepick.project import database
from posepick.project.copies import Copies
from posepick.project.frames import Frames
from posepick.project.runs import Runs, stored_skeleton
from posepick.project.sources import Sources

DEFAULT_PROJECT = Path("pose-project")


class Project:
    """A project folder. Use one object a thread; any number may have the folder open."""

    def __init__(self, folder: str | os.PathLike[str] = DEFAULT_PROJECT, *, create: bool = False) -> None:
        self.folder = self.home = Path(folder).resolve()
        """New files go under `folder`. It differs from `home` only in a rehearsal."""
        path = self.folder / database.FILE_NAME
        if not path.is_file():
            if not create:
                raise PosepickError(
                    f"There is no project in {folder}. Start one with `posepick pick VIDEO`, "
                    "or name yours with -p."
                )
            if self.folder.is_file():
                raise PosepickError(f"{folder} is a file. Give -p a folder for posepick's own project.")
            database.create(path)
        self.db = database.Database(path)
        self.sources = Sources(self)
        self.frames = Frames(self)
        self.runs = Runs(self)
        self.copies = Copies(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.sources.close()
        self.db.close()

    @classmethod
    @contextmanager
    def rehearsal(cls, folder: str | os.PathLike[str]) -> Iterator["Project"]:
        """The project as it stands, or an empty one, with every change thrown away at the end."""
        home = Path(folder).resolve()
        with tempfile.TemporaryDirectory() as scratch:
            if (home / database.FILE_NAME).is_file():
                with cls(home) as real:
                    real.db.copy_to(Path(scratch, database.FILE_NAME))
            with cls(scratch, create=True) as project:
                project.home = home
                yield project

    def file(self, relative: str) -> Path:
        """Where one of the project's files is, or is to be written."""
        kept = self.home / relative
        return kept if self.folder == self.home or kept.exists() else self.folder / relative

    @property
    def skeleton(self) -> Skeleton | None:
        stored = self.db.value("SELECT value FROM settings WHERE key = 'skeleton'")
        return None if stored is None else stored_skeleton(stored)

    def need_skeleton(self) -> Skeleton:
        if (skeleton := self.skeleton) is None:
            raise PosepickError(
                f"{self.home} has no skeleton yet. Choose one with `posepick skeleton NAME` or on the "
                "labelling page, or import labels or predictions."
            )
        return skeleton

    def set_skeleton(self, skeleton: Skeleton) -> None:
        """Replace the skeleton. Once poses are stored against it, keypoints can only be added at the end."""
        with self.db.transaction():
            old = self.skeleton
            if old and skeleton.names[: len(old)] != old.names:
                if any(
                    self.db.value(f"SELECT 1 FROM {t} LIMIT 1") for t in ("labels", "handoffs", "guesses")
                ):
                    raise PosepickError(
                        f"{self.home} has labels or exports with the keypoints {', '.join(old.names)}. "
                        "Keep these in order; add or rename keypoints, or start another project with -p."
                    )
                self.db.set("former_names", {})
            self.db.set("skeleton", skeleton.to_dict())

    def rename_keypoint(self, old: str, new: str) -> None:
        """Labels keep their points, and files that still use the old name are understood."""
        with self.db.transaction():
            skeleton = self.need_skeleton()
            index = int(skeleton.locate(Skeleton((old,)))[0])
            old = skeleton.names[index if index >= 0 else skeleton.index(old)]
            names = (*skeleton.names[:index], new, *skeleton.names[index + 1 :])
            self.db.set("skeleton", replace(skeleton, names=names).to_dict())
            self.db.set("former_names", self.db.setting("former_names", {}) | {old: index})
            self.runs.rename_keypoint(skeleton, index, new)

    def in_our_words(self, theirs: Skeleton) -> Skeleton:
        """A file's skeleton, with each keypoint that the project knows under its present name."""
        if (ours := self.skeleton) is None:
            return theirs
        former = self.db.setting("former_names", {})
        found = ours.locate(theirs).tolist()
        for i, name in enumerate(theirs.names):
            if found[i] < 0 and name in former and former[name] not in found:
                found[i] = former[name]
        names = [ours.names[at] if at >= 0 else name for name, at in zip(theirs.names, found, strict=True)]
        return replace(theirs, names=tuple(names))
