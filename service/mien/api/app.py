"""The application: its routes, and what stands before them."""

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware

from mien.api.guard import KeyGuard, OriginGuard
from mien.api.observer import Observer
from mien.api.openapi import describe
from mien.api.page import page_routes
from mien.api.probes import probe_routes
from mien.api.replies import add_error_handlers
from mien.api.routes import Routes
from mien.api.shortcut import Shortcut
from mien.api.stream import stream_route
from mien.runtime.service import Service

ROUTES = (
    *(f"/v1/{name}" for name in ("analyze", "analyze/batch", "render", "synthesize", "compare", "models", "stream")),
    *("/healthz", "/readyz", "/metrics"),
)


def create_app(service: Service) -> FastAPI:
    routes, stream = [*Routes(service).all, *probe_routes(service)], stream_route(service)
    # FastAPI's own documentation page loads from a CDN, and the service needs no network.
    app = FastAPIOffline(
        title="mien",
        routes=[*routes, stream, *page_routes()],
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.openapi = lambda: describe(service)  # type: ignore[method-assign]
    add_error_handlers(app)
    app.add_middleware(Shortcut, routes=routes)
    if service.settings.keys:
        app.add_middleware(KeyGuard, settings=service.settings)
    if origins := service.settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    app.add_middleware(OriginGuard, settings=service.settings)
    app.add_middleware(Observer, metrics=service.metrics)
    return app
