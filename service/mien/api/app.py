"""The application: its routes, and what stands before them."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware

from mien.api.guard import Guard
from mien.api.observer import Observer
from mien.api.openapi import describe
from mien.api.page import page_routes
from mien.api.probes import probe_routes
from mien.api.replies import add_error_handlers
from mien.api.routes import Routes
from mien.api.shortcut import Shortcut
from mien.api.stream import stream_route
from mien.errors import MienError
from mien.runtime.heap import return_freed_memory
from mien.runtime.service import Service

logger = logging.getLogger(__name__)


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        tasks = asyncio.create_task(_warm_up(service)), asyncio.create_task(return_freed_memory())
        yield
        for task in tasks:
            task.cancel()
        service.pool.close()

    routes, stream = [*Routes(service).all, *probe_routes(service)], stream_route(service)
    # FastAPI's own documentation page loads from a CDN, and the service needs no network.
    app = FastAPIOffline(
        title="mien",
        routes=[*routes, stream, *page_routes()],
        lifespan=lifespan,
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.openapi = lambda: describe(service)  # type: ignore[method-assign]
    add_error_handlers(app)
    app.add_middleware(Shortcut, routes=routes)
    app.add_middleware(Guard, settings=service.settings)
    if origins := service.settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Observer, metrics=service.metrics, routes={stream.path, *(route.path for route in routes)})
    return app


async def _warm_up(service: Service) -> None:
    try:
        await service.pool.run("analysis", service.warm_up)
    except MienError as error:
        logger.error("The models could not be warmed up, so /readyz will go on saying no. %s", error)
    else:
        logger.info("Ready, with %d workers and the models: %s", service.pool.workers, ", ".join(service.analyzers))
