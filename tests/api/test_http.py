import base64
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import assert_problem, encode, placed, portrait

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


@pytest.mark.parametrize("form", FORMS)
def test_every_body_form_gives_the_librarys_answer(server, analyzer, form):
    reply = server.http.post("/v1/analyze", **FORMS[form]).json()
    assert reply == analyzer.analyze(PHOTO).to_dict() | {"elapsed_ms": reply["elapsed_ms"]}
    assert len(reply["faces"]) == 1


@pytest.mark.parametrize("name", REFUSALS)
def test_bad_requests_get_a_problem_document(server, name):
    request, status = REFUSALS[name]
    assert_problem(server.http.post("/v1/analyze", **request), status)


@pytest.mark.parametrize("body", [PHOTO, [PHOTO[:99], PHOTO[99:]]], ids=["whole", "chunked"])
def test_an_offer_of_http_2_is_passed_over(server, body):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    for _ in range(2):
        assert server.http.post("/v1/analyze?fields=box", content=body, headers=offer).json()["faces"]


def test_unknown_routes_get_one_too(server):
    assert_problem(server.http.get("/v1/analyze"), 405)
    assert_problem(server.http.get("/nowhere"), 404)


def test_options_are_read_from_the_query(server):
    reply = server.http.post("/v1/analyze?fields=box,pose&cropped=true", content=encode(portrait()[:40, :40]))
    assert [set(face) for face in reply.json()["faces"]] == [{"box", "pose"}]


def test_a_list_may_also_be_given_by_repeating_its_name(server):
    query = "fields=box&fields=pose&box=100&box=60&box=110&box=120"
    alone = server.http.post(f"/v1/analyze?{query}", content=PHOTO).json()
    (batched,) = server.http.post(f"/v1/analyze/batch?{query}", files={"file": PHOTO}).json()["results"]
    assert alone["faces"] == batched["faces"]
    assert [set(face) for face in alone["faces"]] == [{"box", "pose"}]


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
    (model,) = (model for model in server.http.get("/v1/models").json()["models"] if model["name"] == "default")
    assert (model["name"], model["device"], model["landmarks"]) == ("default", "cpu", 68)
    assert {point for triangle in model["triangles"] for point in triangle} == set(range(68))
    assert model["classifiers"] == ["pose", "gender", "age", "expression"]
    assert model["parts"]["start"]["data"]["300w"]["terms"] == "Research only"
    assert model["accuracy"]["300w"]["error"] > 0


@pytest.mark.parametrize("view", ["overlay", "synthesis", "avatar"])
def test_a_rendering_is_the_librarys(server, analyzer, view):
    reply = server.http.post(f"/v1/render?view={view}&max_faces=1", files={"file": PHOTO})
    assert reply.headers["content-type"] == "image/png"
    assert np.array_equal(Image.open(io.BytesIO(reply.content)), analyzer.render(PHOTO, view))


def test_a_faces_coefficients_can_be_synthesised(server, analyzer):
    coefficients = server.http.post("/v1/analyze", content=PHOTO).json()["faces"][0]["coefficients"]
    reply = server.http.post("/v1/synthesize", json={"coefficients": coefficients})
    assert np.array_equal(Image.open(io.BytesIO(reply.content)), analyzer.synthesize(coefficients))


def test_two_pictures_are_compared(server, analyzer):
    other = encode(portrait()[10:, 10:])
    reply = server.http.post("/v1/compare", files=[("file", PHOTO), ("file", other)]).json()
    assert reply == analyzer.compare(PHOTO, other).to_dict()
    assert reply["same_person"]


@pytest.mark.parametrize(
    ("path", "body", "code"),
    [
        ("render?view=cubist", {"content": PHOTO}, "bad_option"),
        ("render?image=1", {"content": PHOTO}, "bad_option"),
        ("render", {"content": b"junk"}, "not_an_image"),
        ("synthesize", {"json": {"coefficients": [0] * 5000}}, "bad_option"),
        ("synthesize", {"json": {"coefficients": [0] * 50_000}}, "too_large"),
        ("synthesize", {"json": {"coefficients": [None]}}, "bad_option"),
        ("synthesize", {"json": {"coefficients": "1,2"}}, "malformed_request"),
        ("synthesize?view=avatar", {"json": {"coefficients": []}}, "bad_option"),
        ("compare", {"files": [("file", PHOTO)]}, "malformed_request"),
        ("compare", {"files": [("file", PHOTO)] * 3}, "malformed_request"),
        ("compare", {"files": [("file", PHOTO), ("file", encode(np.zeros((99, 99), np.uint8)))]}, "no_face"),
    ],
)
def test_the_other_routes_explain_their_refusals(server, path, body, code):
    assert server.http.post(f"/v1/{path}", **body).json()["code"] == code


def test_a_picture_gets_one_answer_whatever_the_worker_the_load_or_the_request_before(server, analyzer):
    pictures = [encode(placed(portrait(), x=9 * n, degrees=4 * n, size=(400 + 31 * n, 360))) for n in range(5)]
    jobs = [(picture, options) for picture in pictures for options in ({}, {"cropped": "true"}, {"fields": "age"})]
    expected = [analyzer.analyze(picture, **options).to_dict()["faces"] for picture, options in jobs]
    order = np.random.default_rng(0).permutation(6 * len(jobs)) % len(jobs)

    def ask(index):
        return server.http.post("/v1/analyze", content=jobs[index][0], params=jobs[index][1]).json()["faces"]

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(ask, order)) == [expected[index] for index in order]
