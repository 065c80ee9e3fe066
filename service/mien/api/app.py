"""The application: its routes, and what stands before them."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles

from mien.api.guard import KeyGuard, OriginGuard
from mien.api.observer import Observer
from mien.api.page import page_routes
from mien.api.probes import probe_routes
from mien.api.replies import EXCEPTION_HANDLERS
from mien.api.reports import report_routes
from mien.api.routes import analysis_routes
from mien.api.shortcut import Shortcut
from mien.api.stream import stream_routes
from mien.api.video import video_routes
from mien.runtime.service import Service

_V1 = "analyze", "analyze/batch", "render", "synthesize", "compare", "models", "video", "stream", "report"
ROUTES = *(f"/v1/{name}" for name in (*_V1, "page/probe", "page/photo")), "/healthz", "/readyz", "/metrics"

_INTRODUCTION = """Face analysis for photos and video. No image is kept or logged.

Coordinates are 0-based pixels of the upright image, and angles are degrees. Errors are RFC 9457 problem documents,
with a stable `code` and a `detail` that names the cause and the remedy. Every reply has an `X-Request-ID`."""


def create_app(service: Service) -> FastAPI:
    settings = service.settings
    app = FastAPI(
        title="mien",
        version=version("mien"),
        description=_INTRODUCTION,
        docs_url=None,  # it would load from a CDN, and the service needs no network
        redoc_url=None,
        exception_handlers=EXCEPTION_HANDLERS,
        generate_unique_id_function=lambda route: route.name,
    )
    key = [Security(HTTPBearer(scheme_name="key", auto_error=False))] if settings.keys else []  # `KeyGuard` checks it
    app.include_router(routes := analysis_routes(service), dependencies=key)
    app.include_router(video_routes(service), dependencies=key)
    app.include_router(report_routes(service), dependencies=key)
    app.include_router(stream_routes(service, key))
    app.include_router(probe_routes(service))
    app.include_router(page_routes(service))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(packages=[("mien_web", "static")]))

    busiest: Any = routes.routes[0]
    app.add_middleware(Shortcut, path=busiest.path, endpoint=busiest.endpoint)
    if settings.keys:
        app.add_middleware(KeyGuard, settings=settings)
    if settings.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "X-Request-ID"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    app.add_middleware(OriginGuard, settings=settings)
    app.add_middleware(Observer, metrics=service.metrics)
    return app
