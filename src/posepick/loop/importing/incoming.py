"""Reading a file with what the user says of it, and knowing it again when it comes a second time."""

from dataclasses import replace
from pathlib import Path

from posepick import formats
from posepick.core.errors import PosepickError, UsageError
from posepick.core.presets import Keypoints, given_skeleton
from posepick.core.skeleton import Skeleton
from posepick.formats.discovery.fingerprints import combined, fingerprint
from posepick.formats.model import Clip, PoseFile, ReadOptions
from posepick.formats.reading.detections import numbered_skeleton
from posepick.loop.outcome import Outcome
from posepick.project import Project

MOST_STRIDE = 100_000


def read_options(
    keypoints: Keypoints | None, stride: int | None = None, *, predictions: bool = False
) -> ReadOptions:
    if stride is not None and not 1 <= stride <= MOST_STRIDE:
        raise UsageError(f"--stride must be 1 to {MOST_STRIDE:,}.")
    return ReadOptions(None if keypoints is None else given_skeleton(keypoints), stride, predictions)


def need_pictures(file: PoseFile) -> None:
    if any(clip.units == "space" for clip in file.clips):
        raise PosepickError(
            f"{file.path} holds 3D poses, which have no place in a picture. Give the 2D model's output."
        )


class Incoming:
    """Files on their way into a project. Predictions keep the options that they were last taken in with."""

    def __init__(self, project: Project, paths: list[Path], options: ReadOptions) -> None:
        self.project, self.paths, self._asked = project, paths, options.keypoints
        self._content = fingerprint(paths)
        names, stride = project.settings.read_options.get(self._content, (None, None))
        keypoints = options.keypoints or (names and Skeleton.from_names(names))
        self.options = replace(options, keypoints=keypoints, stride=options.stride or stride)
        self._said = [list(keypoints.names) if keypoints else None, self.options.stride]
        self.key = combined(self._content, self._said) if any(self._said) else self._content
        """The same for the same files read in the same way."""

    def key_of(self, file: PoseFile, clip: Clip) -> str:
        """A file's second model is a run apart from its first."""
        first = next(other.model for other in file.clips if other.kind == clip.kind)
        return self.key if clip.model == first else combined(self.key, clip.model)

    def read(self, outcome: Outcome) -> PoseFile:
        file = formats.read(self.paths, options=self.options)
        for note in file.notes:
            if note not in file.problems:
                outcome.note(note)
        outcome.problems += file.problems
        if self._asked and file.skeleton.names != self._asked.names:
            outcome.note(f"{file.path} names its own keypoints, so --keypoints was not used for it.")
        elif self._asked:
            self._name_numbered(self._asked, outcome)
        need_pictures(file)
        if not file.named and (ours := self.project.skeleton) and not file.has_instances():
            return file.renamed(ours)
        return file

    def _name_numbered(self, named: Skeleton, outcome: Outcome) -> None:
        """A project whose keypoints were only numbered, for want of names, takes the user's."""
        project, numbers = self.project, numbered_skeleton(len(named)).names
        if (ours := project.skeleton) and ours.names == numbers and not set(numbers) & set(named.names):
            with project.transaction():
                for old, new in zip(numbers, named.names, strict=True):
                    project.rename_keypoints({old: new})
                project.set_skeleton(
                    replace(named, edges=ours.edges or named.edges, pairs=ours.pairs or named.pairs)
                )
            outcome.note(f"The project's numbered keypoints are now named {', '.join(named.names)}.")

    def remember(self) -> None:
        if any(self._said):
            with self.project.transaction():
                self.project.settings.read_options |= {self._content: self._said}
