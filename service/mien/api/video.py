"""The route for whole recordings."""

from collections.abc import AsyncIterator, Generator
from contextlib import AsyncExitStack
from dataclasses import dataclass
from time import monotonic
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from mien.api.replies import error_message, problems
from mien.api.routes import FILE, form, request_body, served
from mien.api.upload import spooled, while_connected
from mien.effort import expect
from mien.errors import MienError
from mien.imaging.video.reader import Video
from mien.pipeline.options import StreamOptions
from mien.results import Note, Record
from mien.runtime.admission import Hold, decoder_bytes
from mien.runtime.metrics import Count
from mien.runtime.pool import Turn
from mien.runtime.service import Service
from mien.stream import Stream

_JSON_LINES = "application/x-ndjson"
_HEADERS = [(b"content-type", _JSON_LINES.encode())]
# A reply that has nothing to say sends a space this often, so that no proxy takes it for dead.
_SILENCE_S = 10
_PROGRESS_S = 0.25


class VideoOptions(StreamOptions):
    frames: bool = Field(
        default=True,
        description="`false`: send only the summary, which needs fewer frames. With `notes`, every frame is still "
        "analysed, and `progress` lines bring the notes.",
    )


@dataclass(kw_only=True)
class _Progress(Record):
    type: str = "progress"
    time: float = 0.0
    duration_s: float | None  # if the file states it
    notes: list[Note]


class _Lines(Response):
    """Sends what a recording's analysis yields, and then frees what that took."""

    def __init__(self, first: bytes, rest: AsyncIterator[bytes], taken: AsyncExitStack) -> None:
        self._first, self._rest, self._taken = first, rest, taken
        self.background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        last = b""
        async with self._taken:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            try:
                with while_connected(receive):
                    await send({"type": "http.response.body", "body": self._first, "more_body": True})
                    async for lines in self._rest:
                        await send({"type": "http.response.body", "body": lines, "more_body": True})
            except ClientDisconnect:
                return
            except MienError as error:
                last = error_message(error) + b"\n"
        await send({"type": "http.response.body", "body": last})


def video_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Video"], responses=problems(400, 401, 403, 408, 413, 415, 422, 503))
    options: Any = Annotated[served(VideoOptions, service), Query()]
    body = request_body(form(FILE) | {"application/octet-stream": {"schema": FILE}})
    lines = {"type": "string", "description": "A `FrameResult` a line, then the `Summary`, then any problem."}

    @router.post(
        "/video",
        response_class=Response,
        responses={200: {"content": {_JSON_LINES: {"schema": lines}}}},
        openapi_extra=body,
    )
    async def video(request: Request, query: options) -> Response:
        """A recording, such as an MP4 or a WebM. The results are sent as they are ready."""
        stream = Stream(service.analyzer_for(query).model, query)
        async with AsyncExitStack() as taken:
            file = await taken.enter_async_context(spooled(request, service))
            taken.enter_context(service.streams.slot())
            hold, turn = taken.enter_context(service.memory.share()), Turn(service.pool)
            analysis = _analyse(service, file, stream, query, hold)
            taken.callback(turn.finally_run, analysis.close)
            rest = _joined(turn.iterate("analysis", analysis))
            with while_connected(request.receive):
                first = await anext(rest)  # so that a file without a frame gets a status of its own
            return _Lines(first, rest, taken.pop_all())

    return router


def _analyse(
    service: Service, file: BinaryIO, stream: Stream, options: VideoOptions, hold: Hold
) -> Generator[bytes, None, None]:
    """It runs on a worker, and yields after each frame, if only nothing."""
    progress, told_at, analysed = _Progress(duration_s=None, notes=[]), 0.0, False

    def tell() -> bytes:
        line = progress.to_json() + b"\n" if options.notes and not options.frames else b""
        progress.notes.clear()
        return line

    try:
        with Video(file) as video:
            progress.duration_s = video.frame_count and video.frame_count / video.fps
            for frame in video.frames(thin=not (options.frames or options.notes)):
                hold(decoder_bytes(frame.pixels))
                result, analysed = stream.push(frame), True
                service.metrics.add(Count.frames)
                progress.time = result.time
                progress.notes += result.notes or ()
                yield result.to_json() + b"\n" if options.frames else b""
                if monotonic() - told_at > _PROGRESS_S:
                    told_at = monotonic()
                    yield tell()
                expect(pixels=frame.pixels)
    except MienError:
        if analysed:
            yield tell() + stream.summary().to_json() + b"\n"
        raise
    yield tell() + stream.summary().to_json() + b"\n"


async def _joined(slices: AsyncIterator[list[bytes]]) -> AsyncIterator[bytes]:
    spoke_at = None
    async for lines in slices:
        if (text := b"".join(lines)) or spoke_at is None or monotonic() - spoke_at > _SILENCE_S:
            yield text or b" " * (spoke_at is not None)
            spoke_at = monotonic()
