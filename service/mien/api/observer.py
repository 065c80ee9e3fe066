"""Gives every request an id, a count and a line in the log."""

import logging
import re
from random import randbytes
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.api import logs
from mien.runtime.metrics import CLIENT_LEFT, Metrics

_HEADER, _FIT_ID = b"x-request-id", re.compile(rb"[\w.:-]{1,80}")
_FIRST_REPLIES = "http.response.start", "websocket.accept", "websocket.http.response.start"

logger = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, status, offered = perf_counter(), 500, dict(scope["headers"]).get(_HEADER, b"")
        name = offered.decode() if _FIT_ID.fullmatch(offered) else randbytes(8).hex()
        logs.request_id.set(name)
        unfinished = False

        async def send_with_id(message: Message) -> None:
            nonlocal status, unfinished
            unfinished = message.get("more_body", False)
            if message["type"] in _FIRST_REPLIES:
                status = message.get("status", 101)
                message["headers"] = [*message.get("headers", ()), (_HEADER, name.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            self._record(scope, CLIENT_LEFT if unfinished else status, perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Never the URL itself: a caller may have put anything there, a key included.
        route = scope["path"] if scope["path"] in self._metrics.routes else "other"
        self._metrics.count_request(route, status, seconds)
        # Probes and an overload's refusals would drown the rest.
        notable = route.startswith("/v1") and status != 503
        if logger.isEnabledFor(logging.INFO if notable else logging.DEBUG):
            facts = {"route": route, "status": status, "ms": round(1000 * seconds, 2)}
            logs.write("info" if notable else "debug", "Request" if scope["type"] == "http" else "Stream", facts)
