"""Each HTTP call as plain data, which the sync and the async client both send."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypedDict, TypeVar

import httpx

from mien_client.errors import MienError
from mien_client.reading import read
from mien_client.results import Comparison, Model, Result

T = TypeVar("T")
Image = bytes | bytearray | memoryview | Path


class Options(TypedDict, total=False):
    fields: str | Sequence[str]
    max_faces: int
    min_face: float
    box: str | Sequence[float]
    cropped: bool
    model: str
    detector: str
    optimizer: str


@dataclass
class Call(Generic[T]):
    method: str
    path: str
    options: Mapping[str, Any]
    body: dict[str, Any]  # httpx's keyword arguments
    reader: Callable[[httpx.Response], T]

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


def models() -> Call[list[Model]]:
    return Call("GET", "/v1/models", {}, {}, lambda reply: read(list[Model], reply.json()["models"]))


def encoded(image: Image) -> bytes:
    if not isinstance(image, Image):
        raise TypeError(f"Give an encoded picture's bytes or its pathlib.Path, not {type(image).__name__}.")
    return image.read_bytes() if isinstance(image, Path) else bytes(image)


def _files(images: Iterable[Image]) -> dict[str, Any]:
    return {"files": [("file", ("image", encoded(image))) for image in images]}
