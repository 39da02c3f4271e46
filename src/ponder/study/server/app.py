"""The experiment over HTTP. A participant is whoever holds the secret that their browser made at consent."""

import logging
import re
import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from importlib.resources import files
from pathlib import Path
from sqlite3 import Row
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field

from ponder import limits
from ponder.errors import DataError
from ponder.limits import MAX_RATE_KEYS, Rate
from ponder.runtime.server import Guard
from ponder.study.design.folder import Study
from ponder.study.design.ponds import example_picture
from ponder.study.server import jspsych
from ponder.study.server.sessions import Sessions
from ponder.study.store import Conflict, Recruitment, ResponseStore, TurnedAway
from ponder.study.templates import render

_MEDIA_TYPES = {"": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

Identifier = Annotated[str | None, Field(pattern=r"^[^\x00-\x1f\x7f]+$", max_length=limits.MAX_ID_LENGTH)]


class RateLimiter:
    """A token bucket for each caller. The callers heard from longest ago are forgotten first."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()
        self._lock = threading.Lock()

    def allows(self, caller: Hashable) -> bool:
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.pop(caller, (self._rate.burst, now))
            tokens = min(self._rate.burst, tokens + (now - then) * self._rate.per_second)
            allowed = tokens >= 1
            self._buckets[caller] = (tokens - allowed, now)
            if len(self._buckets) > MAX_RATE_KEYS:
                self._buckets.popitem(last=False)
            return allowed


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Consent(_Strict):
    recruitment_id: Identifier = None
    study_id: Identifier = None
    session_id: Identifier = None


class Comprehension(_Strict):
    attempt: int = Field(ge=1, lt=2**31)
    choices: list[str] | list[int]


class Rating(_Strict):
    number: int = Field(ge=1, le=limits.MAX_PONDS)
    response: int = Field(ge=0, le=100)
    milliseconds: int = Field(ge=0, le=limits.MAX_MILLISECONDS)


def create_app(study: Study, store: ResponseStore, installed: Mapping[str, bytes]) -> Guard:
    """`installed` holds jsPsych's files by path."""
    sessions = Sessions(study, store)
    visitors = RateLimiter(limits.VISITOR_RATE)
    app = FastAPI(openapi_url=None)
    app.include_router(_api(sessions, store, visitors), prefix="/api")
    _report_errors(app, study.settings["texts"])
    pages = _pages(sessions, installed)

    @app.api_route("/{path:path}", methods=["GET", "HEAD"])
    async def page(path: str, request: Request) -> Response:
        _limit_rate(visitors, _address(request))
        if path not in pages:
            raise HTTPException(404, "There is no such page.")
        caching = {"cache-control": "max-age=86400"} if path.startswith("jspsych/") else None
        return Response(pages[path], media_type=_MEDIA_TYPES[Path(path).suffix], headers=caching)

    # jsPsych's plugins write inline styles, and its style sheet embeds its font.
    policy = {"style-src": "'self' 'unsafe-inline'", "font-src": "data:"}
    return Guard(app, limits.MAX_REQUEST_BYTES, policy)


def _pages(sessions: Sessions, installed: Mapping[str, bytes]) -> dict[str, bytes]:
    """Everything that can be fetched, by path. No request reaches the file system."""
    page = render("server/page.html", settings=sessions.public_settings(), assets=jspsych.ASSETS)
    own = [file for file in files(__package__).joinpath("static").iterdir() if file.is_file()]
    return {
        "": page.encode(),
        "static/example.svg": example_picture().encode(),
        **{f"static/{file.name}": file.read_bytes() for file in own},
        **{f"jspsych/{path}": content for path, content in installed.items()},
    }


def _api(sessions: Sessions, store: ResponseStore, visitors: RateLimiter) -> APIRouter:
    api = APIRouter()
    participants, sign_ups = RateLimiter(limits.PARTICIPANT_RATE), RateLimiter(limits.SIGN_UP_RATE)

    def not_enrolled(request: Request) -> HTTPException:
        _limit_rate(visitors, _address(request))
        return HTTPException(401, "This browser has not begun the study.")

    async def bearer(request: Request, authorization: Annotated[str, Header()] = "") -> str:
        if not re.fullmatch(r"Bearer [0-9a-f]{32,128}", authorization):
            raise not_enrolled(request)
        return authorization.removeprefix("Bearer ")

    Secret = Annotated[str, Depends(bearer)]

    def participant(request: Request, secret: Secret) -> Row:
        person = store.participant(secret)
        if person is None:
            raise not_enrolled(request)
        _limit_rate(participants, person["id"])
        return person

    Person = Annotated[Row, Depends(participant)]

    @api.post("/admission")
    def admission(body: Consent, request: Request) -> dict[str, bool]:
        _limit_rate(visitors, _address(request))
        sessions.check_admission(Recruitment(**body.model_dump()))
        return {"admitted": True}

    @api.post("/consent")
    def consent(body: Consent, request: Request, secret: Secret) -> dict[str, object]:
        _limit_rate(sign_ups, _address(request))
        sessions.enrol(secret, Recruitment(**body.model_dump()))
        return sessions.state(participant(request, secret))

    @api.get("/state")
    def state(person: Person) -> dict[str, object]:
        return sessions.state(person)

    @api.post("/comprehension")
    def comprehension(
        body: Comprehension, person: Person, request: Request, secret: Secret
    ) -> dict[str, object]:
        sessions.check_comprehension(person, body.attempt, body.choices)
        return sessions.state(participant(request, secret))

    @api.post("/responses")
    def respond(body: Rating, person: Person) -> dict[str, int]:
        sessions.respond(person, body.model_dump())
        return {"stored": body.number}

    return api


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _limit_rate(limiter: RateLimiter, caller: Hashable) -> None:
    if not limiter.allows(caller):
        raise HTTPException(429, "Too many requests. Please wait a moment.", {"retry-after": "1"})


def _report_errors(app: FastAPI, texts: Mapping[str, str]) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    @app.exception_handler(Conflict)
    async def conflict(request: Request, error: Conflict) -> Response:
        return JSONResponse({"error": str(error)}, 409)

    @app.exception_handler(TurnedAway)
    async def turned_away(request: Request, error: TurnedAway) -> Response:
        return JSONResponse({"error": texts[str(error)], "reason": str(error)}, 409)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"error": f"{first['loc'][-1]!a}: {first['msg']}"}, 422)

    @app.exception_handler(DataError)
    async def not_stored(request: Request, error: DataError) -> Response:
        logging.getLogger(__name__).error("%s", error)
        return JSONResponse({"error": "That could not be stored. Please try again."}, 503)
