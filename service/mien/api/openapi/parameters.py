"""The query parameters."""

from typing import Any

from mien.api.openapi.schemas import NUMBER, Schema, array
from mien.options import DETECTORS, FIELDS, OPTIMIZERS, Options
from mien.runtime.service import Service


def parameter(name: str, description: str, schema: Schema) -> dict[str, Any]:
    return {"name": name, "in": "query", "description": description, "schema": schema, "explode": False}


def one_of(*names: str, default: str) -> Schema:
    return {"type": "string", "enum": list(names), "default": default}


def model_parameter(service: Service) -> dict[str, Any]:
    return parameter("model", "A resident model's name.", one_of(*service.analyzers, default=Options.model))


def analysis_parameters(service: Service) -> list[dict[str, Any]]:
    analyzer, most = service.analyzers[Options.model], service.settings.max_faces
    return [
        parameter(
            "fields",
            "The parts of a face to return; work for the others is skipped. Default: "
            + ", ".join(f"`{name}`" for name in FIELDS if name in analyzer.options({}).fields),
            array({"type": "string", "enum": list(FIELDS)}),
        ),
        parameter(
            "max_faces",
            "The largest faces are kept, and a result that was cut off says `truncated`.",
            {"type": "integer", "minimum": 1, "maximum": most, "default": min(most, Options.max_faces)},
        ),
        parameter(
            "min_face",
            "The narrowest face to look for, in pixels. The default suits the picture's size.",
            NUMBER | {"minimum": 8},
        ),
        parameter(
            "box", "`x,y,width,height`: skip detection, and fit this region.", array(NUMBER, minItems=4, maxItems=4)
        ),
        parameter(
            "cropped", "The image is one face crop. Always returns one face.", {"type": "boolean", "default": False}
        ),
        model_parameter(service),
        parameter("detector", "What finds the faces.", one_of(*DETECTORS, default=Options.detector)),
        parameter("optimizer", "What fits the appearance model.", one_of(*OPTIMIZERS, default=Options.optimizer)),
    ]
