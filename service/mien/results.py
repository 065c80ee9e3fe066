"""What an analysis returns. A part that was not asked for is None, and is left out of `to_dict`."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mien.geometry import Array

# Decimal places in JSON, where they are not 4.
_DECIMALS = {"landmarks": 2, "landmarks_3d": 2, "box": 2, "eyes": 2, "coefficients": 3, "elapsed_ms": 2}


class Size(NamedTuple):
    width: int
    height: int


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


class Pose(NamedTuple):
    yaw: float
    pitch: float
    roll: float
    label: str
    probability: float


class Label(NamedTuple):
    label: str
    probability: float


class Age(NamedTuple):
    years: float
    label: str
    probability: float


class Expression(NamedTuple):
    label: str
    probability: float
    scores: dict[str, float]


class Eyes(NamedTuple):
    """The centres of the eyes on the image's left and right."""

    left: Array
    right: Array


class Fit(NamedTuple):
    """The quality measures of thesis 5.5.2. Errors are in units of the texture's contrast."""

    optimizer: str
    evaluations: int
    texture_similarity: float
    shape_deformation: float
    error_energy: float
    largest_error: float
    blobs: int
    blob_compactness: float
    blob_coverage: float
    blob_energy: float
    blob_error: float


class Signals(NamedTuple):
    facing: bool
    talking: bool
    eyes_open: bool


class Event(NamedTuple):
    type: str
    track: int
    time: float


class _Record:
    def to_dict(self, lists: bool = True) -> dict[str, Any]:
        """As in JSON. Without `lists` its arrays stay arrays, for an encoder that writes those faster."""
        return _plain_parts(vars(self).items(), 4, lists)


@dataclass
class Face(_Record):
    track: int | None = None
    box: Box | None = None
    confidence: float | None = None
    landmarks: Array | None = None
    coefficients: Array | None = None
    texture_similarity: float | None = None
    pose: Pose | None = None
    gender: Label | None = None
    age: Age | None = None
    expression: Expression | None = None
    labels: dict[str, Label] | None = None
    landmarks_3d: Array | None = None
    eyes: Eyes | None = None
    fit: Fit | None = None
    signals: Signals | None = None


@dataclass
class Result(_Record):
    image: Size
    model: str
    faces: list[Face]
    elapsed_ms: float
    truncated: bool = False

    def to_dict(self, lists: bool = True) -> dict[str, Any]:
        parts = super().to_dict(lists)
        if not self.truncated:
            del parts["truncated"]
        return parts


@dataclass(kw_only=True)
class FrameResult(Result):
    frame: int
    time: float
    dropped: int = 0
    events: list[Event]

    def to_dict(self, lists: bool = True) -> dict[str, Any]:
        return {"type": "result"} | super().to_dict(lists)


@dataclass
class Comparison(_Record):
    similarity: float
    same_person: bool


@dataclass
class Person(_Record):
    track: int
    present_s: float = 0.0
    facing_s: float | None = None
    talking_s: float | None = None
    nods: int | None = None
    shakes: int | None = None
    expression_s: dict[str, float] | None = None
    gender: Label | None = None
    age: Age | None = None


@dataclass
class Summary(_Record):
    duration_s: float
    people: list[Person] = field(default_factory=list)

    def to_dict(self, lists: bool = True) -> dict[str, Any]:
        return {"type": "summary"} | super().to_dict(lists)


def _plain_parts(parts: Iterable[tuple[str, Any]], decimals: int, lists: bool) -> dict[str, Any]:
    return {name: _plain(part, _DECIMALS.get(name, decimals), lists) for name, part in parts if part is not None}


def _plain(value: Any, decimals: int, lists: bool) -> Any:
    if isinstance(value, float):
        return round(value, decimals)
    if isinstance(value, (str, int)):
        return value
    if isinstance(value, tuple):
        return _plain_parts(zip(value._fields, value, strict=True), decimals, lists)  # type: ignore[attr-defined]
    if isinstance(value, np.ndarray):
        rounded = value.astype(float, order="C").round(decimals)
        return rounded.tolist() if lists else rounded
    if isinstance(value, list):
        return [_plain(item, decimals, lists) for item in value]
    if isinstance(value, dict):  # its keys are users' words, not the names of parts
        return {name: _plain(part, decimals, lists) for name, part in value.items()}
    return value.to_dict(lists)
