"""The commands `train`, `predict` and `model`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

import posepick
from posepick.cli import show
from posepick.cli.options import PROJECT, Json, ProjectFolder, Scheduler, Seed, Workers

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
        Literal["quick", "thorough"],
        typer.Option(help="quick takes seconds; thorough also tunes the backbone, and takes minutes."),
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
    summary = f"Trained on {result.labels} labelled frames{helped} in {result.seconds:.0f} s: {result.model}"
    show.tell(result, as_json, summary)


def predict(
    media: Annotated[
        list[Path] | None, typer.Argument(help="Videos or folders. [default: all of the project's]")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DEST", help="Write the poses here, and leave the project as it is."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="F", help="As for export. [default: by DEST's suffix]")
    ] = None,
    keypoints: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET|a,b,c", help="With no project, the joints to find. [default: coco-17 or hand-21]"
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace what is at DEST, and drawn videos.")
    ] = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write videos with the skeletons drawn on.")
    ] = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Run the project's model on every frame. If stopped, it resumes."""
    with show.working():
        result = posepick.predict(
            media or (),
            out=out,
            format=format,
            keypoints=keypoints,
            overwrite=overwrite,
            draw=draw,
            scheduler=scheduler,
            workers=workers,
            project=project,
        )
    summary = f"Predicted {result.frames} new frames. Next: posepick export FORMAT DEST --what predictions"
    show.tell(result, as_json, *(result.files if out else [summary]), *result.videos)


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
