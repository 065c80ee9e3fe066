"""The client for asyncio. Its methods are those of `Client` and `Stream`."""

from asyncio import sleep, timeout
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from ssl import SSLContext
from typing import Self, TypeVar, Unpack

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from mien_client import calls
from mien_client.calls import Call, Image, Options
from mien_client.errors import MienError, pause_after
from mien_client.protocol import RESET, SUMMARY, BaseStream, frame_message
from mien_client.results import Comparison, FrameResult, Model, Result, Summary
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

    async def models(self) -> list[Model]:
        return await self._send(calls.models())

    def stream(self, mode: str = "live", fps: float | None = None, **options: Unpack[Options]) -> "AsyncStream":
        return AsyncStream(self._server, {"mode": mode, "fps": fps, **options})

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
                    return call.read(await self._http.request(call.method, url, **call.body))
            except MienError as error:
                await sleep(pause_after(error, next(attempts), self._server.retries))


class AsyncStream(BaseStream):
    """Answers every frame before it takes the next, and connects again when it must. For one task at a time."""

    _socket: ClientConnection | None = None

    async def push(self, frame: Image, time: float | None = None) -> FrameResult:
        return await self._ask(frame_message(frame, time), FrameResult)

    async def summary(self) -> Summary:
        return await self._ask(SUMMARY, Summary)

    async def reset(self) -> None:
        self.earlier.clear()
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

    async def _ask(self, message: bytes | str, wanted: type[T]) -> T:
        attempts = count()
        while True:
            try:
                with own_errors():
                    return await self._exchange(message, wanted)
            except MienError as error:
                await sleep(pause_after(error, next(attempts), self._server.retries))

    async def _exchange(self, message: bytes | str, wanted: type[T]) -> T:
        if self._spent or not self._socket:
            await self.close()
            self._socket = await connect(self._url, **self._server.socket_settings)
            self.connections += 1
        self._spent = True  # until it has answered, or a late answer would be taken for the next message's
        async with timeout(self._server.timeout):
            with suppress(ConnectionClosed):  # its last words are still there to read
                await self._socket.send(message)
            while (answer := self._read(await self._socket.recv(), wanted)) is None:
                pass
        return answer
