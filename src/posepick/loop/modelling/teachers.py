"""Which teacher a project has, what a training asks of it, and its use before there are any labels."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from posepick import models
from posepick.core.errors import PosepickError, UsageError
from posepick.core.progress import part, report
from posepick.core.skeleton import Skeleton
from posepick.loop.modelling.estimator import save_model, teaching_of
from posepick.loop.modelling.exposure import taught_to
from posepick.loop.modelling.model_choice import TrainingConfig, stored_config
from posepick.loop.modelling.pictures import footage_length, kept_pictures, source_pictures, unheld_frames
from posepick.loop.modelling.provenance import PictureRecord, Provenance, record_of_pixels
from posepick.loop.modelling.run_teacher import RunTeacher
from posepick.media import BadFramesError
from posepick.models import Example, Picture, pretrained
from posepick.models.teaching.lesson import Lesson
from posepick.models.teaching.taught import TAUGHT
from posepick.models.teaching.teacher import Teacher
from posepick.project import Frame, Project, Run, Source

AUTO, NONE = "auto", "none"
LONG_FOOTAGE = 10_000
"""Frames. A pretrained network would take hours over more, so the built-in model learns to do without it."""
DISTILLED = 200
"""Unlabelled frames on which the built-in model learns the teacher's poses."""
DISTILLED_A_LABEL = 8
"""In a hurried training, so that each asks the teacher about only a few more."""
FEWEST_JUDGED, MOST_JUDGED = 8, 80
"""The latest labels that a teacher is adapted to and judged by."""
_CLEARLY_SEEN = 0.5


def teacher_of(project: Project, config: TrainingConfig) -> Teacher | None:
    """The one chosen. By default the imported run in use, or else the network that fits the skeleton."""
    skeleton = project.skeleton
    depth = any(source.camera for source in project.sources.all())
    if skeleton is None or depth or config.teacher == NONE or config.model != models.DEFAULT_MODEL:
        return None
    if config.teacher:
        return _named(project, config.teacher)
    if config.start:
        return None
    imported = [
        run for run in project.runs.all() if not run.model and (run.skeleton.locate(skeleton) >= 0).any()
    ]
    if imported:
        return RunTeacher.of(
            project, active if (active := project.runs.active()) in imported else imported[-1]
        )
    return pretrained.fitting(skeleton)


def _named(project: Project, name: str) -> Teacher:
    imported = {run.name: run for run in project.runs.all() if not run.model}
    if name in imported:
        return RunTeacher.of(project, imported[name])
    if name not in pretrained.PRETRAINED:
        names = ", ".join([AUTO, NONE, *pretrained.PRETRAINED, *imported])
        raise UsageError(f"There is no teacher {name!r}. Choose from: {names}.")
    return pretrained.PRETRAINED[name]


def with_teacher(
    project: Project, config: TrainingConfig, name: str | None, distil: bool | None
) -> TrainingConfig:
    """`config` with the user's choices, if there are any and they can work."""
    if distil is not None:
        config = replace(config, distil=distil)
    if name is None:
        return config
    if name in (AUTO, NONE):
        return replace(config, teacher=None if name == AUTO else NONE)
    teacher = _named(project, name)
    if config.model != models.DEFAULT_MODEL or config.start:
        raise UsageError("Only the built-in model can have a teacher, and only if it has no --start.")
    if (skeleton := project.skeleton) and not teacher.joint_map(skeleton).any():
        raise UsageError(
            f"{name} knows none of the project's keypoints by name. "
            f"It has: {', '.join(teacher.skeleton.names)}. "
            "Rename yours with `posepick skeleton --rename OLD NEW`."
        )
    return replace(config, teacher=name)


def distils(project: Project, config: TrainingConfig, teacher: Teacher) -> bool:
    """An imported run knows nothing of new footage, so its student must always be able to work alone."""
    if config.distil is not None:
        return config.distil
    return not teacher.is_slow or footage_length(project, project.sources.footage()) > LONG_FOOTAGE


def is_to_be_distilled(project: Project, run: Run) -> bool:
    """Whether a pretrained network's student has not learnt all that it needs to predict the footage alone.

    Also if it predicts alone, and should not.
    """
    config, teaching = stored_config(project), teaching_of(run)
    teacher = teacher_of(project, config)
    if not (teaching and teacher and teaching.pretrained and teacher.name == teaching.teacher):
        return False
    return teaching.distilled != (DISTILLED if distils(project, config, teacher) else 0)


@dataclass(frozen=True)
class Planned:
    lesson: Lesson
    pictures: tuple[PictureRecord, ...]
    """Of the lesson's unlabelled frames."""


def plan_lesson(
    project: Project,
    config: TrainingConfig,
    skeleton: Skeleton,
    frames: list[Frame],
    examples: list[Example],
    hurried: bool,
) -> Planned | None:
    if (teacher := teacher_of(project, config)) is None:
        return None
    sources, known = project.sources.footage(), set[int]()
    if isinstance(teacher, RunTeacher):
        sources = [source for source in sources if source.fingerprint in teacher.stored]
        known = taught_to(project, project.runs.named(teacher.name))
    latest = sorted(zip(frames, examples, strict=True), key=lambda pair: -(pair[0].label or 0))
    seen = [(frame, example) for frame, example in latest if teacher.sees(example.picture)]
    judged = [example for frame, example in seen if frame.id not in known][:MOST_JUDGED]
    # Labels that it may have learnt from flatter a teacher, but still show up a bad one.
    judged += [example for frame, example in seen if frame.id in known][: max(FEWEST_JUDGED - len(judged), 0)]
    most = DISTILLED if distils(project, config, teacher) else 0
    if hurried and teacher.is_slow:
        most = min(most, DISTILLED_A_LABEL * len(examples))
    pictures, records = _unlabelled(project, teacher, sources, most) if most else ([], [])
    if not judged and not pictures and not teacher.is_slow:
        return None
    return Planned(Lesson(teacher, skeleton, judged, pictures, most), tuple(records))


def _unlabelled(
    project: Project, teacher: Teacher, sources: list[Source], count: int
) -> tuple[list[Picture], list[PictureRecord]]:
    """Frames that the teacher has an answer for, and that can be read."""
    pictures, records = [], []
    for source, frames in unheld_frames(project, sources, count):
        every = dict(zip(frames, source_pictures(project, source, frames), strict=True))
        seen = [frame for frame in frames if teacher.sees(every[frame])]
        for frame, pixels in project.sources.media(source).read_sound(seen):
            pictures.append(every[frame])
            records.append(record_of_pixels(source, frame, pixels))
            report("Reading unlabelled frames", len(pictures), count)
    return pictures, records


def can_teach_alone(project: Project, config: TrainingConfig) -> bool:
    """Whether a training with no labels has anything to learn."""
    teacher = teacher_of(project, config)
    return teacher is not None and distils(project, config, teacher)


def is_in_use(project: Project, teacher: str) -> bool:
    """Whether the project's model has this pretrained network, which can do without labels."""
    teaching = (run := project.runs.model()) and teaching_of(run)
    return bool(teaching and teaching.pretrained and teaching.teacher == teacher)


def may_start(project: Project) -> bool:
    """Whether `start_teacher` has a network to try."""
    return isinstance(teacher_of(project, stored_config(project)), pretrained.PretrainedTeacher)


def start_teacher(project: Project, probes: int = 8) -> str | None:
    """With no trained model, let a pretrained network be the model, if it finds anyone. Gives the news.

    It looks in so many frames at most.
    """
    teacher, skeleton = teacher_of(project, stored_config(project)), project.skeleton
    forget_untrained(project)
    if project.runs.model() or skeleton is None or not isinstance(teacher, pretrained.PretrainedTeacher):
        return None
    subjects = teacher.network.subjects
    if models.kind().lacks_extra():
        return f"For pre-labels of {subjects} before any training, run: pip install 'posepick[train]'"
    if not (pictures := _probes(project, probes)):
        return None
    try:
        found = _finds_anyone(teacher, pictures, f"Seeking {subjects}")
    except models.ModelError as error:
        raise PosepickError(
            f"There are no pre-labels from {teacher.name}, so label from scratch for now. {error}"
        ) from error
    if not found and not stored_config(project).teacher:
        return f"{teacher.name} is not used, since it found no {subjects} in {len(pictures)} frames."
    model = Lesson(teacher, skeleton).without_student()
    save = partial(save_model, model, models.kind(TAUGHT), Provenance())
    project.runs.add_model(skeleton, 0, 0, save, project.keypoints.ids())
    return (
        f"Poses come from {teacher.name}, a pretrained network for {subjects}, and adapt to your labels. "
        "To do without it: posepick model --teacher none"
    )


def forget_untrained(project: Project) -> None:
    """Drop a model that is only a pretrained network, if the keypoints or the choice have changed since."""
    run = project.runs.model()
    if run and (teaching := teaching_of(run)) and not teaching.has_student:
        teacher = teacher_of(project, stored_config(project))
        if (
            not teacher
            or teacher.name != teaching.teacher
            or run.skeleton.names != project.need_skeleton().names
        ):
            project.runs.remove_model(run)


def _probes(project: Project, count: int) -> list[Picture]:
    """The head of the queue first, since those frames need the network's answer anyway."""
    queued = [frame for frame in project.frames.in_state("queued", limit=count // 2) if not frame.audit]
    pictures = kept_pictures(project, queued)
    for source, frames in unheld_frames(project, project.sources.footage(), count - len(pictures)):
        pictures += source_pictures(project, source, frames)
    return pictures


def _finds_anyone(teacher: Teacher, pictures: list[Picture], task: str) -> bool:
    for done, picture in enumerate(pictures):
        with suppress(BadFramesError), part("Predicting", done, len(pictures), shown=task):
            if (teacher.predict([picture]).score >= _CLEARLY_SEEN).any():
                return True
    return False
