import json

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from mien.pipeline.outputs import DEFAULT_FIELDS
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from support import encode, portrait

PHOTO = encode(portrait())
FIELDS = *(name for name in DEFAULT_FIELDS if name != "labels"), "eyes", "fit"
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]

# Random bytes are never a picture, and would leave every success untried.
schemathesis.openapi.format("binary", st.sampled_from([PHOTO, PHOTO[:3000], encode(portrait()[:9, :1])]) | st.binary())


@pytest.fixture(scope="module")
def document(server):
    return server.http.get("/openapi.json").json()


@pytest.fixture(scope="module")
def api(server):
    return schemathesis.openapi.from_url(f"{server.url}/openapi.json")


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_generated_requests_get_no_500_and_no_reply_outside_the_schema(api, mode):
    statuses = set()
    for operation in (found.ok() for found in api.get_all_operations()):
        if operation.method == "post" or mode is schemathesis.GenerationMode.POSITIVE:  # the others take no input

            @given(operation.as_strategy(generation_mode=mode))
            @settings(max_examples=30, suppress_health_check=list(HealthCheck))
            def call(case):
                statuses.add(case.call_and_validate(checks=CHECKS).status_code)

            call()
    assert statuses >= ({200, 415, 422} if mode is schemathesis.GenerationMode.POSITIVE else {400, 422})


def analyze_with(server, options):
    return server.http.post("/v1/analyze", content=PHOTO, params=options).json()


def assert_fits(document, name, value):
    jsonschema_rs.validate({"$ref": f"#/components/schemas/{name}", "components": document["components"]}, value)


def test_full_results_and_stream_messages_fit_their_schemas(server, document):
    result = analyze_with(server, {"fields": ",".join(FIELDS)})
    assert_fits(document, "Result", result)
    assert set(result["faces"][0]) <= set(document["components"]["schemas"]["Face"]["properties"])
    with server.stream() as stream:
        for message, name in (PHOTO, "FrameResult"), (b"junk", "Problem"), ('{"type": "summary"}', "Summary"):
            stream.send(message)
            assert_fits(document, name, json.loads(stream.recv(30)))


def test_the_examples_and_every_listed_choice_work(server, document):
    for path in "/v1/analyze", "/v1/render", "/v1/synthesize":
        body = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert server.http.post(path, json=body).is_success
    analyze = document["paths"]["/v1/analyze"]["post"]
    for parameter in analyze["parameters"]:
        for value in parameter["schema"].get("enum", []):
            assert_fits(document, "Result", analyze_with(server, {parameter["name"]: value}))


def test_every_option_is_described(server, document):
    listed = server.http.post("/v1/analyze?nothing=1").json()["detail"].split("are: ")[1].removesuffix(".").split(", ")
    assert {parameter["name"] for parameter in document["paths"]["/v1/analyze"]["post"]["parameters"]} == set(listed)
