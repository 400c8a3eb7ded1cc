"""The command `label`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from posepick.cli import show
from posepick.cli.options import PROJECT, Json, ProjectFolder


def label(
    media: Annotated[
        list[Path] | None, typer.Argument(help="Videos or folders to add first.", show_default=False)
    ] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    port: Annotated[
        int | None, typer.Option(metavar="P", help="0 takes any free port. [default: the project's own]")
    ] = None,
    strategy: Annotated[
        str | None, typer.Option(help="What refills the queue, from now on. [default: auto]")
    ] = None,
    project: ProjectFolder = PROJECT,
    as_json: Json = False,
) -> None:
    """Label in the browser, while the model learns and the queue refills."""
    with show.working():
        from posepick import web

        page = web.label(media or (), browser=not no_browser, port=port, strategy=strategy, project=project)
    with page:
        show.say(json.dumps({"url": page.url}) if as_json else page.url)
        try:
            show.finish(page.outcome)
        finally:  # A video that could not be added is told at once, and the others are labelled.
            show.say("The labelling page is at that address. Press Ctrl+C to stop.", err=True)
            page.wait()
