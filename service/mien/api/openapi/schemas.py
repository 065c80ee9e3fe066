"""JSON schemas of the replies, derived from the library's result types."""

from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from mien.geometry import Array
from mien.results import Comparison, FrameResult, Result, Summary

Schema = dict[str, Any]

TEXT, INTEGER, NUMBER = {"type": "string"}, {"type": "integer"}, {"type": "number"}
_SCALARS = {str: TEXT, int: INTEGER, float: NUMBER, bool: {"type": "boolean"}}
_POINT_SIZES = {"landmarks": 2, "landmarks_3d": 3}
_LEFT_OUT_IF_FALSE = {"truncated"}
_MEANINGS = {
    "faces": "Largest first. A part that `fields` did not ask for is left out.",
    "truncated": "Present when there were more faces than `max_faces`.",
    "elapsed_ms": "Decoding and analysis.",
    "confidence": "The probability that this is a face, and that its landmarks sit on it.",
    "landmarks": "`[x, y]` pairs, in iBUG's 68-point order for the prebuilt models.",
    "coefficients": "The combined appearance vector, in standard deviations.",
    "texture_similarity": "From 0 to 1: how well the model's synthesis matches the face.",
    "yaw": "Positive toward the image's right.",
    "pitch": "Positive upward.",
    "roll": "Positive clockwise.",
    "track": "Stays with the person. In streams only.",
    "dropped": "Frames replaced by a newer one so far.",
}


def ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def array(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def schemas() -> dict[str, Schema]:
    found = {
        "Problem": record(type=TEXT, title=TEXT, status=INTEGER, code=TEXT, detail=TEXT),
        "Model": record(
            name=TEXT,
            device={"enum": ["cpu", "cuda"]},
            landmarks=INTEGER,
            coefficients=INTEGER,
            triangles=array(array(INTEGER, minItems=3, maxItems=3)),
            classifiers=array(TEXT),
            accuracy={"type": "object", "description": "As measured, by test set."},
            parts={"type": "object", "description": "Each part's training data, and their terms."},
        ),
    }
    for kind in Result, FrameResult, Summary, Comparison:
        _schema(kind, "", found)
    for name, tag in ("FrameResult", "result"), ("Summary", "summary"):
        found[name]["properties"]["type"] = {"const": tag}
    return found


def _schema(kind: Any, name: str, found: dict[str, Schema]) -> Schema:
    """The schema of a type, for a part called `name`. Records are added to `found`, and referred to."""
    if kind in _SCALARS:
        return _SCALARS[kind]
    if kind == Array:
        size = _POINT_SIZES.get(name)
        return array(array(NUMBER, minItems=size, maxItems=size) if size else NUMBER)
    origin, inner = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin is list:
        return array(_schema(inner[0], name, found))
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(inner[1], name, found)}
    if origin is UnionType or NoneType in get_args(kind):  # None is left out
        choices = [_schema(each, name, found) for each in inner]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    parts = get_type_hints(kind)
    found[kind.__name__] = {
        "type": "object",
        "properties": {part: _schema(each, part, found) | _meaning(part) for part, each in parts.items()},
        "required": [
            part for part, each in parts.items() if NoneType not in get_args(each) and part not in _LEFT_OUT_IF_FALSE
        ],
    }
    return ref(kind.__name__)


def _meaning(part: str) -> Schema:
    return {"description": _MEANINGS[part]} if part in _MEANINGS else {}
