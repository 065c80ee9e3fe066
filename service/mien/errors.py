"""Everything that mien refuses, each with a stable code and a message that names the cause and the remedy."""


class MienError(Exception):
    code = "error"
    status = 500


class MalformedRequest(MienError, ValueError):
    code = "malformed_request"
    status = 400


class Unauthorized(MienError):
    code = "unauthorized"
    status = 401


class TooLarge(MienError, ValueError):
    code = "too_large"
    status = 413


class NotAnImage(MienError, ValueError):
    code = "not_an_image"
    status = 415


class DamagedImage(MienError, ValueError):
    code = "damaged_image"
    status = 422


class BadOption(MienError, ValueError):
    code = "bad_option"
    status = 422


class Busy(MienError):
    code = "busy"
    status = 503


class BadBundle(MienError):
    code = "bad_bundle"


class BadData(MienError):
    code = "bad_data"
