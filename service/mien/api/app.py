"""The application, and the server that runs it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from mien.api.guard import Guard
from mien.api.replies import add_error_handlers
from mien.api.routes import http_routes
from mien.api.stream import stream_routes
from mien.runtime.service import Service
from mien.settings import Settings

logger = logging.getLogger(__name__)


def create_app(settings: Settings) -> FastAPI:
    service = Service(settings)

    async def warm_up() -> None:
        try:
            await service.pool.run(service.warm_up)
        except Exception:
            logger.exception("The models could not be warmed up, so /readyz will go on saying no.")
        else:
            logger.info("Ready, with %d workers and the models: %s", service.pool.workers, ", ".join(service.analyzers))

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        warming = asyncio.create_task(warm_up())
        yield
        warming.cancel()
        service.pool.close()

    # FastAPI's own documentation pages load from a CDN, and the service needs no network.
    app = FastAPI(title="mien", version=version("mien"), lifespan=lifespan, docs_url=None, redoc_url=None)
    app.include_router(http_routes(service))
    app.include_router(stream_routes(service))
    app.add_middleware(Guard, settings=settings)
    add_error_handlers(app)
    return app


def serve(settings: Settings) -> None:
    logging.basicConfig(format="%(levelname)s: %(message)s")
    logging.getLogger("mien").setLevel(logging.INFO)
    uvicorn.run(
        create_app(settings),
        host=settings.host,
        port=settings.port,
        access_log=False,
        ws="websockets-sansio",
        ws_max_size=settings.max_bytes,
        ws_per_message_deflate=False,  # compressing a JPEG takes longer than analysing it
        timeout_graceful_shutdown=10,
    )
