"""JSON and PNG replies, and problem documents for everything that goes wrong."""

from typing import Any

import cv2
import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from mien.errors import MienError, problem
from mien.geometry import Array
from mien.runtime.admission import FREE_BYTES

PROBLEM_TYPE = "application/problem+json"
_PROBLEM_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class Reply(Response):
    """A large one counts against the server's memory until the caller has read it, or has been timed out."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self.body) <= FREE_BYTES:
            await super().__call__(scope, receive, send)
            return
        with scope["state"]["service"].memory.share() as hold:
            hold(len(self.body))
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            await send({"type": "http.response.body", "body": self.body, "more_body": True})
            await send({"type": "http.response.body"})  # waits for the first part to leave


def json_reply(document: dict[str, Any] | bytes) -> Response:
    return Reply(document if isinstance(document, bytes) else orjson.dumps(document), media_type="application/json")


def png_reply(rgb: Array) -> Response:
    """It overwrites the picture."""
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, rgb))[1]
    return Reply(png.tobytes(), media_type="image/png")


def problem_reply(error: MienError) -> Response:
    return Response(orjson.dumps(error.to_dict()), error.status, _PROBLEM_HEADERS.get(error.status), PROBLEM_TYPE)


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        detail = f"There is no {request.method} {request.scope['path']}. /docs lists the routes."
        document = problem(error.status_code, error.detail.lower().replace(" ", "_"), detail)
        return Response(orjson.dumps(document), error.status_code, error.headers, PROBLEM_TYPE)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return problem_reply(MienError("The server failed on this request. Its log has the cause."))
