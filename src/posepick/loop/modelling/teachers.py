"""Which teacher a project has: a pretrained network, an imported run, or none."""

from dataclasses import replace

from posepick import models
from posepick.core.errors import UsageError
from posepick.loop.modelling.estimator import teaching_of
from posepick.loop.modelling.model_choice import TrainingConfig
from posepick.loop.modelling.pictures import footage_length
from posepick.loop.modelling.run_teacher import RunTeacher
from posepick.models import pretrained
from posepick.models.pretrained import PretrainedTeacher
from posepick.models.teaching.teacher import Teacher
from posepick.project import Project, Run

AUTO, NONE = "auto", "none"


def teacher_of(project: Project, config: TrainingConfig) -> Teacher | None:
    """The one chosen. By default an imported run, unless it lacks most of the footage and a network fits."""
    if not _may_have_one(project, config):
        return None
    if config.teacher:
        return _named(project, config.teacher)
    network = network_of(project, config)
    if (run := _imported_run(project)) is None:
        return network
    teacher, footage = RunTeacher.of(project, run), project.sources.footage()
    covered = [source for source in footage if source.fingerprint in teacher.stored]
    mostly = 2 * footage_length(project, covered) >= footage_length(project, footage)
    return teacher if mostly or network is None else network


def network_of(project: Project, config: TrainingConfig) -> PretrainedTeacher | None:
    """The pretrained network that is chosen, or by default the one that fits the skeleton."""
    if not _may_have_one(project, config):
        return None
    if config.teacher:
        return pretrained.PRETRAINED.get(config.teacher)
    return pretrained.fitting(project.need_skeleton())


def _may_have_one(project: Project, config: TrainingConfig) -> bool:
    if project.skeleton is None or config.teacher == NONE or config.start:
        return False
    return config.model == models.DEFAULT_MODEL and not any(each.camera for each in project.sources.all())


def _imported_run(project: Project) -> Run | None:
    """Of those that share a keypoint with the project: the active one, the model's teacher, or the newest."""
    skeleton, active, model = project.need_skeleton(), project.runs.active(), project.runs.model()
    runs = [run for run in project.runs.all() if not run.model and (run.skeleton.locate(skeleton) >= 0).any()]
    so_far = teaching.teacher if model and (teaching := teaching_of(model)) else None
    return max(runs, key=lambda run: (run == active, run.name == so_far, run.id), default=None)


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
