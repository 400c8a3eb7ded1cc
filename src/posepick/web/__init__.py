"""`label`: the labelling page and its local server."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from posepick.web.page import Page

_Path = str | PathLike[str]


def label(
    media: _Path | Iterable[_Path] = (),
    *,
    browser: bool = True,
    port: int | None = None,
    strategy: str | None = None,
    project: _Path = "pose-project",
) -> Page:
    """Add any new media, start serving the labelling page, and open it unless `browser` is false.

    It returns at once: `Page.url` is the address, `Page.wait` blocks until Ctrl+C, and `Page.close` stops
    the server. With no `port`, a project gets the one that it had last time. `strategy` refills the queue,
    and is kept for next time; at first it is `auto`.
    """
    from posepick.web.page import open_page

    return open_page(media, browser, port, strategy, project)
