"""What uvicorn's protocols leave undone. They are its private classes, so `pyproject.toml` bounds its version."""

import asyncio
import socket
from random import randbytes
from typing import Any

import httptools
import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.api.replies import PROBLEM_TYPE
from mien.errors import Busy
from mien.runtime.metrics import CLOSED
from mien.runtime.service import Service

_MOST_HEAD_BYTES = 64_000
_MOST_PIPELINED = 64
# With one of these a refusal needs more than the fixed reply.
_PARTICULAR = {b"origin", b"expect", b"x-request-id"}
_REFUSAL = (
    b"HTTP/1.1 503 Service Unavailable\r\ncontent-type: %b\r\nretry-after: 1\r\n"
    b"x-request-id: %b\r\ncontent-length: %d\r\n\r\n%b"
)


class HttpProtocol(HttpToolsProtocol):
    """A caller has limited time and memory to bring a head and to read a reply, and is refused cheaply in a flood."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._service: Service = self.app_state["service"]
        self._deadline: asyncio.TimerHandle | None = None
        self._head_bytes: int | None = None  # while in a head
        self._skipping = False
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux drops a peer that takes none of its replies for so long
            milliseconds = min(int(2000 * self._service.settings.idle_seconds), 2**31 - 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        self._wait()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        self._service.metrics.add(CLOSED)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if self._deadline is None and self._is_idle():
            self._wait()
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        except httptools.HttpParserUpgrade as offer:
            self._upgrade(data[offer.args[0] :])
        if (self._head_bytes or 0) > _MOST_HEAD_BYTES:
            self.transport.abort()

    def _upgrade(self, rest: bytes) -> None:
        if self._should_upgrade():
            self._stop_waiting()
            self.handle_websocket_upgrade()
        elif len(kept := [header for header in self.headers if header[0] != b"upgrade"]) < len(self.headers):
            # The parser skips the body after an offer such as h2c's, so it gets the request again without one.
            line = b"%b %b HTTP/1.1" % (self.parser.get_method(), self.url)
            self.parser = httptools.HttpRequestParser(self)
            self.data_received(b"\r\n".join([line, *map(b": ".join, kept), b"", rest]))
        else:
            self.send_400_response("This server is no proxy.")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        self._skipping = (self.parser.should_upgrade() and not self._should_upgrade()) or self._shed()
        if len(self.pipeline) > _MOST_PIPELINED:
            raise ValueError("too many requests are sent ahead")
        if not self._skipping:
            if not self.flow.write_paused:
                self._stop_waiting()
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self._skipping:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._skipping:
            super().on_message_complete()

    def _shed(self) -> bool:
        """Refuse a request before it costs a task, so that a flood leaves time for work (`benchmarks/overload.py`)."""
        requests, metrics = self._service.requests, self._service.metrics
        if self.parser.get_method() != b"POST" or not requests.shedding or self.flow.write_paused:
            return False
        if not (self._is_idle() and self.parser.should_keep_alive() and _PARTICULAR.isdisjoint(dict(self.headers))):
            return False
        body, path = orjson.dumps(Busy(requests.refusal).to_dict()), self.url.partition(b"?")[0].decode("latin-1")
        self.transport.write(_REFUSAL % (PROBLEM_TYPE.encode(), randbytes(8).hex().encode(), len(body), body))
        requests.note_refusal()
        metrics.add((path if path in metrics.routes else "other", Busy.status))
        self._wait()
        return True

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait(self.transport.get_write_buffer_size())

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_waiting()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self._is_idle() and not self.flow.write_paused and not self.transport.is_closing():
            self._service.lobby.enter(self.transport.abort)

    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _wait(self, size: int = 0) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = self.loop.call_later(self._service.settings.upload_seconds, self.transport.abort)
        self._service.lobby.enter(self.transport.abort, size)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None
        self._service.lobby.leave(self.transport.abort)


class WebSocketProtocol(WebSocketsSansIOProtocol):
    def connection_lost(self, exc: Any) -> None:
        self.app_state["service"].metrics.add(CLOSED)
        super().connection_lost(exc)
