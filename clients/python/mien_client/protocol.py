"""The stream protocol without its socket, for the sync and the async stream."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

from mien_client.calls import Image, encoded
from mien_client.errors import MienError
from mien_client.reading import read
from mien_client.results import FrameResult, Summary
from mien_client.server import Server

SUMMARY, RESET, END = (json.dumps({"type": name}) for name in ("summary", "reset", "end"))

_PIECE_BYTES = 1_000_000


class BaseStream:
    """Tracks and frame numbers live in one connection, so they start again when `connections` grows.

    `earlier` holds the summaries of the connections that a server closed, as it does when it stops.
    """

    def __init__(self, server: Server, options: Mapping[str, Any]) -> None:
        self._server, self._url, self._input = server, server.stream_url(options), options["input"]
        self._answers: list[FrameResult | MienError] = []
        self._sent, self._most_bytes = 0, 0
        self.connections = 0
        self.earlier: list[Summary] = []

    def _opened(self, headers: Mapping[str, str]) -> None:
        self.connections += 1
        self._sent, self._most_bytes = 0, int(headers.get("x-max-frame-bytes", 16_000_000))

    def _messages(self, frame: Image, time: float | None, size: tuple[int, int] | None) -> list[bytes | str]:
        data = encoded(frame)
        if self._input == "container":
            return [data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES)]
        if time is None and size is None:
            return [data]
        more = {"time": None if time is None else float(time)} | dict(
            zip(("width", "height"), size or (), strict=False)
        )
        return [json.dumps({"type": "frame", "image": b64encode(data).decode(), **more})]

    def _count(self, message: bytes | str) -> None:
        """Call it before a frame is sent. The server would close the connection on one that is too large."""
        if len(message) > self._most_bytes:
            raise MienError(f"The frame is over {self._most_bytes:,} bytes. Send a smaller one.", "too_large", 413)
        self._sent += 1

    def _check_pushable(self) -> None:
        if self._input not in ("image", "i420"):
            raise ValueError(f"A message of {self._input} need not hold one frame. Use `send` and `results`.")

    def _check_resumable(self, error: MienError) -> None:
        if self._input == "container" and self._sent:  # its head went with the connection
            self._sent = 0
            raise error

    def _read(self, text: str | bytes) -> Summary | int | None:
        """Keeps a result or an error for `results`, and returns its frame's number. A summary is returned itself."""
        message = json.loads(text)
        if message["type"] == "summary":
            return read(Summary, message)
        if message["type"] == "result":
            self._answers.append(read(FrameResult, message))
        elif message.get("closing"):
            raise MienError.from_problem(message)
        else:
            self._answers.append(MienError.from_problem(message))
        return message["frame"]

    def _answers_last(self, text: str | bytes) -> bool:
        """Whether this is the answer to the frame that was sent last."""
        if isinstance(answer := self._read(text), Summary):
            self.earlier.append(answer)
        return answer == self._sent - 1

    def _pushed(self) -> FrameResult:
        if isinstance(answer := self._answers.pop(), MienError):
            raise answer
        return answer

    def _taken(self) -> list[FrameResult | MienError]:
        answers, self._answers = self._answers, []
        return answers
