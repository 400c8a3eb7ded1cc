"""Starting and stopping the server."""

import threading
import webbrowser
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn

from posepick.core.errors import PosepickError, UsageError
from posepick.loop.importing.import_files import Imported, Importer, require_any
from posepick.loop.outcome import Outcome, PathLike, paths_of
from posepick.loop.picking.queueing import page_strategy
from posepick.project import Project
from posepick.web import address
from posepick.web.app import Service


class Page:
    """A running server, in a thread of its own."""

    def __init__(self, project: Project, port: int | None, outcome: Outcome) -> None:
        self.outcome = outcome
        """What there is to say about the media that were added."""
        claimed = address.claim(project, port)
        self.url = f"http://{address.LOOPBACK}:{claimed.listener.getsockname()[1]}/?token={claimed.token}"
        self._service = Service(project.home, claimed.identity, claimed.token)
        config = uvicorn.Config(
            self._service.app(),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            h11_max_incomplete_event_size=2**18,  # Room for the cookies of static/saving/ports.js.
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([claimed.listener],), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl+C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._service.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_page(
    media: PathLike | Iterable[PathLike],
    browser: bool,
    port: int | None,
    strategy: str | None,
    folder: PathLike,
) -> Page:
    if not 0 <= (port or 0) <= 65535:
        raise UsageError("--port must be 0 to 65535.")
    paths = paths_of(media)
    require_any(paths)
    if not paths and not Path(folder).exists():
        raise PosepickError(
            f"There is no project in {folder}. Start one with `posepick label VIDEO`, or name yours with -p."
        )
    with Project(folder, create=bool(paths)) as project:
        page_strategy(project, strategy)
        added = Imported()
        importer = Importer(project, added)
        importer.add_all(paths)
        importer.add_beside(importer.given)
        importer.tell_of_unused_runs()
        if not project.sources.all():
            raise added.fail(f"{project.home} has no video or image folder. Add one: posepick label VIDEO")
        page = Page(project, port, added)
    if browser:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
    return page
