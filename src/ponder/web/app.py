"""The routes of the API, and the page's files."""

from __future__ import annotations

import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from ponder import examples
from ponder.errors import PonderError, TooLarge, listing
from ponder.examples.course import problems
from ponder.limits import MAX_JSON_BYTES, MAX_UPLOAD_BYTES, MAX_WORKERS, QUERY_SECONDS
from ponder.runtime.memory import budget
from ponder.runtime.server import Guard
from ponder.web import bodies, edit_actions
from ponder.web.jobs import models, ponds, questions
from ponder.web.pool import Pool
from ponder.web.replies import Reply, UnknownModel, Upload, UploadStore
from ponder.web.worker import WorkerJob

ACTIONS: dict[str, tuple[type[bodies.Body], Callable[..., object]]] = {
    "marginals": (bodies.EvidenceBody, questions.marginals),
    "parse": (bodies.ParseBody, questions.parse),
    "ask": (bodies.AskBody, questions.ask),
    "compare": (bodies.CompareBody, questions.compare),
    "diagnose": (bodies.QuestionBody, questions.diagnose),
    "importance": (bodies.QuestionBody, questions.importance),
    "likeliest": (bodies.EvidenceBody, questions.likeliest),
    "decide": (bodies.EvidenceBody, questions.decide),
    "export": (bodies.ExportBody, models.export),
    "pond": (bodies.PictureBody, ponds.solve_model),
    **edit_actions.ACTIONS,
}


def create_app(
    served: Upload | None = None, seconds: float = QUERY_SECONDS, memory: str | None = None
) -> Guard:
    """`seconds` and `memory` limit each request; by default the workers share half of the free memory."""
    pool = Pool(seconds, budget() // MAX_WORKERS if memory is None else budget(memory))
    uploads = UploadStore(served)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        pool.start()
        try:
            yield
        finally:
            pool.close()

    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_exception_handler(PonderError, _refuse)
    _add_routes(app, pool, uploads, served)
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise, and modules then fail to load
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Guard(app, MAX_UPLOAD_BYTES, local_only=True)


def _add_routes(app: FastAPI, pool: Pool, uploads: UploadStore, served: Upload | None) -> None:
    async def run(request: Request, job: WorkerJob) -> Response:
        return _respond(await pool.run(job, request.is_disconnected))

    async def describe(request: Request, source: Upload) -> Response:
        response = await run(request, WorkerJob(models.describe, {}, source))
        if response.status_code == 200:
            uploads.put(source)
        return response

    @app.get("/api/start")
    async def start() -> Response:
        model = {"id": served.id, "name": served.name} if served else None
        return _respond(Reply.of(models.start(model) | {"warm": pool.is_warm}))

    @app.get("/api/course")
    async def course() -> Response:
        return _respond(Reply.of({"problems": [problem._asdict() for problem in problems()]}))

    @app.post("/api/models")
    async def upload(request: Request, name: str = "") -> Response:
        return await describe(request, Upload.of(name[-200:], await request.body()))

    @app.post("/api/examples/{name}")
    async def example(request: Request, name: str) -> Response:
        if name not in examples.names():
            raise UnknownModel("there is no such example", hint=f"they are {listing(examples.names())}")
        path = examples.path(name)
        return await describe(request, Upload.of(path.name, path.read_bytes()))

    @app.get("/api/models/{model_id}")
    async def model(request: Request, model_id: str) -> Response:
        return await describe(request, uploads.get(model_id))

    @app.get("/api/models/{model_id}/file")
    async def file(model_id: str) -> Response:
        return Response(uploads.get(model_id).data, media_type="application/octet-stream")

    @app.post("/api/models/{model_id}/{action}")
    async def act(request: Request, model_id: str, action: str) -> Response:
        if action not in ACTIONS:
            raise PonderError("there is no such action", hint=f"they are {listing(ACTIONS)}")
        body, function = ACTIONS[action]
        return await run(request, WorkerJob(function, await _arguments(request, body), uploads.get(model_id)))

    @app.post("/api/cases/{action}")
    async def cases(request: Request, action: str) -> Response:
        return await run(request, await edit_actions.cases_job(request, action, uploads))

    @app.post("/api/pond")
    async def pond(request: Request) -> Response:
        return await run(request, WorkerJob(ponds.solve, await _arguments(request, bodies.PondBody)))


async def _arguments(request: Request, body: type[bodies.Body]) -> dict[str, object]:
    data = await request.body()
    if len(data) > MAX_JSON_BYTES:
        raise TooLarge(f"the request is over the limit of {MAX_JSON_BYTES:,} bytes")
    try:
        return dict(body.model_validate_json(data or b"{}"))
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise PonderError(f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}") from None


def _respond(reply: Reply) -> Response:
    return Response(reply.body, reply.status, media_type="application/json")


async def _refuse(_: Request, error: Exception) -> Response:
    assert isinstance(error, PonderError)
    return _respond(Reply.refusing(error))
