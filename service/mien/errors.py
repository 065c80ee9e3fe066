"""Everything that mien refuses, each with a stable code and a message that names the cause and the remedy."""

from http import HTTPStatus
from typing import Any


class MienError(Exception):
    code = "internal_error"
    status = 500

    def to_dict(self) -> dict[str, Any]:
        return problem(self.status, self.code, str(self))


def problem(status: int, code: str, detail: str) -> dict[str, Any]:
    """An RFC 9457 problem document."""
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}


class MalformedRequest(MienError, ValueError):
    code, status = "malformed_request", 400


class Unauthorized(MienError):
    code, status = "unauthorized", 401


class ForeignOrigin(MienError):
    code, status = "foreign_origin", 403


class Unreadable(MienError):
    code, status = "unreadable", 404


class TooSlow(MienError):
    code, status = "too_slow", 408


class TooLarge(MienError, ValueError):
    code, status = "too_large", 413


class NotAnImage(MienError, ValueError):
    code, status = "not_an_image", 415


class DamagedImage(MienError, ValueError):
    code, status = "damaged_image", 422


class BadOption(MienError, ValueError):
    code, status = "bad_option", 422


class NoFace(MienError, ValueError):
    code, status = "no_face", 422


class Busy(MienError):
    code, status = "busy", 503


class NotReady(MienError):
    code, status = "not_ready", 503


class DeviceError(MienError):
    code, status = "device_error", 503


class BadBundle(MienError):
    code = "bad_bundle"


class BadData(MienError):
    code = "bad_data"


class MissingData(BadData):
    pass
