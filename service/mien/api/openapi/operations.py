"""Every HTTP route, with its bodies, options and errors."""

from typing import Any

from mien.api.openapi.examples import ERRORS, RESULT, json_image
from mien.api.openapi.parameters import analysis_parameters, model_parameter, one_of, parameter
from mien.api.openapi.schemas import NUMBER, TEXT, Schema, array, record, ref
from mien.api.replies import PROBLEM_TYPE
from mien.options import VIEWS
from mien.runtime.service import Service

_JSON, _FORM = "application/json", "multipart/form-data"
_FILE = {"type": "string", "format": "binary"}
_PNG = {"image/png": {"schema": _FILE}}
_IMAGE_ERRORS = "malformed_request", "too_slow", "too_large", "not_an_image", "damaged_image", "bad_option"
_SERVER_ERRORS = "busy", "device_error"
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "required": True, "schema": {"type": "integer"}}}


def operations(service: Service) -> dict[str, Any]:
    options = analysis_parameters(service)
    base64 = TEXT | {"description": "Base64, plain or URL-safe, or a data URI. Never a path or a URL."}
    image = {
        _FORM: {"schema": record(file=_FILE)},
        "application/octet-stream": {"schema": _FILE},
        _JSON: {"schema": record(image=base64), "example": json_image(service.analyzers["default"])},
    }
    results = record(results=array({"anyOf": [ref("Result"), ref("Problem")]}))
    models = _json(record(models=array(ref("Model"))))

    def post(name: str, summary: str, body: Schema, parameters: list[Any], reply: Schema, *more: str) -> Schema:
        operation = guarded(name, summary, reply, *_IMAGE_ERRORS, *_SERVER_ERRORS, *more)
        return {"post": operation | {"parameters": parameters, "requestBody": {"required": True, "content": body}}}

    def guarded(name: str, summary: str, reply: Schema, *codes: str) -> Schema:
        security: list[Any] = [{"key": []}] if service.settings.keys else []
        return _operation("Analysis", name, summary, reply, "unauthorized", *codes) | {"security": security}

    def probe(name: str, summary: str, reply: Schema, *codes: str) -> Schema:
        return {"get": _operation("Operations", name, summary, reply, *codes)}

    return {
        "/v1/analyze": post(
            "analyze",
            "Every face in one image. JPEG, PNG, WebP, AVIF, HEIC, TIFF, BMP, GIF or PNM: the bytes decide, whatever "
            "the content type says. No face is an empty list.",
            image,
            options,
            _json(ref("Result"), RESULT),
        ),
        "/v1/analyze/batch": post(
            "analyzeBatch",
            "Several images. The results are in order, and a bad file gets its problem in its place.",
            _files(1, service.settings.max_batch),
            options,
            _json(results, {"results": [RESULT, ERRORS[5].to_dict()]}),
        ),
        "/v1/render": post(
            "render",
            "The image with its faces drawn. As boxes, meshes and labels, as the model's synthesis, or as avatars.",
            image,
            [parameter("view", "What to draw.", one_of(*VIEWS, default=VIEWS[0])), *options],
            _PNG,
        ),
        "/v1/synthesize": post(
            "synthesize",
            "The face that has these appearance coefficients. Those left out at the end are zero.",
            _json(record(coefficients=array(NUMBER)), {"coefficients": [1.5, -0.8, 0.4]}),
            [model_parameter(service)],
            _PNG,
        ),
        "/v1/compare": post(
            "compare",
            "How alike the largest faces of two images are. Nothing is stored. It is not fit for authentication.",
            _files(2, 2),
            options,
            _json(ref("Comparison"), {"similarity": 0.82, "same_person": True}),
            "no_face",
        ),
        "/v1/models": {"get": guarded("models", "The resident models. With their accuracy, data and terms.", models)},
        "/healthz": probe("health", "Alive. The process answers.", _json(record(status={"const": "alive"}))),
        "/readyz": probe(
            "readiness",
            "Ready. The models are warm, their device works, and the server is not stopping.",
            _json(record(status={"const": "ready"})),
            "not_ready",
            "device_error",
        ),
        "/metrics": probe("metrics", "Metrics. In Prometheus's text format.", {"text/plain": {"schema": TEXT}}),
    }


def _operation(tag: str, name: str, text: str, reply: Schema, *codes: str) -> Schema:
    """The first sentence of `text` is the summary."""
    summary, _, description = text.partition(". ")
    responses: dict[str, Any] = {"200": {"description": "Success", "content": reply}}
    for status in sorted({error.status for error in ERRORS if error.code in codes}):
        cases = {error.code: {"value": error.to_dict()} for error in ERRORS if error.code in codes}
        examples = {code: case for code, case in cases.items() if case["value"]["status"] == status}
        responses[str(status)] = {
            "description": " or ".join(f"`{code}`" for code in examples),
            "headers": _RETRY_AFTER if status == 503 else {},
            "content": {PROBLEM_TYPE: {"schema": ref("Problem"), "examples": examples}},
        }
    return {"tags": [tag], "operationId": name, "summary": summary, "description": description, "responses": responses}


def _json(schema: Schema, example: Any = None) -> Schema:
    return {_JSON: {"schema": schema} | ({"example": example} if example else {})}


def _files(fewest: int, most: int) -> Schema:
    return {_FORM: {"schema": record(file=array(_FILE, minItems=fewest, maxItems=most))}}
