"""What both of Ponder's servers need: a socket, a cap on request bodies and strict headers."""

from __future__ import annotations

import asyncio
import ipaddress
import json
import socket
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ponder.errors import PonderError
from ponder.runtime.extras import require

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Message, Receive, Send], Awaitable[None]]

LOOPBACK = "127.0.0.1"
BODY_SECONDS = 60
OWN_FILES_ONLY = {
    "default-src": "'self'",
    "img-src": "'self' data:",
    "object-src": "'none'",
    "base-uri": "'none'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
}


class _Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status = status
        self.body = json.dumps({"error": reason}).encode()


class Guard:
    """Wraps an ASGI application, and refuses with `{"error": reason}` what it should never see.

    `policy` adds to or replaces directives of the content security policy. With `local_only`, a request
    must name a loopback host and come from no other site, so a page on the web cannot reach the server
    through the user's browser.
    """

    def __init__(
        self,
        app: Application,
        body_limit: int,
        policy: dict[str, str] | None = None,
        local_only: bool = False,
    ) -> None:
        self.app = app
        self.body_limit = body_limit
        self.local_only = local_only
        directives = OWN_FILES_ONLY | (policy or {})
        self.headers = {
            b"content-security-policy": "; ".join(map(" ".join, directives.items())).encode(),
            b"x-content-type-options": b"nosniff",
            b"referrer-policy": b"same-origin",
            b"cache-control": b"no-store",
        }

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = list(message.get("headers", ()))
                named = {name.lower() for name, _ in own}
                message["headers"] = own + [pair for pair in self.headers.items() if pair[0] not in named]
            await send(message)

        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            if self.local_only:
                _check_local(headers)
            pending = [await self._whole_request(headers, receive)]
        except _Refusal as refusal:
            kind = [(b"content-type", b"application/json")]
            await send_guarded({"type": "http.response.start", "status": refusal.status, "headers": kind})
            return await send({"type": "http.response.body", "body": refusal.body})

        async def replay() -> Message:
            return pending.pop() if pending else await receive()

        await self.app(scope, replay, send_guarded)

    async def _whole_request(self, headers: dict[str, str], receive: Receive) -> Message:
        """The request as one message. Its bytes are counted, since a length need not be declared."""
        too_large = _Refusal(413, f"the request is over the limit of {self.body_limit:,} bytes")
        if int(headers.get("content-length", 0)) > self.body_limit:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += message.get("body", b"")
                    if len(body) > self.body_limit:
                        raise too_large
                    if not message.get("more_body"):
                        return {"type": "http.request", "body": bytes(body)}
        except TimeoutError:
            raise _Refusal(408, f"the request took over {BODY_SECONDS} seconds to arrive") from None
        raise _Refusal(400, "the request was cut short")


def _check_local(headers: dict[str, str]) -> None:
    host = headers.get("host", "")
    with suppress(ValueError):
        same_site = urlsplit(headers.get("origin", f"//{host}")).netloc == host
        name = urlsplit(f"//{host}").hostname or ""
        if same_site and (name == "localhost" or ipaddress.ip_address(name).is_loopback):
            return
    raise _Refusal(403, "this server answers only its own page, at a loopback address")


def serve(app: Application, host: str, port: int, announce: Callable[[str], None], extra: str) -> None:
    """Serve until interrupted. `announce` gets the address once it is listening; port 0 takes a free one."""
    uvicorn = require("uvicorn", extra)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError, TypeError) as error:
        raise PonderError(
            f"cannot listen on {host}, port {port}: {getattr(error, 'strerror', None) or error}",
            hint="choose another with --port; --port 0 takes any free one",
        ) from None
    # Accepted sockets inherit this; without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(
        app, log_level="warning", server_header=False, ws="none", timeout_graceful_shutdown=5
    )
    with listener, suppress(KeyboardInterrupt):
        shown = f"[{host}]" if ":" in host else host
        announce(f"http://{shown}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run(sockets=[listener])
