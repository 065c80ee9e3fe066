"""The parts of results, and how they become JSON. A part that is None is left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from types import NoneType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, NotRequired, TypeVar, get_args, get_type_hints

import numpy as np
import orjson
from pydantic import Field, GetPydanticSchema
from typing_extensions import TypedDict

from mien.geometry import Array

T = TypeVar("T", bound=type)


def _shown_as(kind: Any) -> GetPydanticSchema:
    return GetPydanticSchema(lambda source, handler: handler(kind))


Numbers = Annotated[Array, _shown_as(list[float])]
Point = Annotated[Array, _shown_as(tuple[float, float])]
Points = Annotated[Array, _shown_as(list[tuple[float, float]])]
Points3d = Annotated[Array, _shown_as(list[tuple[float, float, float]])]


def part(kind: T) -> T:
    """Tells OpenAPI that JSON shows a named tuple as an object."""
    hints = get_type_hints(kind, include_extras=True)
    hints = {name: NotRequired[hint] if NoneType in get_args(hint) else hint for name, hint in hints.items()}
    shown: Any = TypedDict(kind.__name__, hints)  # type: ignore[misc]
    shown.__doc__ = None if str(kind.__doc__).startswith(f"{kind.__name__}(") else kind.__doc__
    kind.__get_pydantic_core_schema__ = lambda source, handler: handler(shown)  # type: ignore[attr-defined]
    return kind


@part
class Size(NamedTuple):
    width: int
    height: int


@part
class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float


@part
class Pose(NamedTuple):
    """Degrees. Yaw is positive toward the image's right, pitch upward, and roll clockwise."""

    yaw: float
    pitch: float
    roll: float
    label: str
    probability: float


@part
class Label(NamedTuple):
    label: str
    probability: float


@part
class Age(NamedTuple):
    """The truth lies between `low` and `high` nine times in ten. A model of release 0.1 has neither."""

    years: float
    label: str
    probability: float
    low: float | None = None
    high: float | None = None


@part
class Expression(NamedTuple):
    label: str
    probability: float
    scores: dict[str, float]


@part
class Eyes(NamedTuple):
    """The centres of the eyes on the image's left and right."""

    left: Point
    right: Point


@part
class Gaze(NamedTuple):
    """Degrees from the line to the camera, with the signs of `pose`. Shut or small eyes have no angles.

    Pairs start with the eye on the left of the upright face, and have null for one that is hidden. Under 0.5 is shut.
    """

    yaw: float | None
    pitch: float | None
    irises: list[list[float] | None]
    open: list[float | None]


@part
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


@part
class Signals(NamedTuple):
    """What cannot be told, as on a tiny face or at too low a frame rate, is left out."""

    facing: bool
    talking: bool | None = None
    eyes_open: bool | None = None
    looking: bool | None = None


@part
class Event(NamedTuple):
    type: str
    track: int
    time: float
    was: int | None = None  # in a `merge`, the track that has turned out to be this one


@part
class Note(NamedTuple):
    """For a report: an event, or `facing`, `away`, `thumbnail` or `truncated`. Its time is on the summary's clock."""

    type: str
    time: float
    track: int | None = None
    was: int | None = None
    jpeg: Annotated[str, Field(pattern=r"^[A-Za-z0-9+/=]*$")] | None = None  # in base64: the best thumbnail so far


class Record:
    decimals: ClassVar[dict[str, int]] = {}  # in JSON, where they are not 4

    def to_dict(self) -> dict[str, Any]:
        """As in JSON."""
        return orjson.loads(self.to_json())

    def to_json(self, **first: Any) -> bytes:
        return orjson.dumps(first | self.rounded(), option=orjson.OPT_SERIALIZE_NUMPY)

    def rounded(self) -> dict[str, Any]:
        return _rounded_parts(vars(self).items(), 4, self.decimals)


@dataclass
class Comparison(Record):
    similarity: float
    same_person: bool


@dataclass
class Person(Record):
    track: int
    present_s: float = 0.0
    facing_s: float | None = None
    talking_s: float | None = None
    nods: int | None = None
    shakes: int | None = None
    expression_s: dict[str, float] | None = None
    participant: str | None = None
    gender: Label | None = None
    age: Age | None = None
    first_seen_s: float = 0.0
    last_seen_s: float = 0.0
    looking_s: float | None = None
    turns: list[list[float]] | None = None
    talk_share: float | None = None
    blinks: int | None = None
    picture: bool | None = None


@dataclass(kw_only=True)
class Summary(Record):
    type: Literal["summary"] = "summary"
    duration_s: float
    people: list[Person] = field(default_factory=list)


def _rounded_parts(parts: Iterable[tuple[str, Any]], usual: int, decimals: dict[str, int]) -> dict[str, Any]:
    return {name: _rounded(value, decimals.get(name, usual)) for name, value in parts if value is not None}


def _rounded(value: Any, decimals: int) -> Any:
    if isinstance(value, float):
        return round(value, decimals)
    if isinstance(value, (str, int, NoneType)):
        return value
    if isinstance(value, tuple):
        return _rounded_parts(zip(value._fields, value, strict=True), decimals, {})  # type: ignore[attr-defined]
    if isinstance(value, np.ndarray):
        return value.astype(float, order="C").round(decimals)
    if isinstance(value, list):
        return [_rounded(item, decimals) for item in value]
    if isinstance(value, dict):
        return _rounded_parts(value.items(), decimals, {})
    return value.rounded()
