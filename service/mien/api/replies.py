"""JSON and PNG replies, and problem documents for everything that goes wrong."""

from asyncio import CancelledError
from contextlib import suppress
from typing import Any

import cv2
import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send
from typing_extensions import TypedDict

from mien.errors import MienError, problem
from mien.geometry import Array
from mien.runtime.admission import FREE_BYTES
from mien.runtime.metrics import CLIENT_LEFT
from mien.validation import refusal

PROBLEM_TYPE = "application/problem+json"
_PROBLEM_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}


class Problem(TypedDict):
    """`code` is stable, and `detail` names the cause and the remedy."""

    type: str
    title: str
    status: int
    code: str
    detail: str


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
            with suppress(CancelledError):  # a server that stops gives up on a caller who does not read
                await send({"type": "http.response.body"})  # waits for the first part to leave


def json_reply(text: bytes) -> Response:
    return Reply(text, media_type="application/json")


def png_reply(rgb: Array) -> Response:
    """It overwrites the picture."""
    png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR, rgb))[1]
    return Reply(png.tobytes(), media_type="image/png")


def problem_reply(error: MienError) -> Response:
    return Response(orjson.dumps(error.to_dict()), error.status, _PROBLEM_HEADERS.get(error.status), PROBLEM_TYPE)


def error_message(error: MienError, frame: int | None = None, **more: Any) -> bytes:
    """A problem among a stream's results."""
    return orjson.dumps(error.to_dict() | {"type": "error", "frame": frame, **more})


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI: the replies with these statuses, and their codes."""
    content = {PROBLEM_TYPE: {"schema": TypeAdapter(Problem).json_schema()}}
    kinds = MienError.__subclasses__()
    codes = {status: " or ".join(f"`{kind.code}`" for kind in kinds if kind.status == status) for status in statuses}
    return {status: {"description": text, "content": content} for status, text in codes.items()}


async def refused(request: Request, error: MienError | ClientDisconnect) -> Response:
    # The stack's frames hold the body, in cycles that only a full collection would free.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return problem_reply(error) if isinstance(error, MienError) else Response(status_code=CLIENT_LEFT)


async def _bad_option(request: Request, error: RequestValidationError) -> Response:
    return problem_reply(refusal(error.errors()))


async def _no_such_route(request: Request, error: HTTPException) -> Response:
    detail = f"There is no {request.method} {request.scope['path']}. /docs lists the routes."
    document = problem(error.status_code, error.detail.lower().replace(" ", "_"), detail)
    return Response(orjson.dumps(document), error.status_code, error.headers, PROBLEM_TYPE)


async def _failed(request: Request, error: Exception) -> Response:
    return problem_reply(MienError("The server failed on this request. Its log has the cause."))


EXCEPTION_HANDLERS: dict[int | type[Exception], Any] = {
    MienError: refused,
    RequestValidationError: _bad_option,
    HTTPException: _no_such_route,
    ClientDisconnect: refused,
    Exception: _failed,
}
