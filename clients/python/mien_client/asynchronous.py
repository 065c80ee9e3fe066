"""The client for asyncio. Its methods are those of `Client` and `Stream`."""

from asyncio import sleep, timeout, to_thread
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import aclosing, suppress
from functools import partial
from itertools import count
from ssl import SSLContext
from typing import Self, TypeVar, Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from mien_client import calls
from mien_client.calls import Call, Image, Options, StreamOptions, Video, VideoOptions
from mien_client.errors import MienError, pause_after
from mien_client.protocol import END, RESET, SUMMARY, BaseStream
from mien_client.results import Comparison, FrameResult, Model, Progress, Result, Summary
from mien_client.server import Server, own_errors

T = TypeVar("T")


class AsyncClient:
    """Tasks may share it. `timeout` is in seconds, for each of the `retries` + 1 attempts of a call."""

    def __init__(
        self,
        url: str = "http://localhost:8000",
        api_key: str | None = None,
        *,
        timeout: float = 30,
        retries: int = 5,
        tls: SSLContext | None = None,
    ) -> None:
        self._server = Server(url, api_key, timeout, retries, tls)
        self._http = httpx.AsyncClient(**self._server.http_settings)

    async def analyze(self, image: Image, **options: Unpack[Options]) -> Result:
        return await self._send(calls.analyze(image, options))

    async def analyze_batch(self, images: Iterable[Image], **options: Unpack[Options]) -> list[Result | MienError]:
        return await self._send(calls.analyze_batch(images, options))

    async def render(self, image: Image, view: str = "overlay", **options: Unpack[Options]) -> bytes:
        return await self._send(calls.render(image, view, options))

    async def synthesize(self, coefficients: Iterable[float], model: str | None = None) -> bytes:
        return await self._send(calls.synthesize(coefficients, model))

    async def compare(self, first: Image, second: Image, **options: Unpack[Options]) -> Comparison:
        return await self._send(calls.compare(first, second, options))

    async def analyze_video(
        self, video: Video, frames: bool = True, **options: Unpack[VideoOptions]
    ) -> AsyncIterator[FrameResult | Progress | Summary]:
        async with aclosing(await self._send(calls.video(video, frames, options))) as reply:
            with own_errors():
                async for line in reply.aiter_lines():
                    yield calls.read_line(line)

    async def models(self) -> list[Model]:
        return await self._send(calls.models())

    def stream(
        self, mode: str = "live", fps: float | None = None, input: str = "image", **options: Unpack[StreamOptions]
    ) -> "AsyncStream":
        return AsyncStream(self._server, {"mode": mode, "fps": fps, "input": input, **options})

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    async def _send(self, call: Call[T]) -> T:
        url, attempts = self._server.url(call.path, call.options), count()
        while True:
            try:
                with own_errors():
                    body = {"content": _off_the_loop(call.chunks())} if call.chunks else call.body
                    reply = await self._http.send(self._http.build_request(call.method, url, **body), stream=True)
                    if not (call.chunks and reply.is_success):
                        await reply.aread()
                    return call.read(reply)
            except MienError as error:
                await sleep(pause_after(error, next(attempts), self._server.retries))


async def _off_the_loop(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await to_thread(next, chunks, b""):
        yield chunk


class AsyncStream(BaseStream):
    """Connects again when it must. For one task at a time."""

    _socket: ClientConnection | None = None

    async def push(self, frame: Image, time: float | None = None, size: tuple[int, int] | None = None) -> FrameResult:
        self._check_pushable()
        (message,) = self._messages(frame, time, size)

        async def exchange(socket: ClientConnection) -> FrameResult:
            self._count(message)
            with suppress(ConnectionClosed):  # its last words are still there to read
                await socket.send(message)
            while not self._answers_last(await self._receive(socket, self._server.timeout)):
                pass
            return self._pushed()

        return await self._attempt(exchange)

    async def send(self, data: Image, time: float | None = None, size: tuple[int, int] | None = None) -> None:
        async def send_all(socket: ClientConnection) -> None:
            await self._read_ahead(socket)
            for message in self._messages(data, time, size):
                self._count(message)
                await socket.send(message)
                self._sent_ahead(message)

        await self._attempt(send_all)

    async def results(self) -> list[FrameResult | MienError]:
        if self._socket:
            with suppress(ConnectionClosed):
                await self._read_ahead(self._socket)
        return self._taken()

    async def summary(self) -> Summary:
        return await self._attempt(partial(self._ask, SUMMARY))

    async def end(self) -> Summary:
        return await self._attempt(partial(self._ask, END))

    async def reset(self) -> None:
        self.earlier.clear()
        self._checkpoint = None
        if self._socket:
            with suppress(ConnectionClosed):
                await self._socket.send(RESET)

    async def close(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            await socket.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *failure: object) -> None:
        await self.close()

    async def _ask(self, command: str, socket: ClientConnection) -> Summary:
        with suppress(ConnectionClosed):
            await socket.send(command)
        while not isinstance(answer := self._read(await self._receive(socket, self._server.timeout)), Summary):
            pass
        return answer

    async def _read_ahead(self, socket: ClientConnection) -> None:
        with suppress(TimeoutError):
            while True:
                self._answers_last(await self._receive(socket, 0))

    async def _receive(self, socket: ClientConnection, seconds: float) -> str | bytes:
        async with timeout(seconds):
            return await socket.recv()

    async def _attempt(self, action: Callable[[ClientConnection], Awaitable[T]]) -> T:
        attempts = count()
        while True:
            try:
                with own_errors():
                    if not self._socket:
                        self._socket = await connect(self._url, **self._server.socket_settings)
                        with suppress(ConnectionClosed):  # its last words are still there to read
                            for message in self._opened(self._socket.response.headers if self._socket.response else {}):
                                await self._socket.send(message)
                    return await action(self._socket)
            except MienError as error:
                if error.status is None or error.closing:  # a late answer would be taken for the next message's
                    await self.close()
                    self._lost(error)
                await sleep(pause_after(error, next(attempts), self._server.retries))
