"""The server's routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from posepick.core.errors import PosepickError
from posepick.loop.evaluation.report import report_html
from posepick.loop.evaluation.status import status
from posepick.loop.labelling import schedule, standing
from posepick.project import ConflictError, Project
from posepick.web import messages, reading, writing
from posepick.web.background import Background
from posepick.web.guard import Guard

Work = Callable[..., Any]
"""Given the project, then the frame if the request's path names one, and then what else the request says."""
STATIC = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
_LEAST = {"after": 0, "skip": 0, "unsent": 0, "offset": -1000}
"""The parameters of a query that are numbers. Any other is text."""


class Lane:
    """A thread with a `Project` of its own, so that slow work in one lane never holds up another."""

    def __init__(self, folder: Path) -> None:
        self._project, self._thread = Project(folder), ThreadPoolExecutor(1)

    async def run(self, request: Request, work: Work, *arguments: object) -> Any:
        def call() -> Any:
            if "frame" not in request.path_params:
                return work(self._project, *arguments)
            frame = reading.frame_of(self._project, request.path_params["frame"])
            return work(self._project, frame, *arguments)

        return await asyncio.wrap_future(self._thread.submit(call))

    def get(self, path: str, work: Work, *query: str, reply: Callable[..., Response] = JSONResponse) -> Route:
        async def answer(request: Request) -> Response:
            return reply(await self.run(request, work, *(_parameter(request, name) for name in query)))

        return Route(path, answer)

    def post(self, path: str, work: Work, body: type[messages.Message] | None = None) -> Route:
        async def answer(request: Request) -> Response:
            sent = [body.model_validate_json(await request.body())] if body else []
            return JSONResponse(await self.run(request, work, *sent) or {})

        return Route(path, answer, methods=["POST"])

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._project.close()


def _parameter(request: Request, name: str) -> Any:
    if name not in _LEAST:
        return request.query_params.get(name, "")
    text = request.query_params.get(name, "0")
    if not (text.removeprefix("-").isdecimal() and len(text) < 16 and int(text) >= _LEAST[name]):
        raise writing.RefusedError(f"{name} must be a whole number from {_LEAST[name]}.")
    return int(text)


async def _explain(request: Request, error: Exception) -> Response:
    """The page sends a frame's change again after a 503, such as a full disk, and never after a 4xx."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}", 422)
    codes: dict[type, int] = {reading.NotFoundError: 404, ConflictError: 409, writing.RefusedError: 422}
    sent_once = request.method == "POST" and "frame" not in request.path_params
    return PlainTextResponse(str(error), codes.get(type(error), 422 if sent_once else 503))


class Service:
    def __init__(self, folder: Path, identity: str, token: str) -> None:
        self._identity, self._token = identity, token
        self._reads, self._writes, self._slow = Lane(folder), Lane(folder), Lane(folder)
        self._assets = {
            path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*") if path.suffix in _TYPES
        }
        """A request is only ever looked up here, so it can name no other file."""
        self._background = Background(folder)
        self._unsent: dict[str, int] = {}
        """By browser, how many changes it last said that it could not get saved."""

    def close(self) -> None:
        self._background.close()
        for lane in (self._reads, self._writes, self._slow):
            lane.close()

    def app(self) -> ASGIApp:
        reads, writes, slow = self._reads, self._writes, self._slow
        frame = "/api/frames/{frame:int}"
        jpeg = partial(Response, media_type="image/jpeg")
        routes = [
            Route("/", self._page),
            Route("/static/{name:path}", self._asset),
            Route("/report", self._report),
            Route("/api/state", self._state),
            Route("/api/parcels/{token}/{port}", self._parcel),
            Route(f"{frame}/image", self._image),
            reads.get("/api/find", reading.find, "key"),
            reads.get("/api/queue", reading.queue, "after"),
            reads.get("/api/done", reading.done, "skip"),
            reads.get(frame, reading.describe),
            slow.get("/api/status", standing.summary),
            slow.get(f"{frame}/near", reading.neighbour, "offset"),
            slow.get(f"{frame}/near/image", reading.neighbour_image, "offset", reply=jpeg),
            writes.post(f"{frame}/label", writing.save, messages.NewLabel),
            writes.post(f"{frame}/skip", writing.skip, messages.AboutFrame),
            writes.post(f"{frame}/requeue", writing.requeue, messages.AboutFrame),
            writes.post("/api/review", writing.ask_for_review),
            writes.post("/api/skeleton", writing.set_skeleton, messages.NewSkeleton),
            writes.post("/api/run", writing.use_run, messages.RunChoice),
            writes.post("/api/target", writing.set_target, messages.Target),
            writes.post("/api/retrain", schedule.let_go_of_model),
        ]
        handlers: dict[Any, Any] = dict.fromkeys((PosepickError, OSError, ValidationError), _explain)
        return Guard(Starlette(routes=routes, exception_handlers=handlers), self._token)

    async def _page(self, _: Request) -> Response:
        return HTMLResponse((STATIC / "index.html").read_text("utf-8").replace("{identity}", self._identity))

    async def _asset(self, request: Request) -> Response:
        if (path := self._assets.get(request.path_params["name"])) is None:
            raise reading.NotFoundError("There is no such file.")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    async def _report(self, request: Request) -> Response:
        report = await self._slow.run(request, lambda project: report_html(status(project=project.home)))
        return HTMLResponse(report, headers={"content-security-policy": _REPORT_POLICY})

    async def _state(self, request: Request) -> Response:
        browser = _parameter(request, "browser")
        self._unsent[browser] = _parameter(request, "unsent")
        elsewhere = sum(self._unsent.values()) - self._unsent[browser]
        state = await self._reads.run(
            request, lambda project: reading.overview(project) | self._background.news()
        )
        return JSONResponse(state | {"elsewhere": elsewhere})

    async def _parcel(self, request: Request) -> Response:
        """The page cannot read cookies that are kept for another path than its own. See saving/ports.js."""
        pieces = {name: text for name, text in request.cookies.items() if name.startswith("piece")}
        return JSONResponse(pieces)

    async def _image(self, request: Request) -> Response:
        frame = await self._reads.run(request, lambda _, frame: frame)
        return Response(await asyncio.to_thread(reading.image, frame), media_type="image/png")
