"""The HTTP routes."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response

from mien.api.bodies import one_image, read_body, uploaded_files
from mien.api.replies import json_reply, problem_reply
from mien.errors import problem
from mien.runtime.service import Service


def http_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.post("/v1/analyze")
    async def analyze(request: Request) -> Response:
        """Every face in one image: the raw body, the multipart part `file`, or JSON `{"image": base64}`."""
        analyzer = service.analyzer_for(request.query_params)
        options, content_type = analyzer.options(request.query_params), request.headers.get("content-type", "")
        with service.requests.slot():
            body = await read_body(request, service.settings)
            result = await service.pool.run(lambda: analyzer.run(one_image(body, content_type), options))
        return json_reply(result.to_dict())

    @router.post("/v1/analyze/batch")
    async def analyze_batch(request: Request) -> Response:
        """A result for each multipart part `file`, in order. A bad file gets its error in its place."""
        analyzer = service.analyzer_for(request.query_params)
        options, content_type = analyzer.options(request.query_params), request.headers.get("content-type", "")
        # Other callers' jobs get their turn between a batch's images.
        turns = asyncio.Semaphore(service.pool.workers)

        async def answer(image: bytes) -> dict[str, Any]:
            async with turns:
                return (await service.pool.run(analyzer.attempt, image, options)).to_dict()

        with service.requests.slot():
            body = await read_body(request, service.settings)
            images = await service.pool.run(uploaded_files, body, content_type, service.settings.max_batch)
            return json_reply({"results": await asyncio.gather(*map(answer, images))})

    @router.get("/v1/models")
    async def models() -> Response:
        """The resident models, with their accuracy, training data and terms."""
        return json_reply({"models": [analyzer.model.describe() for analyzer in service.analyzers.values()]})

    @router.get("/healthz")
    async def health() -> Response:
        """The process is alive."""
        return json_reply({"status": "alive"})

    @router.get("/readyz")
    async def readiness() -> Response:
        """The models are loaded and warm, and their device works."""
        if not service.ready:
            return problem_reply(problem(503, "not_ready", "The models are warming up. Try again in a moment."))
        await service.check_devices()
        return json_reply({"status": "ready"})

    return router
