"""Checks what users give by its type, through pydantic, and words the refusal."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import BeforeValidator, TypeAdapter, ValidationError

from mien.errors import BadOption


def checked(kind: Any, value: Any, name: str = "") -> Any:
    """The value as that type, whether it came as text or not. A model's fields bring their own names."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise refusal(error.errors(), name) from None


def refusal(faults: Iterable[Mapping[str, Any]], name: str = "") -> BadOption:
    fault, *_ = faults
    remedy = fault["msg"].removeprefix("Value error, ")
    name = name or next((part for part in fault["loc"] if part != "query"), "")
    return BadOption(f"`{name}` cannot be {fault['input']!r:.80}. {remedy}." if name else f"{remedy}.")


def _items(value: Any) -> Any:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    parts = (part for item in items for part in (item.lower().split(",") if isinstance(item, str) else [item]))
    return [part.strip() if isinstance(part, str) else part for part in parts if str(part).strip()]


# For a collection that may also be given as text with commas.
COMMA_SEPARATED = BeforeValidator(_items)

_adapter = cache(TypeAdapter)
