"""The HTTP routes under `/v1`. They read their own bodies, since the bytes and not the content type say what one is."""

import asyncio
from base64 import b64encode
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, create_model
from typing_extensions import TypedDict

from mien.aam.synthesis import mean_photo
from mien.analyzer import Analyzer
from mien.api.bodies import Upload, coefficients_in, uploaded_files, wrapped_image
from mien.api.replies import Problem, json_reply, png_reply, problems
from mien.api.upload import admitted
from mien.errors import MalformedRequest, MienError
from mien.imaging.formats import is_image
from mien.pipeline import comparison
from mien.pipeline.model import Description
from mien.pipeline.options import MOST_FACES, Options, Strict, View
from mien.pipeline.outputs import Result
from mien.results import Comparison
from mien.runtime.pool import BORROWED_THREADS
from mien.runtime.service import Service

_MOST_MISCOUNTED = 16  # up to here, a wrong number of files is a mistake, and past it too large
FILE = {"type": "string", "format": "binary"}
_PNG: dict[int | str, Any] = {200: {"content": {"image/png": {"schema": FILE}}}}


class Results(TypedDict):
    results: list[Result | Problem]


class Models(TypedDict):
    models: list[Description]


class RenderOptions(Options):
    view: View = Field("overlay", description="Boxes, meshes and labels; the model's synthesis; or avatars.")


def analysis_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Analysis"], responses=problems(400, 401, 403, 408, 413, 415, 422, 503))
    pool, settings = service.pool, service.settings
    photo = b64encode(mean_photo(service.analyzers["default"].model.fitter.appearance, 72)).decode()
    base64 = {"type": "string", "description": "Base64, plain or URL-safe, or a data URI. Never a path or a URL."}
    # /docs offers the first, and only that has an example that runs as it stands.
    one_image = _json("image", base64, photo) | form(FILE) | {"application/octet-stream": {"schema": FILE}}
    options: Any = Annotated[served(Options, service), Query()]
    render_options: Any = Annotated[served(RenderOptions, service), Query()]
    model_option: Any = Annotated[create_model("Model", __base__=Strict, model=model_field(service)), Query()]

    @router.post("/analyze", response_model=Result, openapi_extra=request_body(one_image))
    async def analyze(request: Request, query: options) -> Response:
        """Every face in one image: JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or PNM. No face is an empty list."""
        analyzer = service.analyzer_for(query)
        async with admitted(request, service) as body:
            return json_reply(await result(analyzer, await image_in(request, body), query))

    @router.post("/analyze/batch", response_model=Results, openapi_extra=request_body(_files(1, settings.max_batch)))
    async def analyze_batch(request: Request, query: options) -> Response:
        """Several images. The results are in order, and a bad file gets its problem in its place."""
        analyzer = service.analyzer_for(query)
        # Other callers' jobs get their turn between a batch's images.
        turns = asyncio.Semaphore(min(pool.workers, 1 + BORROWED_THREADS))

        async def answer(file: Upload) -> bytes:
            async with turns:
                try:
                    return await result(analyzer, file.data, query)
                except MienError as error:
                    return orjson.dumps(error.to_dict())

        async with admitted(request, service) as body:
            files = await files_in(request, body, settings.max_batch)
            return json_reply(b'{"results":[%b]}' % b",".join(await asyncio.gather(*map(answer, files))))

    @router.post("/render", response_class=Response, responses=_PNG, openapi_extra=request_body(one_image))
    async def render(request: Request, query: render_options) -> Response:
        """The image with its faces drawn."""
        analyzer = service.analyzer_for(query)
        async with admitted(request, service) as body:
            image = await image_in(request, body)
            return await pool.run("drawing", lambda: png_reply(analyzer.render(image, **dict(query))))

    numbers = _json("coefficients", {"type": "array", "items": {"type": "number"}}, [1.5, -0.8, 0.4])

    @router.post("/synthesize", response_class=Response, responses=_PNG, openapi_extra=request_body(numbers))
    async def synthesize(request: Request, query: model_option) -> Response:
        """The face that has these appearance coefficients. Those left out at the end are zero."""
        analyzer = service.analyzers[query.model]
        async with admitted(request, service) as body:
            return await pool.run("drawing", lambda: png_reply(analyzer.synthesize(coefficients_in(body))))

    @router.post("/compare", response_model=Comparison, openapi_extra=request_body(_files(2, 2)))
    async def compare(request: Request, query: options) -> Response:
        """How alike the largest faces of two images are. Nothing is stored. It is not fit for authentication."""
        analyzer = service.analyzer_for(query)
        async with admitted(request, service) as body:
            if len(files := await files_in(request, body, _MOST_MISCOUNTED)) != 2:
                raise MalformedRequest(f"This route takes two parts named `file`, not {len(files)}.")
            (first, second), names = zip(*files, strict=True)
            alike = await pool.run("analysis", lambda: comparison.compare(analyzer.model, first, second, query, names))
            return json_reply(alike.to_json())

    @router.get("/models", response_model=Models)
    async def models() -> Response:
        """The resident models, with their accuracy, data and terms."""
        return json_reply(orjson.dumps({"models": [each.model.description() for each in service.analyzers.values()]}))

    async def result(analyzer: Analyzer, image: bytes, query: Options) -> bytes:
        return await pool.run("analysis", lambda: analyzer.run(image, query).to_json())

    async def image_in(request: Request, body: bytes) -> bytes:
        if is_image(body):
            return body
        return await pool.run("unpacking", lambda: wrapped_image(body, request.headers.get("content-type", "")))

    async def files_in(request: Request, body: bytes, most: int) -> list[Upload]:
        return await pool.run("unpacking", lambda: uploaded_files(body, request.headers.get("content-type", ""), most))

    return router


def served(kind: type[Options], service: Service) -> type[Any]:
    """The same options, with this server's models and its limit on faces."""
    usual, most = Options.model_fields["max_faces"], min(service.settings.max_faces, MOST_FACES)
    max_faces = int, Field(min(usual.default, most), ge=1, le=most, description=usual.description)
    return create_model(kind.__name__, __base__=kind, model=model_field(service), max_faces=max_faces)


def model_field(service: Service) -> Any:
    return Literal[tuple(service.analyzers)], Field("default", description="A resident model's name.")


def request_body(content: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": content}}


def _json(name: str, schema: dict[str, Any], example: Any) -> dict[str, Any]:
    return {"application/json": {"schema": _having(name, schema), "example": {name: example}}}


def _files(fewest: int, most: int) -> dict[str, Any]:
    return form({"type": "array", "items": FILE, "minItems": fewest, "maxItems": most})


def form(schema: dict[str, Any]) -> dict[str, Any]:
    return {"multipart/form-data": {"schema": _having("file", schema)}}


def _having(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": {name: schema}, "required": [name]}
