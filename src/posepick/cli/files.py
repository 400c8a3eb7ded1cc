"""The commands that read and write other tools' files."""

import csv
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

import posepick
from posepick.cli import show
from posepick.cli.options import (
    PROJECT,
    AllowMismatch,
    Json,
    KeypointNames,
    Partial,
    ProjectFolder,
    Raw,
    Stride,
)
from posepick.loop.outcome import Outcome, counted


def import_(
    files: Annotated[list[Path], typer.Argument(help="Files or folders of poses, or a project's YAML file.")],
    media: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="The video or image folder that they belong to.")
    ] = None,
    accept_untouched: Annotated[
        bool, typer.Option("--accept-untouched", help="Count pre-labels that come back unchanged as labels.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Take the file's labels even over later corrections of them.")
    ] = False,
    complete: Annotated[
        bool,
        typer.Option("--complete", help="Every subject in view is labelled, though the file does not say."),
    ] = False,
    allow_mismatch: AllowMismatch = False,
    keypoints: KeypointNames = None,
    stride: Stride = None,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Bring in labels and predictions."""
    with show.working():
        result = posepick.import_files(
            files,
            project=project,
            media=media or (),
            accept_untouched=accept_untouched,
            overwrite=overwrite,
            complete=complete,
            allow_mismatch=allow_mismatch,
            keypoints=keypoints,
            stride=stride,
        )
    summary = (
        f"Labelled frames: {result.added} added, {result.changed} changed, {result.unchanged} unchanged, "
        f"{f'{result.withdrawn} withdrawn, ' if result.withdrawn else ''}{result.left_out} left out."
    )
    show.tell(result, as_json, summary, *(f"Predictions: run {run}" for run in result.runs))


def export(
    format: Annotated[
        str,
        typer.Argument(
            help="deeplabcut, lightning-pose, sleap, coco, cvat, label-studio, yolo or csv. "
            "For predictions also sleap-analysis and nwb. For the model, onnx."
        ),
    ],
    dest: Annotated[Path, typer.Argument(help="A new folder or file, or your own project.")],
    what: Annotated[
        Literal["queue", "labels", "predictions"] | None,
        typer.Option(help="[default: the queue, or the labels if nothing is queued]"),
    ] = None,
    with_audit: Annotated[
        bool,
        typer.Option("--with-audit", help="Include the audit frames' labels: for a copy, not for training."),
    ] = False,
    run: Annotated[str | None, typer.Option(help="Whose predictions. [default: the active run's]")] = None,
    raw: Raw = False,
    overwrite: Annotated[
        bool,
        typer.Option("--overwrite", help="Replace what someone has changed there since the last export."),
    ] = False,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Write the queue, the labels, the predictions or the model for another tool."""
    with show.working():
        result = posepick.export(
            format,
            dest,
            what=what,
            with_audit=with_audit,
            run=run,
            raw=raw,
            overwrite=overwrite,
            project=project,
        )
    frames = "" if result.what == "model" else f": {counted(result.frames, 'frame')}"
    summary = f"Exported the {result.what}{frames}."
    show.tell(result, as_json, summary, *result.files)


def inspect(file: Path, keypoints: KeypointNames = None, as_json: Json = False) -> None:
    """Say what a video, a folder or a file of poses holds."""
    with show.working():
        facts = posepick.inspect(file, keypoints=keypoints)
    if as_json:
        show.print_json(facts)
        return
    for name, value in facts.items():
        shown = ", ".join(map(str, value)) if isinstance(value, list) else show.number(value)
        show.say(f"{name}: {shown or '-'}")


def score(
    poses: Annotated[Path, typer.Option(metavar="FILE", help="Predictions.")],
    signal: Annotated[
        str, typer.Option(help="auto, continuity, or one part of auto, such as jump.")
    ] = "auto",
    keypoints: KeypointNames = None,
    stride: Stride = None,
    as_json: Json = False,
) -> None:
    """Score each frame of a predictions file, as CSV: higher is more likely wrong."""
    with show.working():
        from posepick.formats.cells import as_text

        scored = posepick.score(poses, signal=signal, keypoints=keypoints, stride=stride)
    header = ("frame", "score", "reason", "source")
    if as_json:
        show.print_json([dict(zip(header, row, strict=True)) for row in _score_rows(scored)])
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Windows would write a file in its code page.
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(header)
        writer.writerows((frame, value, *map(as_text, texts)) for frame, value, *texts in _score_rows(scored))
    problems = list(dict.fromkeys(problem for each in scored for problem in each.problems))
    notes = dict.fromkeys(note for each in scored for note in each.notes if note not in problems)
    show.finish(Outcome(notes=list(notes), problems=problems))


def _score_rows(scored: "list[posepick.Scored]") -> Iterator[tuple[int, float, str, str]]:
    for each in scored:
        for frame, value in zip(each.scores.frame.tolist(), each.scores.score.tolist(), strict=True):
            source = each.images[frame] if each.images else each.video or ""
            yield frame, float(f"{value:.7g}"), each.scores.reason(frame, each.skeleton), source


def evaluate(
    truth: Annotated[Path, typer.Option(metavar="FILE", help="Labels.")],
    poses: Annotated[Path, typer.Option(metavar="FILE", help="Predictions.")],
    partial: Partial = False,
    keypoints: KeypointNames = None,
    stride: Stride = None,
    as_json: Json = False,
) -> None:
    """Measure predictions against labels: AP, PCK, error, recall, precision and any 3D error."""
    with show.working():
        result = posepick.evaluate(truth, poses, partial=partial, keypoints=keypoints, stride=stride)
    measures = result.measures.to_dict()
    if as_json:
        show.print_json(measures)
    else:
        errors = measures.pop("keypoints")
        units = {"error_3d": "error_3d (mm)"}
        show.table(("measure", "value"), ((units.get(name, name), value) for name, value in measures.items()))
        show.say("")
        show.table(("keypoint", "error"), errors.items())
    show.finish(result)
