from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import pytest
from mien_client import results

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


@pytest.fixture(scope="module")
def schemas(server):
    return server.http.get("/openapi.json").json()["components"]["schemas"]


def assert_agree(kind, schema, schemas):
    schema = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
    schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        assert_agree(inner[0], schema, schemas)
    elif origin is list:
        assert_agree(inner[0], schema.get("items") or schema["prefixItems"][0], schemas)
    elif origin is dict:
        assert schema["type"] == "object"
        if inner[1] is not Any:
            assert_agree(inner[1], schema["additionalProperties"], schemas)
    elif kind in SCALARS:
        assert schema["type"] == SCALARS[kind]
    else:
        hints = get_type_hints(kind)
        # A message's tag picks the class, and is not kept.
        parts = {name: part for name, part in schema["properties"].items() if "const" not in part}
        assert set(hints) == set(parts), kind
        for name, part in parts.items():
            assert (NoneType in get_args(hints[name])) == ({"type": "null"} in part.get("anyOf", [])), (kind, name)
            assert_agree(hints[name], part, schemas)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (results.Result, "Result"),
        (results.FrameResult, "FrameResult"),
        (results.Summary, "Summary"),
        (results.Comparison, "Comparison"),
        (results.Model, "Description"),
    ],
)
def test_the_clients_types_are_those_of_the_openapi_document(schemas, kind, name):
    assert_agree(kind, schemas[name], schemas)
