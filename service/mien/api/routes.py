"""The HTTP routes under `/v1`. They read their own bodies and options, and `openapi` describes them."""

import asyncio

import orjson
from fastapi import Request, Response
from starlette.routing import Route

from mien.analysis.analyzer import Analyzer
from mien.api.bodies import coefficients_in, uploaded_files, wrapped_image
from mien.api.replies import json_reply, png_reply
from mien.api.upload import admitted
from mien.errors import BadOption, MalformedRequest, MienError
from mien.imaging.decode import is_image
from mien.options import Options, parse_view
from mien.runtime.encoding import encode_result
from mien.runtime.pool import BORROWED_THREADS
from mien.runtime.service import Service

_MOST_MISCOUNTED = 16  # up to here, a wrong number of files is a mistake, and past it too large


class Routes:
    def __init__(self, service: Service) -> None:
        self._service, self._pool = service, service.pool
        self.all = [
            Route("/v1/analyze", self.analyze, methods=["POST"]),
            Route("/v1/analyze/batch", self.analyze_batch, methods=["POST"]),
            Route("/v1/render", self.render, methods=["POST"]),
            Route("/v1/synthesize", self.synthesize, methods=["POST"]),
            Route("/v1/compare", self.compare, methods=["POST"]),
            Route("/v1/models", self.models),
        ]

    async def analyze(self, request: Request) -> Response:
        analyzer, query = self._service.choose(request.query_params)
        options = analyzer.options(query)
        async with admitted(request, self._service) as body:
            return json_reply(await self._result(analyzer, await self._image(request, body), options))

    async def analyze_batch(self, request: Request) -> Response:
        analyzer, query = self._service.choose(request.query_params)
        options = analyzer.options(query)
        # Other callers' jobs get their turn between a batch's images.
        turns = asyncio.Semaphore(min(self._pool.workers, 1 + BORROWED_THREADS))

        async def answer(image: bytes) -> bytes:
            async with turns:
                try:
                    return await self._result(analyzer, image, options)
                except MienError as error:
                    return orjson.dumps(error.to_dict())

        async with admitted(request, self._service) as body:
            images = await self._files(request, body, self._service.settings.max_batch)
            return json_reply(b'{"results":[%b]}' % b",".join(await asyncio.gather(*map(answer, images))))

    async def render(self, request: Request) -> Response:
        analyzer, query = self._service.choose(request.query_params)
        view = parse_view(query.pop("view", None))
        analyzer.options(query)  # refused before the upload, and before a name can clash with an argument's
        async with admitted(request, self._service) as body:
            image = await self._image(request, body)
            return await self._pool.run("drawing", lambda: png_reply(analyzer.render(image, view, **query)))

    async def synthesize(self, request: Request) -> Response:
        analyzer, _ = self._service.choose(request.query_params)
        if unknown := set(request.query_params) - {"model"}:
            raise BadOption(f"Unknown option {min(unknown)!r}. The only option here is: model.")
        async with admitted(request, self._service) as body:
            return await self._pool.run("drawing", lambda: png_reply(analyzer.synthesize(coefficients_in(body))))

    async def compare(self, request: Request) -> Response:
        analyzer, query = self._service.choose(request.query_params)
        analyzer.options(query)
        async with admitted(request, self._service) as body:
            images = await self._files(request, body, _MOST_MISCOUNTED)
            if len(images) != 2:
                raise MalformedRequest(f"This route takes two parts named `file`, not {len(images)}.")
            first, second = images
            comparison = await self._pool.run("analysis", lambda: analyzer.compare(first, second, **query))
            return json_reply(comparison.to_dict())

    async def models(self, request: Request) -> Response:
        return json_reply({"models": [analyzer.model.describe() for analyzer in self._service.analyzers.values()]})

    async def _result(self, analyzer: Analyzer, image: bytes, options: Options) -> bytes:
        return await self._pool.run("analysis", lambda: encode_result(analyzer.run(image, options)))

    async def _image(self, request: Request, body: bytes) -> bytes:
        """The bytes decide before the content type does."""
        if is_image(body):
            return body
        return await self._pool.run("unpacking", lambda: wrapped_image(body, request.headers.get("content-type", "")))

    async def _files(self, request: Request, body: bytes, most: int) -> list[bytes]:
        content_type = request.headers.get("content-type", "")
        return await self._pool.run("unpacking", lambda: uploaded_files(body, content_type, most))
