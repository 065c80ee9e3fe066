"""Getting images out of request bodies, in memory only."""

import base64
from typing import Any, NamedTuple

import orjson
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from mien.effort import expect
from mien.errors import MalformedRequest, TooLarge

_FROM_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n=")
_SPARE_PARTS = 16
# Parsed, a long list of numbers takes twenty times its text, while an image in base64 has no commas.
_MOST_COMMAS = 10_000
_SECONDS_A_BYTE = 5e-9


class Upload(NamedTuple):
    data: bytes
    name: str | None = None


def wrapped_image(body: bytes, content_type: str) -> bytes:
    """The image in a multipart or JSON body. Any other body is left for the decoder to refuse."""
    if content_type.lower().startswith("multipart/"):
        first, *others = uploaded_files(body, content_type, 1 + _SPARE_PARTS)
        if others:
            raise MalformedRequest("This route takes one `file`. Send several to /v1/analyze/batch.")
        return first.data
    if "json" in content_type.lower() or body[:64].lstrip().startswith(b"{"):
        return from_base64(json_object(body).get("image"))
    return body


def uploaded_files(body: bytes, content_type: str, most: int) -> list[Upload]:
    """The multipart parts named `file`, in order."""
    expect(_SECONDS_A_BYTE * len(body))
    files: list[Upload] = []
    ended, parts = [], 0

    def keep(part: Field | File) -> None:
        nonlocal parts
        parts += 1
        if part.field_name == b"file" and isinstance(part, Field):
            files.append(Upload(part.value or b""))
        elif part.field_name == b"file" and isinstance(part, File):
            name = (part.file_name or b"").decode(errors="replace")
            files.append(Upload(part.file_object.getvalue(), name))  # type: ignore[union-attr]
        if len(files) > most or parts > most + _SPARE_PARTS:
            raise TooLarge(f"The request has too many parts. Send at most {most} files at once.")

    boundary = parse_options_header(content_type)[1].get(b"boundary")
    try:
        # Past MAX_MEMORY_FILE_SIZE the parser would write a part to disk.
        config = {"MAX_MEMORY_FILE_SIZE": len(body)}
        parser = FormParser("multipart/form-data", keep, keep, lambda: ended.append(True), boundary, config=config)
        parser.write(body)
    except FormParserError as error:
        raise MalformedRequest(f"The body is not multipart/form-data ({error}). Send parts named `file`.") from None
    if not ended:
        raise MalformedRequest("The multipart body is cut short. Send the whole request again.")
    if not files:
        raise MalformedRequest("The form has no part named `file`. Send each image under that name.")
    return files


def json_object(text: bytes | str) -> dict[str, Any]:
    expect(_SECONDS_A_BYTE * len(text))
    if (text.count(",") if isinstance(text, str) else text.count(b",")) > _MOST_COMMAS:
        raise TooLarge(f"The JSON has over {_MOST_COMMAS:,} values. Send only what /docs describes.")
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise MalformedRequest(f"The JSON is malformed: {error}.") from None
    if not isinstance(document, dict):
        raise MalformedRequest("The JSON must be an object.")
    return document


def coefficients_in(body: bytes) -> list[Any]:
    if not isinstance(coefficients := json_object(body).get("coefficients"), list):
        raise MalformedRequest('"coefficients" must hold a list of numbers, as a face of /v1/analyze does.')
    return coefficients


def from_base64(text: Any) -> bytes:
    """Plain or URL-safe base64, with or without line breaks, padding or a data URI's head."""
    remedy = '"image" must hold the picture as base64 or a data URI. Paths and URLs are never read.'
    if not isinstance(text, str):
        raise MalformedRequest(remedy)
    digits = (text.partition(",")[2] if text.startswith("data:") else text).translate(_FROM_URL_SAFE)
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise MalformedRequest(remedy) from None
