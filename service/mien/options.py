"""The options of an analysis. They are checked here once, whether they came as text or as Python values."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any

from mien.errors import BadOption

ATTRIBUTES = "gender", "age", "expression"
DEFAULT_FIELDS = "box", "confidence", "landmarks", "coefficients", "texture_similarity", "pose", *ATTRIBUTES, "labels"
FIELDS = *DEFAULT_FIELDS, "landmarks_3d", "eyes", "fit"
OPTIMIZERS = "simplex", "predicted-gradient", "gradient-descent", "sampling", "grid-sampling"
DETECTORS = "network", "cascade"
VIEWS = "overlay", "synthesis", "avatar"

_FURTHEST = 1e6
_STREAM_OPTIONS = "; and for streams fps and, over a WebSocket, mode"

Parser = Callable[[Any], Any]


@dataclass(frozen=True)
class Options:
    fields: frozenset[str] = frozenset(DEFAULT_FIELDS)
    max_faces: int = 64
    min_face: float | None = None
    box: tuple[float, float, float, float] | None = None
    cropped: bool = False
    model: str = "default"
    detector: str = "network"
    optimizer: str = "simplex"


def parse_options(given: Mapping[str, Any], model: str, absent: Collection[str] = ()) -> Options:
    """`absent` are the fields that are switched off, or that the model lacks."""
    values = parse(given, _PARSERS | {"model": choice(model)})
    if off := values.get("fields", frozenset()) & set(absent):
        raise BadOption(f"Switched off, or not in this model: {', '.join(sorted(off))}. Leave it out of `fields`.")
    if "box" in values and values.get("cropped"):
        raise BadOption("`box` and `cropped` both say where the face is. Give one of them.")
    return replace(Options(frozenset(DEFAULT_FIELDS).difference(absent), model=model), **values)


def parse_view(view: str | None) -> str:
    return parse({"view": view}, {"view": choice(*VIEWS)}).get("view", VIEWS[0])


def parse(given: Mapping[str, Any], parsers: Mapping[str, Parser]) -> dict[str, Any]:
    """Read each value with its parser, which raises ValueError with what it expects. None means not given."""
    values = {}
    for name, value in given.items():
        if name not in parsers:
            raise BadOption(f"Unknown option {name!r}. The options are: {', '.join(parsers)}{_STREAM_OPTIONS}.")
        try:
            if value is not None:
                values[name] = parsers[name](value)
        except ValueError as error:
            raise BadOption(f"`{name}` cannot be {value!r:.80}. It must be {error}.") from None
    return values


def choice(*valid: str) -> Parser:
    def read(value: Any) -> str:
        if not isinstance(value, str) or value not in valid:
            raise ValueError(f"one of: {', '.join(valid)}")
        return value

    return read


def several(*valid: str) -> Parser:
    def read(value: Any) -> frozenset[str]:
        names = {str(name).strip().lower() for name in _items(value)} - {""}
        if not names <= set(valid):
            raise ValueError(f"a comma-separated list of: {', '.join(valid)}")
        return frozenset(names)

    return read


def number(low: float, high: float, whole: bool = False) -> Parser:
    def read(value: Any) -> float:
        amount = _float(value)
        if not low <= amount <= high or (whole and not amount.is_integer()):
            raise ValueError(f"a {'whole ' if whole else ''}number from {low:.12g} to {high:.12g}")
        return int(amount) if whole else amount

    return read


def numbers(most: int) -> Parser:
    def read(value: Any) -> list[float]:
        items = list(islice(_items(value), most + 1))
        amounts = [
            _float(item) if isinstance(item, Real) and not isinstance(item, bool) else math.nan for item in items
        ]
        if isinstance(value, (Mapping, bytes)) or len(amounts) > most or not all(map(math.isfinite, amounts)):
            raise ValueError(f"a list of at most {most} finite numbers")
        return amounts

    return read


def _flag(value: Any) -> bool:
    text = str(value).lower()
    if text not in ("true", "false", "1", "0"):
        raise ValueError("true or false")
    return text in ("true", "1")


def _box(value: Any) -> tuple[float, ...]:
    box = tuple(_float(item) for item in _items(value))
    if len(box) != 4 or not all(abs(item) <= _FURTHEST for item in box) or min(box[2:]) < 1:
        raise ValueError("x,y,width,height in pixels, with a width and height of at least 1")
    return box


def _items(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else str(value).split(",")


def _float(value: Any) -> float:
    """NaN, which is in no range, for what is not a number."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


_PARSERS: dict[str, Parser] = {
    "fields": several(*FIELDS),
    "max_faces": number(1, 4096, whole=True),
    "min_face": number(8, _FURTHEST),
    "box": _box,
    "cropped": _flag,
    "detector": choice(*DETECTORS),
    "optimizer": choice(*OPTIMIZERS),
}
