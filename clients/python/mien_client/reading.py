"""Turns JSON into the result types, by their annotations. What a newer server adds is skipped."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
Reader = Callable[[Any], Any]


def read(kind: type[T], document: Any) -> T:
    reader = _reader(kind)  # type: ignore[arg-type]
    return reader(document) if reader else document


@cache
def _reader(kind: Any) -> Reader | None:
    """None where the JSON will do as it is, so that long lists of numbers cost nothing."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _reader(inner[0])
    if origin is list:
        item = _reader(inner[0])
        return item and (lambda values: [item(value) for value in values])
    if origin is dict:
        entry = _reader(inner[1])
        return entry and (lambda values: {name: entry(value) for name, value in values.items()})
    parts = {name: _reader(part) or _as_it_is for name, part in get_type_hints(kind).items()}
    if not parts:
        return None
    return lambda values: kind(**{name: parts[name](value) for name, value in values.items() if name in parts})


def _as_it_is(value: Any) -> Any:
    return value
