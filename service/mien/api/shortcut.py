"""Takes the busy routes' requests straight to their functions, past the framework's layers and its list of routes."""

from collections.abc import Iterable

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from mien.api.replies import problem_reply
from mien.errors import MienError
from mien.runtime.metrics import CLIENT_LEFT


class Shortcut:
    def __init__(self, app: ASGIApp, routes: Iterable[Route]) -> None:
        self._app = app
        self._endpoints = {(method, route.path): route.endpoint for route in routes for method in route.methods or ()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (endpoint := self._endpoints.get((scope.get("method", ""), scope.get("path", "")))):
            await self._app(scope, receive, send)
            return
        try:
            await (await endpoint(Request(scope, receive)))(scope, receive, send)
        except MienError as error:
            # The frames hold the body, in cycles that only a full collection would free.
            error.__traceback__ = error.__context__ = error.__cause__ = None
            await problem_reply(error)(scope, receive, send)
        except ClientDisconnect:
            await Response(status_code=CLIENT_LEFT)(scope, receive, send)
