"""The client for ordinary code."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import count
from ssl import SSLContext
from time import sleep
from typing import Self, TypeVar, Unpack

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from mien_client import calls
from mien_client.calls import Call, Image, Options, StreamOptions, Video, VideoOptions
from mien_client.errors import MienError, pause_after
from mien_client.protocol import END, RESET, SUMMARY, BaseStream
from mien_client.results import Comparison, FrameResult, Model, Progress, Result, Summary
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

    def analyze_video(
        self, video: Video, frames: bool = True, **options: Unpack[VideoOptions]
    ) -> Iterator[FrameResult | Progress | Summary]:
        """A result for each frame of a recording, as they come, and then the summary. Damage raises after that."""
        with closing(self._send(calls.video(video, frames, options))) as reply, own_errors():
            yield from map(calls.read_line, reply.iter_lines())

    def models(self) -> list[Model]:
        return self._send(calls.models())

    def stream(
        self, mode: str = "live", fps: float | None = None, input: str = "image", **options: Unpack[StreamOptions]
    ) -> "Stream":
        """Follows people through frames. Their clock is the arrival time, or with `mode="every"` it runs at `fps`."""
        return Stream(self._server, {"mode": mode, "fps": fps, "input": input, **options})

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
                    body = {"content": call.chunks()} if call.chunks else call.body
                    reply = self._http.send(self._http.build_request(call.method, url, **body), stream=True)
                    if not (call.chunks and reply.is_success):
                        reply.read()
                    return call.read(reply)
            except MienError as error:
                sleep(pause_after(error, next(attempts), self._server.retries))


class Stream(BaseStream):
    """Connects again when it must. For one thread at a time."""

    _socket: ClientConnection | None = None

    def push(self, frame: Image, time: float | None = None, size: tuple[int, int] | None = None) -> FrameResult:
        """Analyse a picture, taken at `time` seconds. A bad one raises MienError, and the stream goes on."""
        self._check_pushable()
        (message,) = self._messages(frame, time, size)

        def exchange(socket: ClientConnection) -> FrameResult:
            self._count(message)
            with suppress(ConnectionClosed):  # its last words are still there to read
                socket.send(message)
            while not self._answers_last(socket.recv(self._server.timeout)):
                pass
            return self._pushed()

        return self._attempt(exchange)

    def send(self, data: Image, time: float | None = None, size: tuple[int, int] | None = None) -> None:
        """Send a frame or a piece ahead, without waiting for its answers. `size` is that of a raw frame."""

        def send_all(socket: ClientConnection) -> None:
            self._read_ahead(socket)
            for message in self._messages(data, time, size):
                self._count(message)
                socket.send(message)
                self._sent_ahead(message)

        self._attempt(send_all)

    def results(self) -> list[FrameResult | MienError]:
        """The answers to `send` that have come since the last call."""
        if self._socket:
            with suppress(ConnectionClosed):
                self._read_ahead(self._socket)
        return self._taken()

    def summary(self) -> Summary:
        return self._attempt(partial(self._ask, SUMMARY))

    def end(self) -> Summary:
        """Wait for every answer, also to the frames that the decoder still holds. `results` then has them."""
        return self._attempt(partial(self._ask, END))

    def reset(self) -> None:
        """Forget everybody."""
        self.earlier.clear()
        self._checkpoint = None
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

    def _ask(self, command: str, socket: ClientConnection) -> Summary:
        with suppress(ConnectionClosed):
            socket.send(command)
        while not isinstance(answer := self._read(socket.recv(self._server.timeout)), Summary):
            pass
        return answer

    def _read_ahead(self, socket: ClientConnection) -> None:
        with suppress(TimeoutError):
            while True:
                self._answers_last(socket.recv(0))

    def _attempt(self, action: Callable[[ClientConnection], T]) -> T:
        attempts = count()
        while True:
            try:
                with own_errors():
                    if not self._socket:
                        self._socket = connect(self._url, **self._server.socket_settings).__enter__()
                        with suppress(ConnectionClosed):  # its last words are still there to read
                            for message in self._opened(self._socket.response.headers if self._socket.response else {}):
                                self._socket.send(message)
                    return action(self._socket)
            except MienError as error:
                if error.status is None or error.closing:  # a late answer would be taken for the next message's
                    self.close()
                    self._lost(error)
                sleep(pause_after(error, next(attempts), self._server.retries))
