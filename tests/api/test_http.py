import base64
import socket

import pytest
from support import encode, eventually, portrait, running_server

PHOTO = encode(portrait())
BASE64 = base64.b64encode(PHOTO).decode()

FORMS = {
    "raw": {"content": PHOTO},
    "raw, said to be a form": {"content": PHOTO, "headers": {"content-type": "application/x-www-form-urlencoded"}},
    "raw, said to be JSON": {"content": PHOTO, "headers": {"content-type": "application/json"}},
    "raw, said to be multipart": {"content": PHOTO, "headers": {"content-type": "multipart/form-data"}},
    "multipart": {"files": {"file": ("a.txt", PHOTO)}, "data": {"note": "hello"}},
    "multipart without a file name": {"files": {"file": (None, PHOTO)}},
    "base64": {"json": {"image": BASE64}},
    "JSON, said to be nothing": {"content": f'{{"image": "{BASE64}"}}'},
    "data URI": {"json": {"image": f"data:image/jpeg;base64,{BASE64}"}},
    "line breaks": {"json": {"image": base64.encodebytes(PHOTO).decode()}},
    "URL-safe": {"json": {"image": base64.urlsafe_b64encode(PHOTO).decode().rstrip("=")}},
}

MULTIPART = {"content-type": "multipart/form-data; boundary=b"}
REFUSALS = {
    "empty": ({}, 415),
    "not an image": ({"content": b"%PDF-1.4"}, 415),
    "cut short": ({"content": PHOTO[:5000]}, 422),
    "unknown option": ({"content": PHOTO, "params": {"colour": "red"}}, 422),
    "unknown model": ({"content": PHOTO, "params": {"model": "../default"}}, 422),
    "broken JSON": ({"content": b'{"image": '}, 400),
    "JSON list": ({"json": [BASE64]}, 400),
    "no image": ({"json": {"image": 5}}, 400),
    "a path": ({"json": {"image": "photos/me.jpg"}}, 400),
    "not ASCII": ({"json": {"image": "größe"}}, 400),
    "wrong part": ({"files": {"photo": PHOTO}}, 400),
    "two parts": ({"files": [("file", PHOTO)] * 2}, 400),
    "no boundary": ({"content": b"junk", "headers": {"content-type": "multipart/form-data"}}, 400),
    "broken multipart": ({"content": b"junk", "headers": MULTIPART}, 400),
    "nameless part": ({"content": b"--b\r\nA: b\r\n\r\nx\r\n--b--\r\n", "headers": MULTIPART}, 400),
    "unfinished multipart": (
        {"content": b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nx', "headers": MULTIPART},
        400,
    ),
}


def assert_problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status
    assert reply.json()["code"]
    assert reply.json()["detail"]


@pytest.mark.parametrize("form", FORMS)
def test_every_body_form_gives_the_librarys_answer(server, analyzer, form):
    reply = server.http.post("/v1/analyze", **FORMS[form]).json()
    assert reply == analyzer.analyze(PHOTO).to_dict() | {"elapsed_ms": reply["elapsed_ms"]}
    assert len(reply["faces"]) == 1


@pytest.mark.parametrize("name", REFUSALS)
def test_bad_requests_get_a_problem_document(server, name):
    request, status = REFUSALS[name]
    assert_problem(server.http.post("/v1/analyze", **request), status)


def test_unknown_routes_get_one_too(server):
    assert_problem(server.http.get("/v1/analyze"), 405)
    assert_problem(server.http.get("/nowhere"), 404)


def test_options_are_read_from_the_query(server):
    reply = server.http.post("/v1/analyze?fields=box,pose&cropped=true", content=encode(portrait()[:40, :40]))
    assert [set(face) for face in reply.json()["faces"]] == [{"box", "pose"}]


def test_a_batch_keeps_its_order_and_isolates_bad_files(server):
    files = [("file", data) for data in (PHOTO, b"junk", encode(portrait()[:40, :50]), b"", PHOTO)]
    results = server.http.post("/v1/analyze/batch", files=files).json()["results"]
    assert [result.get("code") or len(result["faces"]) for result in results] == [
        1,
        "not_an_image",
        0,
        "not_an_image",
        1,
    ]
    assert_problem(server.http.post("/v1/analyze/batch", content=PHOTO), 400)


def test_models_are_described_with_their_terms(server):
    (model,) = server.http.get("/v1/models").json()["models"]
    assert (model["name"], model["device"], model["landmarks"]) == ("default", "cpu", 68)
    assert {point for triangle in model["triangles"] for point in triangle} == set(range(68))
    assert model["classifiers"] == ["pose", "gender", "age", "expression"]
    assert model["parts"]["start"]["data"]["300w"]["terms"] == "Research only"
    assert model["accuracy"]["300w"]["error"] > 0


@pytest.fixture(scope="module")
def small_server():
    limits = {"MIEN_MAX_BYTES": "200000", "MIEN_MAX_BATCH": "2", "MIEN_MAX_REQUESTS": "1", "MIEN_UPLOAD_SECONDS": "3"}
    with running_server(**limits) as server:
        yield server


def test_too_much_is_refused_even_without_a_stated_length(small_server):
    assert_problem(small_server.http.post("/v1/analyze", content=bytes(200_001)), 413)
    assert_problem(small_server.http.post("/v1/analyze", content=iter([bytes(70_000)] * 3)), 413)
    assert_problem(small_server.http.post("/v1/analyze/batch", files=[("file", b"x")] * 3), 413)


@pytest.mark.parametrize("vanishes", [True, False])
def test_a_full_server_says_so_until_a_stalled_upload_ends(small_server, vanishes):
    def analyze():
        return small_server.http.post("/v1/analyze", content=PHOTO)

    with socket.create_connection(("127.0.0.1", small_server.port), timeout=30) as stalled:
        stalled.sendall(b"POST /v1/analyze HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        assert b" 100 " in stalled.recv(999)
        refused = analyze()
        assert_problem(refused, 503)
        assert refused.headers["retry-after"] == "1"
        assert small_server.http.get("/healthz").is_success
        assert vanishes or b" 408 " in stalled.recv(999)
    eventually(lambda: analyze().is_success)
