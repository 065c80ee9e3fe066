"""JSON and PNG replies, and problem documents for everything that goes wrong."""

from typing import Any

import cv2
import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from mien.errors import MienError, problem
from mien.geometry import Array

PROBLEM_TYPE = "application/problem+json"
_PROBLEM_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class NotReady(MienError):
    code, status = "not_ready", 503


def json_reply(document: dict[str, Any] | bytes) -> Response:
    return Response(document if isinstance(document, bytes) else orjson.dumps(document), media_type="application/json")


def png_reply(rgb: Array) -> Response:
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return Response(png.tobytes(), media_type="image/png")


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
