"""The server's routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from posepick.core.errors import PosepickError
from posepick.loop.evaluation.report import report_html
from posepick.loop.evaluation.status import set_target, status
from posepick.loop.labelling import schedule, standing
from posepick.project import ConflictError, Frame, Project
from posepick.web import messages, pictures, reading, writing
from posepick.web.background import Background
from posepick.web.guard import Guard

T = TypeVar("T")
STATIC = Path(__file__).with_name("static")
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


class Lane:
    """A thread with a `Project` of its own, so that slow work in one lane never holds up another."""

    def __init__(self, folder: Path) -> None:
        self._project, self._thread = Project(folder), ThreadPoolExecutor(1)

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._thread.submit(work, self._project, *arguments))

    async def on_frame(self, request: Request, work: Callable[..., T], *arguments: Any) -> T:
        number = request.path_params["frame"]
        return await self.run(lambda project: work(project, reading.frame_of(project, number), *arguments))

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._project.close()


def _number(request: Request, name: str, least: int = 0) -> int:
    text = request.query_params.get(name, "0")
    if not (text.removeprefix("-").isdecimal() and len(text) < 16 and int(text) >= least):
        raise writing.RefusedError(f"{name} must be a whole number from {least}.")
    return int(text)


async def _explain(_: Request, error: Exception) -> Response:
    """The page tries again after a 503, such as a full disk, and never after a 4xx."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return PlainTextResponse(f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}", 422)
    codes: dict[type, int] = {reading.NotFoundError: 404, ConflictError: 409, writing.RefusedError: 422}
    return PlainTextResponse(str(error), codes.get(type(error), 503))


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
        frame = "/api/frames/{frame:int}"
        reads = {
            "/": self._page,
            "/static/{name:path}": self._asset,
            "/report": self._report,
            "/api/state": self._state,
            "/api/status": self._status,
            "/api/parcels/{token}/{port}": self._parcel,
            "/api/find": self._find,
            "/api/queue": self._queue,
            "/api/done": self._done,
            frame: self._frame,
            f"{frame}/image": self._image,
            f"{frame}/near": self._near,
            f"{frame}/near/image": self._near_image,
        }
        writes: dict[str, Callable[..., Any]] = {
            f"{frame}/label": self._label,
            f"{frame}/skip": partial(self._set_state, work=writing.skip),
            f"{frame}/requeue": partial(self._set_state, work=writing.requeue),
            "/api/review": self._review,
            "/api/skeleton": self._skeleton,
            "/api/run": self._run,
            "/api/target": self._target,
            "/api/retrain": self._retrain,
        }
        routes = [Route(path, answer) for path, answer in reads.items()]
        routes += [Route(path, answer, methods=["POST"]) for path, answer in writes.items()]
        handlers: dict[Any, Any] = dict.fromkeys((PosepickError, OSError, ValidationError), _explain)
        return Guard(Starlette(routes=routes, exception_handlers=handlers), self._token)

    async def _page(self, _: Request) -> Response:
        return HTMLResponse((STATIC / "index.html").read_text("utf-8").replace("{identity}", self._identity))

    async def _asset(self, request: Request) -> Response:
        if (path := self._assets.get(request.path_params["name"])) is None:
            raise reading.NotFoundError("There is no such file.")
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    async def _report(self, _: Request) -> Response:
        report = await self._slow.run(lambda project: report_html(status(project=project.home)))
        return HTMLResponse(report, headers={"content-security-policy": _REPORT_POLICY})

    async def _state(self, request: Request) -> Response:
        browser = request.query_params.get("browser", "")
        self._unsent[browser] = _number(request, "unsent")
        elsewhere = sum(self._unsent.values()) - self._unsent[browser]
        state = await self._reads.run(
            lambda project: reading.overview(project) | standing.basis(project) | self._background.news()
        )
        return JSONResponse(state | {"elsewhere": elsewhere})

    async def _status(self, _: Request) -> Response:
        return JSONResponse(await self._slow.run(standing.summary))

    async def _parcel(self, request: Request) -> Response:
        """The page cannot read cookies that are kept for another path than its own. See saving/ports.js."""
        return JSONResponse(
            {name: text for name, text in request.cookies.items() if name.startswith("piece")}
        )

    async def _find(self, request: Request) -> Response:
        return JSONResponse(await self._reads.run(reading.find, request.query_params.get("key", "")))

    async def _queue(self, request: Request) -> Response:
        return JSONResponse(await self._reads.run(reading.queue, _number(request, "after")))

    async def _done(self, request: Request) -> Response:
        return JSONResponse(await self._reads.run(reading.done, _number(request, "skip")))

    async def _frame(self, request: Request) -> Response:
        return JSONResponse(await self._reads.on_frame(request, reading.describe))

    async def _image(self, request: Request) -> Response:
        frame: Frame = await self._reads.run(reading.frame_of, request.path_params["frame"])
        return Response(await asyncio.to_thread(pictures.kept, frame), media_type="image/png")

    async def _near(self, request: Request) -> Response:
        offset = _number(request, "offset", -1000)
        return JSONResponse(await self._slow.on_frame(request, reading.neighbour, offset))

    async def _near_image(self, request: Request) -> Response:
        offset = _number(request, "offset", -1000)
        return Response(
            await self._slow.on_frame(request, pictures.neighbour, offset), media_type="image/jpeg"
        )

    async def _label(self, request: Request) -> Response:
        sent = messages.NewLabel.model_validate_json(await request.body())
        return JSONResponse({"label": await self._writes.on_frame(request, writing.save, sent)})

    async def _set_state(self, request: Request, work: Callable[..., None]) -> Response:
        sent = messages.AboutFrame.model_validate_json(await request.body())
        await self._writes.on_frame(request, work, sent)
        return JSONResponse({"label": None})

    async def _review(self, _: Request) -> Response:
        return JSONResponse({"obstacle": await self._writes.run(schedule.ask_for_review)})

    async def _change(self, work: Callable[..., object], *arguments: Any) -> Response:
        """Make a change that the user waits for, and that the page never tries again by itself."""
        try:
            await self._writes.run(work, *arguments)
        except PosepickError as error:
            raise writing.RefusedError(str(error)) from error
        return JSONResponse({})

    async def _skeleton(self, request: Request) -> Response:
        sent = messages.NewSkeleton.model_validate_json(await request.body())
        return await self._change(writing.set_skeleton, sent)

    async def _run(self, request: Request) -> Response:
        sent = messages.RunChoice.model_validate_json(await request.body())
        return await self._change(lambda project: project.runs.use(project.runs.named(sent.name)))

    async def _target(self, request: Request) -> Response:
        sent = messages.Target.model_validate_json(await request.body())
        return await self._change(set_target, sent.value)

    async def _retrain(self, _: Request) -> Response:
        return await self._change(schedule.let_go_of_model)
