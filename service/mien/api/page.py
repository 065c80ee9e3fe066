"""The webcam page and the JavaScript client."""

from importlib import resources

from fastapi import Request, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

# The page can send a picture to this server only, and no other page can frame it to borrow the camera.
_POLICY = "default-src 'self'; img-src 'self' blob:; media-src 'self' blob:; frame-ancestors 'none'"


def page_routes() -> list[BaseRoute]:
    html = resources.files("mien_web").joinpath("index.html").read_bytes()

    async def page(request: Request) -> Response:
        return Response(html, headers={"Content-Security-Policy": _POLICY}, media_type="text/html")

    return [Route("/", page), Mount("/static", StaticFiles(packages=[("mien_web", "static")]))]
