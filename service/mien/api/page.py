"""The web page, the API's reference, and two routes with which the page needs no decoder of the browser's."""

from base64 import b64encode
from importlib import resources
from typing import Annotated, Any, Literal

import cv2
import simplejpeg
from fastapi import APIRouter, Query, Request, Response

from mien.api.replies import json_reply
from mien.api.routes import served
from mien.api.upload import admitted
from mien.errors import NotAnImage, TooLarge
from mien.imaging import formats
from mien.imaging.decode import load_rgb
from mien.pipeline.options import Options
from mien.runtime.service import Service

# The page can send a picture to this server only, and no other page can frame it to borrow the camera.
# A report is shown under the same policy, and has its style and thumbnails inline.
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_LONGEST_SIDE, _QUALITY = 2560, 80
_LOOPING_GIF = b"NETSCAPE2.0"


def page_routes(service: Service) -> APIRouter:
    router, settings = APIRouter(include_in_schema=False), service.settings
    html, reference = (resources.files("mien_web").joinpath(name).read_bytes() for name in ("index.html", "docs.html"))
    options: Any = Annotated[served(Options, service), Query()]

    @router.get("/")
    async def page() -> Response:
        return Response(html, headers={"Content-Security-Policy": _POLICY}, media_type="text/html")

    @router.get("/docs")
    async def docs() -> Response:
        return Response(reference, media_type="text/html")

    @router.post("/v1/page/probe")
    async def probe(request: Request, size: int) -> dict[str, str | int]:
        """What a file is, by its first bytes, so that one that would be refused is never uploaded."""
        async with admitted(request, service) as head:
            kind = _kind(head)
        if size > (limit := settings.max_bytes if kind == "photo" else settings.max_video_bytes):
            raise TooLarge(
                f"It has {size / 1e6:,.1f} MB, and this server takes a {kind} of {limit / 1e6:,g} MB at most."
            )
        return {"kind": kind, "max_faces": settings.max_faces}

    @router.post("/v1/page/photo")
    async def photo(request: Request, query: options) -> Response:
        """The result, with the picture as it was analysed: upright, and as a `jpeg` in base64."""
        analyzer = service.analyzer_for(query)
        async with admitted(request, service) as image:
            reply = await service.pool.run("drawing", lambda: analyzer.run(image, query).to_json(jpeg=_preview(image)))
            return json_reply(reply)

    return router


def _kind(head: bytes) -> Literal["photo", "recording"]:
    if formats.is_video(head) or (formats.image_format(head) == "GIF" and _LOOPING_GIF in head):
        return "recording"
    if formats.is_image(head):
        return "photo"
    what = formats.describe(head).replace("not an image", "not a photo or a video", 1).removesuffix(" of pixels")
    raise NotAnImage(f"This is {what}. Choose a file such as a JPEG, a HEIC or an MP4.")


def _preview(image: bytes) -> str:
    rgb = load_rgb(image)
    scale = min(_LONGEST_SIDE / max(rgb.shape), 1)
    size = [max(round(scale * side), 1) for side in rgb.shape[1::-1]]
    rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return b64encode(simplejpeg.encode_jpeg(rgb, _QUALITY, colorsubsampling="420")).decode()
