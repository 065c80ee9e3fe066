"""Takes the busiest route past FastAPI's layers. With them, `benchmarks/overhead.py` shows a still to cost 8% more."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Any

from fastapi import Request, Response
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.api.replies import refused
from mien.errors import MienError
from mien.validation import checked


class Shortcut:
    def __init__(self, app: ASGIApp, path: str, endpoint: Callable[[Request, Any], Awaitable[Response]]) -> None:
        self._app, self._path, self._endpoint = app, path, endpoint
        self._options = lru_cache(64)(lambda query: checked(endpoint.__annotations__["query"], _values(query)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != self._path or scope.get("method") != "POST":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            await (await self._endpoint(request, self._options(scope["query_string"])))(scope, receive, send)
        except (MienError, ClientDisconnect) as error:
            await (await refused(request, error))(scope, receive, send)


def _values(query: bytes) -> dict[str, str | list[str]]:
    """As FastAPI reads them: a list may also be given by repeating its name."""
    given = QueryParams(query)
    return {name: given.getlist(name) if name in ("fields", "box") else value for name, value in given.items()}
