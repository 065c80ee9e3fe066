"""JSON replies, and problem documents for everything that goes wrong."""

from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mien.errors import MienError, problem

_PROBLEM_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def json_reply(document: dict[str, Any]) -> Response:
    return Response(orjson.dumps(document), media_type="application/json")


def problem_reply(document: dict[str, Any]) -> Response:
    status = document["status"]
    return Response(orjson.dumps(document), status, _PROBLEM_HEADERS.get(status), "application/problem+json")


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(MienError)
    async def refused(request: Request, error: MienError) -> Response:
        return problem_reply(error.to_dict())

    @app.exception_handler(HTTPException)
    async def no_such_route(request: Request, error: HTTPException) -> Response:
        detail = f"There is no {request.method} {request.url.path}. To analyse a picture, POST it to /v1/analyze."
        reply = problem_reply(problem(error.status_code, error.detail.lower().replace(" ", "_"), detail))
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return problem_reply(MienError("The server failed on this request. Its log has the cause.").to_dict())
