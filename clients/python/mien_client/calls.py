"""Each HTTP call as plain data, which the sync and the async client both send."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

import httpx

from mien_client.errors import MienError
from mien_client.reading import read
from mien_client.results import Comparison, FrameResult, Model, Progress, Result, Summary

T = TypeVar("T")
Image = bytes | bytearray | memoryview | Path
Video = Image

_CHUNK_BYTES = 1 << 20


class Options(TypedDict, total=False):
    fields: str | Sequence[str]
    max_faces: int
    min_face: float
    min_score: float
    box: str | Sequence[float]
    cropped: bool
    model: str
    detector: str
    optimizer: str


class VideoOptions(Options, total=False):
    participant: str


class StreamOptions(VideoOptions, total=False):
    width: int
    height: int


@dataclass
class Call(Generic[T]):
    method: str
    path: str
    options: Mapping[str, Any]
    body: dict[str, Any]  # httpx's keyword arguments
    reader: Callable[[httpx.Response], T]
    chunks: Callable[[], Iterator[bytes]] | None = None  # a long body in place of `body`; its reply is left unread

    def read(self, reply: httpx.Response) -> T:
        if not reply.is_success:
            raise MienError.from_reply(reply.status_code, reply.headers, reply.content)
        return self.reader(reply)


def analyze(image: Image, options: Options) -> Call[Result]:
    return Call("POST", "/v1/analyze", options, {"content": encoded(image)}, lambda reply: read(Result, reply.json()))


def analyze_batch(images: Iterable[Image], options: Options) -> Call[list[Result | MienError]]:
    def results(reply: httpx.Response) -> list[Result | MienError]:
        documents = reply.json()["results"]
        return [MienError.from_problem(each) if "code" in each else read(Result, each) for each in documents]

    return Call("POST", "/v1/analyze/batch", options, _files(images), results)


def render(image: Image, view: str, options: Options) -> Call[bytes]:
    return Call("POST", "/v1/render", {"view": view, **options}, {"content": encoded(image)}, httpx.Response.read)


def synthesize(coefficients: Iterable[float], model: str | None) -> Call[bytes]:
    body = {"json": {"coefficients": [float(each) for each in coefficients]}}
    return Call("POST", "/v1/synthesize", {"model": model}, body, httpx.Response.read)


def compare(first: Image, second: Image, options: Options) -> Call[Comparison]:
    return Call("POST", "/v1/compare", options, _files([first, second]), lambda reply: read(Comparison, reply.json()))


def video(source: Video, frames: bool, options: VideoOptions) -> Call[httpx.Response]:
    def chunks() -> Iterator[bytes]:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")

    next(chunks(), None)  # a file that cannot be read is no fault of the server's
    return Call("POST", "/v1/video", {"frames": frames, **options}, {}, lambda reply: reply, chunks)


def read_line(line: str) -> FrameResult | Progress | Summary:
    if (message := json.loads(line))["type"] == "error":
        raise MienError.from_problem(message)
    kinds: dict[str, type[Any]] = {"result": FrameResult, "progress": Progress, "summary": Summary}
    return read(kinds[message["type"]], message)


def models() -> Call[list[Model]]:
    return Call("GET", "/v1/models", {}, {}, lambda reply: read(list[Model], reply.json()["models"]))


def encoded(image: Image) -> bytes:
    if not isinstance(image, Image):
        raise TypeError(f"Give an encoded picture's bytes or its pathlib.Path, not {type(image).__name__}.")
    return image.read_bytes() if isinstance(image, Path) else bytes(image)


def _files(images: Iterable[Image]) -> dict[str, Any]:
    return {"files": [("file", ("image", encoded(image))) for image in images]}
