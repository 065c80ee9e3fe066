"""The routes for whoever runs the server: health, readiness and metrics."""

import asyncio

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.routing import Route

from mien.api.replies import json_reply
from mien.errors import DeviceError, NotReady
from mien.runtime.metrics import WARMED, Level
from mien.runtime.service import Service


def probe_routes(service: Service) -> list[Route]:
    one_at_a_time = asyncio.Lock()

    async def health(request: Request) -> Response:
        return json_reply({"status": "alive"})

    async def readiness(request: Request) -> Response:
        if service.stopping.is_set():
            raise NotReady("The server is stopping. Use another one.")
        service.check_warm()
        if not all(service.metrics.by_process(WARMED)):
            raise NotReady("Some of the processes are warming up. Try again in a moment.")
        await service.try_devices()
        if service.metrics.total(Level.failed_devices):
            raise DeviceError("The GPU has failed. If that goes on, restart the server.")
        return json_reply({"status": "ready"})

    async def metrics(request: Request) -> Response:
        async with one_at_a_time:  # weighing the processes' memory takes milliseconds
            text = await asyncio.to_thread(generate_latest, service.metrics)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]
