"""Runs the application in each of the server's processes, and stops it without dropping anybody's work."""

import asyncio
import logging
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import partial

import uvicorn

from mien.api.app import ROUTES, create_app
from mien.api.logs import start_logging
from mien.api.protocols import HttpProtocol, WebSocketProtocol
from mien.errors import MienError
from mien.runtime.metrics import Level, Metrics
from mien.runtime.service import Service, count_processes, preload
from mien.runtime.supervisor import COMPILED, Supervisor
from mien.runtime.system import allow_more_files, return_freed_memory
from mien.settings import Settings

_STREAMS_CLOSE_S, _REQUESTS_FINISH_S = 6, 15
_KEEP_ALIVE_S = 75  # longer than balancers keep an idle connection, so that they never reuse one as it closes
_BACKLOG = 2048

logger = logging.getLogger(__name__)


def serve(settings: Settings) -> None:
    start_logging(settings.log_level)
    allow_more_files()
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    preload(settings)
    return_freed_memory()
    with socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG) as listener:
        host, port = listener.getsockname()[:2]
        logger.info("Listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        supervisor = Supervisor(listener, Metrics(ROUTES, count_processes(settings)), partial(_serve, settings))
        supervisor.run(settings.drain_seconds, _STREAMS_CLOSE_S + _REQUESTS_FINISH_S + 2)


def _serve(settings: Settings, metrics: Metrics, channel: socket.socket) -> None:
    start_logging(settings.log_level)
    try:
        service = Service(settings, metrics)
    except MienError as error:
        logger.error("%s", error)
        sys.exit(1)
    _Server(service, channel).run(sockets=[])


class _Server(uvicorn.Server):
    """It has no port of its own: its connections come down the channel."""

    def __init__(self, service: Service, channel: socket.socket) -> None:
        self._service, self._channel, settings = service, channel, service.settings
        self._compiled, self._tasks = asyncio.Event(), set[asyncio.Task[object]]()
        config = uvicorn.Config(
            create_app(service),
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            ws=WebSocketProtocol,
            ws_max_size=settings.most_frame_bytes,
            ws_per_message_deflate=False,  # compressing a JPEG takes longer than analysing it
            ws_ping_timeout=None,  # a pong may wait behind a fast sender's frames, and idle streams end anyway
            timeout_keep_alive=_KEEP_ALIVE_S,
            timeout_lame_duck=settings.drain_seconds,
            timeout_graceful_shutdown=_REQUESTS_FINISH_S,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._housekeeping = asyncio.create_task(self._service.keep_house(self._compiled))
        asyncio.get_running_loop().add_reader(self._channel, self._take)

    def _take(self) -> None:
        message = b""
        with suppress(ConnectionError):
            message, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not message:  # the supervisor was killed, and so is the server
            os.kill(os.getpid(), signal.SIGKILL)
        if message == COMPILED:
            self._compiled.set()
        for descriptor in descriptors:
            task = asyncio.create_task(self._adopt(socket.socket(fileno=descriptor)))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _adopt(self, connection: socket.socket) -> None:
        protocol = partial(HttpProtocol, self.config, self.server_state, {"service": self._service})
        with suppress(OSError):  # it has already left
            await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn cuts WebSockets off at once, so they first get the time to close with their summaries."""
        self._housekeeping.cancel()
        self._service.stop()
        metrics = self._service.metrics
        with suppress(TimeoutError):
            async with asyncio.timeout(_STREAMS_CLOSE_S):
                while metrics.by_process(Level.streams)[metrics.own]:
                    await asyncio.sleep(0.02)
        await super().shutdown(sockets)
        await asyncio.sleep(0.1)  # for the replies to the requests that ran out of time
