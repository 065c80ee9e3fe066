"""The table of a face's outputs. `fields`, the results, their JSON and OpenAPI all follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, NamedTuple

from mien.aam.blendshapes import NAMES
from mien.pipeline import measures
from mien.pipeline.measures import Analysis, label
from mien.results import (
    Age,
    Box,
    Event,
    Expression,
    Eyes,
    Fit,
    Gaze,
    Label,
    Note,
    Numbers,
    Points,
    Points3d,
    Pose,
    Record,
    Signals,
    Size,
)


class Output(NamedTuple):
    measure: Callable[[Analysis], Sequence[Any]]  # a value for each face
    needs: str | None = None  # one of a model's `abilities`
    on_request: bool = False
    decimals: int = 4
    example: Any = None  # in JSON, with every part, if a face may lack some


def _output(description: str, measure: Callable[[Analysis], Any], **more: Any) -> Any:
    output = Output(measure, **more)
    return field(default=None, metadata={"description": "On request. " * output.on_request + description, "of": output})


@dataclass
class Face(Record):
    """A part that `fields` did not ask for is None, and is left out of the JSON."""

    track: int | None = field(default=None, metadata={"description": "Stays with the person. In streams only."})
    box: Box | None = _output("From forehead to chin, clipped to the image.", measures.boxes, decimals=2)
    score: float | None = _output(
        "The probability that this is a real human face, however it is turned, covered or fitted.", measures.scores
    )
    confidence: float | None = _output(
        "The probability that this is a face, and that its landmarks sit on it.", measures.confidences
    )
    landmarks: Points | None = _output("In iBUG's 68-point order, in prebuilt models.", measures.shapes, decimals=2)
    coefficients: Numbers | None = _output(
        "The combined appearance vector, in standard deviations.", measures.coefficients, decimals=3
    )
    texture_similarity: float | None = _output(
        "From 0 to 1: how well the model's synthesis matches the face.", measures.similarities
    )
    pose: Pose | None = _output("Zero for a level head that faces the camera.", measures.poses, needs="pose")
    gender: Label | None = _output("By appearance only.", label("gender"), needs="gender")
    age: Age | None = _output("By appearance only.", label("age"), needs="age")
    expression: Expression | None = _output("The face's, not the feeling.", label("expression"), needs="expression")
    labels: dict[str, Label] | None = _output("Of the further classifiers that a user trained.", label("labels"))
    landmarks_3d: Points3d | None = _output(
        "With depths in pixels toward the camera.", measures.shapes_3d, needs="depth", on_request=True, decimals=2
    )
    eyes: Eyes | None = _output("Their centres.", measures.eyes, needs="anatomy", on_request=True, decimals=2)
    gaze: Gaze | None = _output(
        "Left out if the eyes are too small or hidden.",
        measures.gazes,
        needs="eyes",
        on_request=True,
        decimals=2,
        example={"yaw": 0, "pitch": 0, "irises": [[0, 0], [0, 0]], "open": [1, 1]},
    )
    blendshapes: dict[str, float] | None = _output(
        "By ARKit's names, from 0 to 1. Left is the person's own. Those of eyes that cannot be read are left out.",
        measures.blendshapes,
        needs="blendshapes",
        on_request=True,
        example=dict.fromkeys(NAMES, 0),
    )
    fit: Fit | None = _output("The quality of the fit.", measures.fits, on_request=True)
    embedding: Numbers | None = _output(
        "A unit vector. The dot product of two is their likeness.", measures.embeddings, needs="angles", on_request=True
    )
    participant: str | None = field(default=None, metadata={"description": "Of a stream's main person."})
    signals: Signals | None = field(default=None, metadata={"description": "In streams only."})


OUTPUTS: dict[str, Output] = {each.name: each.metadata["of"] for each in fields(Face) if "of" in each.metadata}
DEFAULT_FIELDS = tuple(name for name, output in OUTPUTS.items() if not output.on_request)
Face.decimals = {name: output.decimals for name, output in OUTPUTS.items()}


def measure(analysis: Analysis, names: frozenset[str]) -> list[Face]:
    rows = range(len(analysis.faces))
    columns = {name: OUTPUTS[name].measure(analysis) for name in names} if rows else {}
    return [Face(**{name: column[row] for name, column in columns.items()}) for row in rows]


@dataclass(kw_only=True)
class Result(Record):
    decimals: ClassVar = {"elapsed_ms": 2}

    image: Size
    model: str
    faces: list[Face] = field(metadata={"description": "Largest first."})
    elapsed_ms: float = field(metadata={"description": "Decoding and analysis."})
    truncated: bool = field(default=False, metadata={"description": "Present if there were more than `max_faces`."})

    def rounded(self) -> dict[str, Any]:
        parts = super().rounded()
        if not self.truncated:
            del parts["truncated"]
        return parts


@dataclass(kw_only=True)
class _Tagged:
    type: Literal["result"] = "result"


@dataclass(kw_only=True)
class FrameResult(Result, _Tagged):
    frame: int
    time: float
    dropped: int = field(default=0, metadata={"description": "Frames that live mode has skipped so far."})
    events: list[Event]
    notes: list[Note] | None = field(default=None, metadata={"description": "With `notes=true`, where there are any."})
