"""The OpenAPI document. Results and options are read off the library, so the two cannot drift apart."""

from importlib.metadata import version
from typing import Any

from mien.api.openapi.operations import operations
from mien.api.openapi.schemas import schemas
from mien.runtime.service import Service

_INTRODUCTION = """Face analysis for photos and live video. Images are held in memory only, and never logged.

Coordinates are 0-based pixels of the upright image, and angles are degrees. Errors are RFC 9457 problem documents,
with a stable `code` and a `detail` that names the cause and the remedy. Every reply has an `X-Request-ID`.

**Video** goes over the WebSocket `/v1/stream`, which OpenAPI cannot describe. Send each encoded frame as a binary
message, and read a `FrameResult` or a `Problem` for it. `{"type": "summary"}` asks for a `Summary`, and
`{"type": "reset"}` forgets everybody. It takes the options of `/v1/analyze`, and `mode` (`live` or `every`) and `fps`.
`docs/streams.md` in the source has the whole protocol, and the [webcam page](./) uses it."""


def describe(service: Service) -> dict[str, Any]:
    key = {"type": "http", "scheme": "bearer", "description": "One of `MIEN_API_KEYS`, where the server has any."}
    return {
        "openapi": "3.1.0",
        "info": {"title": "mien", "version": version("mien"), "description": _INTRODUCTION},
        "paths": operations(service),
        "components": {"schemas": schemas(), "securitySchemes": {"key": key}},
    }
