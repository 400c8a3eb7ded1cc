"""The command `pick`."""

from pathlib import Path
from typing import Annotated

import typer

from posepick.cli import show
from posepick.cli.options import PROJECT, AllowMismatch, Json, ProjectFolder, Seed


def pick(
    media: Annotated[
        list[Path] | None,
        typer.Argument(help="Videos, folders, a DeepLabCut config.yaml or a SLEAP file.", show_default=False),
    ] = None,
    poses: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Predictions, if not beside the video.")
    ] = None,
    n: Annotated[int, typer.Option("-n", help="How many frames to queue.")] = 20,
    strategy: Annotated[
        str,
        typer.Option(
            help="auto, random, stride, matal, a baseline such as kmeans or continuity, or a plug-in's. "
            "Settings follow the name: matal:agents=20."
        ),
    ] = "auto",
    seed: Seed = 0,
    audit: Annotated[
        int | None,
        typer.Option(help="How many of the N are random audit frames. [default: a fifth or less, with auto]"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the picks and change nothing.")] = False,
    allow_mismatch: AllowMismatch = False,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Queue the frames most worth labelling, across all videos."""
    with show.working():
        from posepick.loop import picking

        result = picking.pick(
            media or (),
            poses=poses or (),
            n=n,
            strategy=strategy,
            seed=seed,
            audit=audit,
            dry_run=dry_run,
            allow_mismatch=allow_mismatch,
            project=project,
        )
    if as_json:
        show.print_json(result.picks)
    elif result.picks:
        rows = ((each.source.name, each.frame, each.score, each.reason) for each in result.picks)
        show.table(("source", "frame", "score", "reason"), rows)
    if result.sheet:
        show.say(f"Queued {len(result.picks)}. Contact sheet: {result.sheet}", err=True)
        show.say(
            "Label them with `posepick label`, or in your own tool: `posepick export FORMAT DEST`.", err=True
        )
    show.finish(result)
