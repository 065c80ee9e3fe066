"""The client for ordinary code."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from ssl import SSLContext
from time import sleep
from typing import Self, TypeVar, Unpack

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from mien_client import calls
from mien_client.calls import Call, Image, Options
from mien_client.errors import MienError, pause_after
from mien_client.protocol import RESET, SUMMARY, BaseStream, frame_message
from mien_client.results import Comparison, FrameResult, Model, Result, Summary
from mien_client.server import Server, own_errors

T = TypeVar("T")


class Client:
    """Threads may share it. `timeout` is in seconds, for each of the `retries` + 1 attempts of a call."""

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
        self._http = httpx.Client(**self._server.http_settings)

    def analyze(self, image: Image, **options: Unpack[Options]) -> Result:
        """Every face in an encoded picture, given as bytes or a `pathlib.Path`."""
        return self._send(calls.analyze(image, options))

    def analyze_batch(self, images: Iterable[Image], **options: Unpack[Options]) -> list[Result | MienError]:
        """A result for each image, in order. A bad image gets its error in its place."""
        return self._send(calls.analyze_batch(images, options))

    def render(self, image: Image, view: str = "overlay", **options: Unpack[Options]) -> bytes:
        """A PNG of the image with its faces drawn as an `overlay`, a `synthesis` or an `avatar`."""
        return self._send(calls.render(image, view, options))

    def synthesize(self, coefficients: Iterable[float], model: str | None = None) -> bytes:
        """A PNG of the face that has these appearance coefficients."""
        return self._send(calls.synthesize(coefficients, model))

    def compare(self, first: Image, second: Image, **options: Unpack[Options]) -> Comparison:
        """How alike the largest faces of two images are."""
        return self._send(calls.compare(first, second, options))

    def models(self) -> list[Model]:
        return self._send(calls.models())

    def stream(self, mode: str = "live", fps: float | None = None, **options: Unpack[Options]) -> "Stream":
        """Follows people through frames. Their clock is the arrival time, or with `mode="every"` it runs at `fps`."""
        return Stream(self._server, {"mode": mode, "fps": fps, **options})

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _send(self, call: Call[T]) -> T:
        url, attempts = self._server.url(call.path, call.options), count()
        while True:
            try:
                with own_errors():
                    return call.read(self._http.request(call.method, url, **call.body))
            except MienError as error:
                sleep(pause_after(error, next(attempts), self._server.retries))


class Stream(BaseStream):
    """Answers every frame before it takes the next, and connects again when it must. For one thread at a time."""

    _socket: ClientConnection | None = None

    def push(self, frame: Image, time: float | None = None) -> FrameResult:
        """Analyse the next frame, taken at `time` seconds. A bad one raises MienError, and the stream goes on."""
        return self._ask(frame_message(frame, time), FrameResult)

    def summary(self) -> Summary:
        return self._ask(SUMMARY, Summary)

    def reset(self) -> None:
        """Forget everybody."""
        self.earlier.clear()
        if self._socket:
            with suppress(ConnectionClosed):
                self._socket.send(RESET)

    def close(self) -> None:
        socket, self._socket = self._socket, None
        if socket:
            socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _ask(self, message: bytes | str, wanted: type[T]) -> T:
        attempts = count()
        while True:
            try:
                with own_errors():
                    return self._exchange(message, wanted)
            except MienError as error:
                sleep(pause_after(error, next(attempts), self._server.retries))

    def _exchange(self, message: bytes | str, wanted: type[T]) -> T:
        if self._spent or not self._socket:
            self.close()
            self._socket = connect(self._url, **self._server.socket_settings).__enter__()
            self.connections += 1
        self._spent = True  # until it has answered, or a late answer would be taken for the next message's
        with suppress(ConnectionClosed):  # its last words are still there to read
            self._socket.send(message)
        while (answer := self._read(self._socket.recv(self._server.timeout), wanted)) is None:
            pass
        return answer
