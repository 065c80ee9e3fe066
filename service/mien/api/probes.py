"""The routes for whoever runs the server: health, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from mien.api.replies import problems
from mien.errors import DeviceError, NotReady
from mien.runtime.metrics import WARMED, Level
from mien.runtime.service import Service


def probe_routes(service: Service) -> APIRouter:
    router, one_at_a_time = APIRouter(tags=["Operations"]), asyncio.Lock()

    @router.get("/healthz")
    async def health() -> dict[str, str]:
        """The server answers."""
        return {"status": "alive"}

    @router.get("/readyz", responses=problems(503))
    async def readiness() -> dict[str, str]:
        """The models are warm, their device works, and the server is not stopping."""
        if service.stopping.is_set():
            raise NotReady("The server is stopping. Use another one.")
        service.check_warm()
        if not all(service.metrics.by_process(WARMED)):
            raise NotReady("Some of the processes are warming up. Try again in a moment.")
        await service.try_devices()
        if service.metrics.total(Level.failed_devices):
            raise DeviceError("The GPU has failed. If that goes on, restart the server.")
        return {"status": "ready"}

    @router.get("/metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        """In Prometheus's text format."""
        async with one_at_a_time:  # weighing the processes' memory takes milliseconds
            text = await asyncio.to_thread(generate_latest, service.metrics)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
