"""A teacher, what the labels say of it, and its student, as one model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from posepick.core import progress
from posepick.core.errors import PosepickError
from posepick.core.files import replacing
from posepick.core.heatmaps import Heatmaps
from posepick.core.poses import Poses
from posepick.core.skeleton import Skeleton
from posepick.models.base import (
    MANIFEST,
    Effort,
    Example,
    Model,
    ModelError,
    PathLike,
    Picture,
    Update,
    Updates,
    WithFeatures,
)
from posepick.models.pretrained import PRETRAINED
from posepick.models.pretrained.teacher import SEARCH_EVERY
from posepick.models.teaching.adaptation import Adaptation
from posepick.models.teaching.blend import Blend
from posepick.models.teaching.judgement import MOST_JUDGED, Judgement
from posepick.models.teaching.teacher import Teacher

TAUGHT = "builtin+teacher"
_VERSION = 1
STUDENT = "student"
_LABELS_SHARE = 0.3
"""Of the views that a student learns from, at least this share show labels."""
_CHUNK = 2 * SEARCH_EVERY


@dataclass(frozen=True)
class Distilling:
    """What was asked, for the student to learn the teacher's poses in unlabelled footage."""

    frames: int = 0
    """At most."""
    sources: list[str] = field(default_factory=list)
    """The fingerprints of that footage."""
    insisted: bool = False
    """Whether the student is to predict it alone, however well it has learnt."""


@dataclass(frozen=True)
class Teaching:
    """How a model was taught. It can be read from the model's folder without loading anything."""

    teacher: str
    pretrained: bool
    """Otherwise the teacher is an imported run of that name."""
    has_student: bool = False
    distilling: Distilling = field(default_factory=Distilling)
    gap: float | None = None
    """The distilled student's error against the teacher's poses, in frames that it did not learn from."""
    student_alone: bool = False
    """Whether it predicts the footage that it was distilled on by itself. Pre-labels still come from both."""

    def is_slow_on(self, source: str | None) -> bool:
        """Whether a pretrained network runs on the footage with this fingerprint."""
        return self.pretrained and not (self.student_alone and source in self.distilling.sources)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Teaching":
        return replace(cls(**fields), distilling=Distilling(**fields["distilling"]))

    @classmethod
    def of(cls, folder: Path) -> "Teaching | None":
        """None for any other kind of model, or one that cannot be read."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            return cls.from_dict(manifest["teaching"]) if manifest["name"] == TAUGHT else None
        except (OSError, ValueError, KeyError, TypeError):
            return None


def weighted(examples: Sequence[Example], pseudo: Sequence[Example]) -> list[Example]:
    labelled, taught = (sum(len(each.poses) for each in kind) for kind in (examples, pseudo))
    weight = max(_LABELS_SHARE / (1 - _LABELS_SHARE) * taught / max(labelled, 1), 1)
    return [replace(each, weight=weight) for each in examples]


def student_alone(folder: Path) -> Path:
    """The folder of a saved model's student, if that can predict by itself."""
    teaching = Teaching.of(folder)
    if teaching and teaching.pretrained and not teaching.student_alone:
        raise PosepickError(
            f"The model relies on the pretrained network {teaching.teacher}, which cannot be exported. "
            "Teach the built-in model to do without it first: posepick train --distil"
        )
    return folder / STUDENT


@dataclass(eq=False)
class TaughtModel:
    """See `Model`. With no `teacher` at hand, or where that has no answer, the student predicts alone."""

    skeleton: Skeleton
    teaching: Teaching
    adaptation: Adaptation
    blend: Blend
    teacher: Teacher | None
    load_student: Callable[[], Model] | None
    pseudo_labels: Sequence[Example] = ()
    """What the student learnt besides the labels. They are not saved."""

    @property
    def student(self) -> Model:
        if self.load_student is None:
            raise PosepickError(
                f"The model is only {self.teaching.teacher}, and has learnt nothing of its own yet. "
                "Label some frames, and run `posepick train`."
            )
        return self.load_student()

    def fit(
        self,
        examples: Sequence[Example],
        *,
        seed: int = 0,
        effort: Effort = "quick",
        start: Model | None = None,
    ) -> None:
        """Only the student learns. What the labels say of the teacher stays as it is."""
        self.student.fit(examples, seed=seed, effort=effort, start=start)

    def updated(
        self, learnt: Sequence[Example], new: Sequence[Example], update: Update, seed: int = 0
    ) -> "TaughtModel":
        """The student learns on, and a pretrained network is adapted again."""
        model = replace(self)
        if self.teacher and self.teaching.pretrained:
            latest = [*learnt, *new][-MOST_JUDGED:]
            taught = self.teacher.predict([each.picture for each in latest])
            model.adaptation = Judgement.of(latest, taught, self.teacher.joint_map(self.skeleton)).adaptation
        if self.load_student:
            pseudo = () if update == "instant" else self.pseudo_labels
            labels = weighted([*learnt, *new], pseudo)
            known, fresh = [*pseudo, *labels[: len(learnt)]], labels[len(learnt) :]
            student = cast(Updates, self.student).updated(known, fresh, update, seed)
            model.load_student = lambda: student
        return model

    def predict(self, pictures: Sequence[Picture], cache: bool = True) -> Poses:
        sources = {picture.place.source if picture.place else None for picture in pictures}
        if self.teaching.student_alone and not any(map(self.teaching.is_slow_on, sources)):
            return self.student.predict(pictures, cache)
        return self.prelabel(pictures, cache)

    def prelabel(self, pictures: Sequence[Picture], cache: bool = True) -> Poses:
        """The best that it can do, however slow that is."""
        parts = [Poses.empty(self.skeleton)]
        for first in range(0, len(pictures), _CHUNK):
            with progress.part("Predicting", first, len(pictures)):
                poses = self._chunk([each.decoded_once() for each in pictures[first : first + _CHUNK]], cache)
            parts.append(poses.with_frames(poses.frame + first))
        progress.report("Predicting", len(pictures), len(pictures))
        return Poses.concatenate(parts)

    def _chunk(self, pictures: list[Picture], cache: bool) -> Poses:
        taught = Poses.empty(self.skeleton)
        if self.teacher is not None:
            seen = np.flatnonzero([self.teacher.sees(each) and each.boxes is None for each in pictures])
            theirs = self.teacher.predict([pictures[i] for i in seen])
            taught = self.adaptation.apply(theirs.with_frames(seen[theirs.frame]), self.skeleton)
        if self.load_student is None and all(each.boxes is None for each in pictures):
            return taught
        return self.blend.predict(self.student, pictures, taught, self.adaptation, cache)

    def features(self, pictures: Sequence[Picture]) -> np.ndarray:
        return cast(WithFeatures, self.student).features(pictures)

    def heatmaps(self, pictures: Sequence[Picture]) -> Heatmaps:
        """The student's own."""
        return cast(WithFeatures, self.student).heatmaps(pictures)

    def save(self, folder: PathLike) -> None:
        if self.load_student:
            self.student.save(Path(folder, STUDENT))
        manifest = {
            "name": TAUGHT,
            "version": _VERSION,
            "skeleton": self.skeleton.to_dict(),
            "teaching": asdict(self.teaching),
            "blend": asdict(self.blend),
            "adaptation": {name: values.tolist() for name, values in asdict(self.adaptation).items()},
        }
        with replacing(Path(folder, MANIFEST)) as scratch:
            scratch.write_text(json.dumps(manifest), "utf-8")

    @classmethod
    def load(cls, folder: Path, load_student: Callable[[Path], Model]) -> "TaughtModel":
        """An imported run is in its project, so whoever knows that must set it as the `teacher`."""
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["version"] != _VERSION:
                raise ValueError(f"its version is {manifest['version']}, and this posepick reads {_VERSION}")
            teaching = Teaching.from_dict(manifest["teaching"])
            return cls(
                Skeleton.from_names(**manifest["skeleton"]),
                teaching,
                Adaptation(**{name: np.array(values) for name, values in manifest["adaptation"].items()}),
                Blend(**manifest["blend"]),
                PRETRAINED[teaching.teacher] if teaching.pretrained else None,
                cache(partial(load_student, folder / STUDENT)) if teaching.has_student else None,
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ModelError(f"The model in {folder} cannot be read: {error}\nTrain it again.") from error
