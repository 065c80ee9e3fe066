"""What the server returns. A part that was not asked for is None."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

Point = list[float]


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
    low: float | None = None
    high: float | None = None


class Expression(NamedTuple):
    label: str
    probability: float
    scores: dict[str, float]


class Eyes(NamedTuple):
    left: Point
    right: Point


class Gaze(NamedTuple):
    irises: list[Point | None]  # None for an eye that is hidden
    open: list[float | None]
    yaw: float | None = None
    pitch: float | None = None


class Signals(NamedTuple):
    facing: bool
    talking: bool | None = None  # None where it cannot be told
    eyes_open: bool | None = None
    looking: bool | None = None


class Event(NamedTuple):
    type: str
    track: int
    time: float
    was: int | None = None


@dataclass
class Face:
    box: Box | None = None
    score: float | None = None
    confidence: float | None = None
    landmarks: list[Point] | None = field(default=None, repr=False)
    landmarks_3d: list[Point] | None = field(default=None, repr=False)
    coefficients: list[float] | None = field(default=None, repr=False)
    texture_similarity: float | None = None
    pose: Pose | None = None
    gender: Label | None = None
    age: Age | None = None
    expression: Expression | None = None
    labels: dict[str, Label] | None = None
    eyes: Eyes | None = None
    gaze: Gaze | None = None
    blendshapes: dict[str, float] | None = field(default=None, repr=False)
    fit: dict[str, Any] | None = None
    embedding: list[float] | None = field(default=None, repr=False)
    track: int | None = None
    participant: str | None = None
    signals: Signals | None = None


@dataclass
class Result:
    image: Size
    model: str
    faces: list[Face]
    elapsed_ms: float
    truncated: bool = False


@dataclass
class Note:
    type: str
    time: float
    track: int | None = None
    was: int | None = None
    jpeg: str | None = field(default=None, repr=False)


@dataclass(kw_only=True)
class FrameResult(Result):
    frame: int
    time: float
    dropped: int
    events: list[Event]
    notes: list[Note] | None = None


@dataclass
class Person:
    track: int
    present_s: float
    facing_s: float | None = None  # what could not be measured is None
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


class Progress(NamedTuple):
    """Of a recording that is sent with `frames=False` and `notes=True`."""

    time: float
    notes: list[Note]
    duration_s: float | None = None


class Summary(NamedTuple):
    duration_s: float
    people: list[Person]


class Comparison(NamedTuple):
    similarity: float
    same_person: bool


@dataclass
class Model:
    name: str
    device: str
    networks_device: str
    landmarks: int
    coefficients: int
    triangles: list[list[int]] = field(repr=False)
    classifiers: list[str]
    fields: list[str]
    fields_on_request: list[str]
    accuracy: dict[str, Any] = field(repr=False)
    parts: dict[str, Any] = field(repr=False)
