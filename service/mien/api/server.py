"""The server that runs the application, and stops without dropping anybody's work."""

import asyncio
import logging
import signal
import socket
import sys
from contextlib import suppress

import uvicorn
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from mien.api.app import create_app
from mien.api.deadlines import http_protocol
from mien.api.logs import start_logging
from mien.runtime.service import Service
from mien.settings import Settings

_STREAMS_CLOSE_S, _REQUESTS_FINISH_S = 6, 15
_KEEP_ALIVE_S = 75  # longer than balancers keep an idle connection, so that they never reuse one as it closes

logger = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    start_logging(settings.log_level)
    # uvicorn raises the signal again once it has stopped, and a stop that was asked for is no failure.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit())
    _Server(Service(settings)).run()


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        self._service, settings = service, service.settings
        config = uvicorn.Config(
            create_app(service),
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            http=http_protocol(settings),
            ws=WebSocketsSansIOProtocol,
            ws_max_size=min(settings.max_frame_bytes, settings.max_bytes),
            ws_per_message_deflate=False,  # compressing a JPEG takes longer than analysing it
            ws_ping_timeout=None,  # a pong may wait behind a fast sender's frames, and idle streams end anyway
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_lame_duck=settings.drain_seconds,
            timeout_graceful_shutdown=_REQUESTS_FINISH_S,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        logger.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn cuts WebSockets off at once, so they first get the time to close with their summaries."""
        logger.info("Stopping")
        self._service.stopping.set()
        with suppress(TimeoutError):
            async with asyncio.timeout(_STREAMS_CLOSE_S):
                while any(isinstance(each, WebSocketsSansIOProtocol) for each in self.server_state.connections):
                    await asyncio.sleep(0.02)
        await super().shutdown(sockets)
