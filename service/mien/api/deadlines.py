"""Ends the connections that uvicorn would keep for ever: those with no complete request, and those never read."""

import asyncio
import socket

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mien.settings import Settings

_MOST_HEAD_BYTES = 1_000_000  # more than one read can bring, since a read may end in the middle of the next head


def http_protocol(settings: Settings) -> type[HttpToolsProtocol]:
    class Protocol(HttpToolsProtocol):
        """While no request is being served, a connection has limited time and bytes to bring the next one's head."""

        _deadline: asyncio.TimerHandle | None = None
        _head_bytes = 0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            if hasattr(socket, "TCP_USER_TIMEOUT"):  # Linux drops a peer that takes none of its replies for so long
                milliseconds = min(int(2000 * settings.idle_seconds), 2**31 - 1)
                transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
            self._start_deadline()

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            if self.cycle is None or self.cycle.response_complete:
                self._await_head(len(data))
            else:
                self._end_deadline()

        def _await_head(self, size: int) -> None:
            if self not in self.connections:  # it has become a WebSocket
                self._end_deadline()
                return
            # The rest of a refused body is read and thrown away, so that its sender gets to see the refusal.
            self._head_bytes += size * (self.cycle is None or self.cycle.scope is not self.scope)
            if self._head_bytes > _MOST_HEAD_BYTES:
                self.transport.abort()
            elif self._deadline is None:
                self._start_deadline()

        def connection_lost(self, exc: Exception | None) -> None:
            self._end_deadline()
            super().connection_lost(exc)

        def _start_deadline(self) -> None:
            self._deadline = self.loop.call_later(settings.upload_seconds, self.transport.abort)

        def _end_deadline(self) -> None:
            if self._deadline:
                self._deadline.cancel()
            self._deadline, self._head_bytes = None, 0

    return Protocol
