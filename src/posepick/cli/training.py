"""The commands `train` and `model`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

import posepick
from posepick.cli import show
from posepick.cli.options import PROJECT, Device, Json, ProjectFolder, Seed
from posepick.loop.outcome import counted

_MODEL = "A TOML file with your own model's commands, a plug-in's name, or builtin."

Teacher = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="auto, none, blazepose, hand-landmarker, or an imported run."),
]
Distil = Annotated[
    bool | None,
    typer.Option(
        help="Predict without the teacher, for speed. [default: in long footage, if nearly as good]"
    ),
]


def train(
    effort: Annotated[
        Literal["draft", "quick", "thorough"],
        typer.Option(help="quick takes a minute or two, draft less, and thorough ten times as long."),
    ] = "quick",
    seed: Seed = 0,
    model: Annotated[str | None, typer.Option(metavar="FILE|NAME", help=_MODEL)] = None,
    backbone: Annotated[
        str | None, typer.Option(help="A timm model's name, or a folder that holds one.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="An earlier model, another project or a file of labels to start from.")
    ] = None,
    teacher: Teacher = None,
    distil: Distil = None,
    device: Device = None,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Fit the project's model to its labels."""
    with show.working():
        result = posepick.train(
            effort=effort,
            seed=seed,
            model=model,
            backbone=backbone,
            start=start,
            teacher=teacher,
            distil=distil,
            project=project,
        )
    helped = f", with the teacher {result.teacher}," if result.teacher else ""
    labels = counted(result.labels, "labelled frame")
    lines = [f"Trained {result.run} on {labels}{helped} in {result.seconds:.0f} s: {result.model}"]
    if result.error is not None:
        frames = counted(result.held_out, "audit frame" if result.audited else "labelled frame")
        lines.append(
            f"Error {result.error:.3f} of the subject's size, on {frames} that it had not learnt from."
        )
        if result.error_px is not None:
            lines.append(f"The points that it found there were {result.error_px:.1f} px off on average.")
        if not result.audited:
            lines.append("That is only a rough guide. `posepick status` says what to do next.")
    show.tell(result, as_json, *lines)


def model(
    use: Annotated[str | None, typer.Argument(metavar="[FILE|NAME]", help=_MODEL)] = None,
    teacher: Teacher = None,
    distil: Distil = None,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Show or choose the model that the project trains."""
    with show.working():
        result = posepick.model(use, teacher=teacher, distil=distil, project=project)
    lines = [f"model: {result.settings or result.name}"]
    if result.teacher:
        lines.append(f"teacher: {result.teacher}")
    if result.settings:
        lines += [f"train: {shlex.join(result.train)}", f"predict: {shlex.join(result.predict)}"]
    show.tell(result, as_json, *lines)
