"""The routes for whoever runs the server: health, readiness and metrics."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.routing import Route

from mien.api.replies import NotReady, json_reply
from mien.runtime.service import Service


def probe_routes(service: Service) -> list[Route]:
    async def health(request: Request) -> Response:
        return json_reply({"status": "alive"})

    async def readiness(request: Request) -> Response:
        if service.stopping.is_set():
            raise NotReady("The server is stopping. Use another one.")
        if not service.warm:
            raise NotReady("The models are warming up. Try again in a moment.")
        await service.check_devices()
        return json_reply({"status": "ready"})

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]
