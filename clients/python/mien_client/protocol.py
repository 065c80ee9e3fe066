"""The stream protocol without its socket, for the sync and the async stream."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, TypeVar

from mien_client.calls import Image, encoded
from mien_client.errors import MienError
from mien_client.reading import read
from mien_client.results import FrameResult, Summary
from mien_client.server import Server

T = TypeVar("T")

SUMMARY, RESET = '{"type": "summary"}', '{"type": "reset"}'


def frame_message(frame: Image, time: float | None) -> bytes | str:
    if time is None:
        return encoded(frame)
    return json.dumps({"type": "frame", "image": b64encode(encoded(frame)).decode(), "time": float(time)})


class BaseStream:
    """Tracks and frame numbers live in one connection, so they start again when `connections` grows.

    `earlier` holds the summaries of the connections that a server closed, as it does when it stops.
    """

    def __init__(self, server: Server, options: Mapping[str, Any]) -> None:
        self._server, self._url = server, server.stream_url(options)
        self._spent = False  # the connection cannot be used again
        self.connections = 0
        self.earlier: list[Summary] = []

    def _read(self, text: str | bytes, wanted: type[T]) -> T | None:
        """None for a message that answers nothing."""
        message = json.loads(text)
        if message["type"] == "error":
            self._spent = message["frame"] is None
            raise MienError.from_problem(message)
        if message["type"] == "summary" and wanted is FrameResult:
            self.earlier.append(read(Summary, message))
            return None
        self._spent = False
        return read(wanted, message)
