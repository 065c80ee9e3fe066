import base64
import json

import pytest
from support import assert_problem, encode, eventually, portrait, running_server
from websockets.exceptions import InvalidStatus

PHOTO = encode(portrait())
KEY = {"Authorization": "Bearer t/w+o="}


def as_subprotocols(key):
    return ["mien", "bearer." + base64.urlsafe_b64encode(key).decode().rstrip("=")]


def test_every_route_under_v1_needs_a_key_and_no_other_does(keyed_server):
    paths = keyed_server.http.get("/openapi.json").json()["paths"]
    for path, methods in paths.items():
        ((method, operation),) = methods.items()
        expected = 401 if path.startswith("/v1") else 200
        assert keyed_server.http.request(method, path).status_code == expected
        assert bool(operation.get("security")) == (expected == 401)


def test_a_browser_gives_its_key_as_a_subprotocol(keyed_server):
    with keyed_server.stream(subprotocols=as_subprotocols(b"t/w+o=")) as stream:
        stream.send(PHOTO)
        assert json.loads(stream.recv(30))["faces"]
        assert stream.subprotocol == "mien"
    with pytest.raises(InvalidStatus, match="401"), keyed_server.stream(subprotocols=as_subprotocols(b"t/w")):
        pass


def test_a_key_in_the_url_neither_works_nor_is_logged(keyed_server):
    assert keyed_server.http.get("/v1/models?key=t/w+o=", headers={"X-Request-ID": "in-url"}).status_code == 401
    assert keyed_server.http.get("/t/w+o=").status_code == 404
    with pytest.raises(InvalidStatus, match="401"), keyed_server.stream("key=t/w+o="):
        pass
    eventually(lambda: "in-url" in keyed_server.log.read_text())
    assert "t/w" not in keyed_server.log.read_text() + keyed_server.http.get("/metrics").text


def test_cors_is_off_but_for_the_origins_allowed(server, keyed_server):
    def allows(server, origin):
        asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        reply = server.http.options("/v1/analyze", headers={"Origin": origin} | asked)
        return reply.is_success and reply.headers.get("access-control-allow-origin") == origin

    assert allows(keyed_server, "https://app.example")
    assert not allows(keyed_server, "https://elsewhere.example")
    assert not allows(server, "https://app.example")
    with keyed_server.stream(origin="https://app.example", additional_headers=KEY):
        pass


def verdicts(server, origin, host=None, **headers):
    """The statuses that a page gets for a post, a get and a stream."""
    headers |= {"Origin": origin, "Host": host or f"127.0.0.1:{server.port}"}
    handshake = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    handshake["Sec-WebSocket-Key"] = base64.b64encode(bytes(16)).decode()
    return [
        server.http.post("/v1/analyze", content=PHOTO, headers=headers).status_code,
        server.http.get("/v1/models", headers=headers).status_code,
        server.http.get("/v1/stream", headers=headers | handshake).status_code,
    ]


@pytest.mark.parametrize("host", ["localhost:8000", "mien.localhost", "192.0.2.7:8080", "[::1]:8000"])
def test_the_servers_own_page_may_use_it_on_a_loopback_name_or_an_address(server, host):
    assert verdicts(server, f"http://{host}", host) == [200, 200, 101]


@pytest.mark.parametrize(
    ("origin", "host"),
    [
        ("https://elsewhere.example", None),
        ("null", None),
        ("http://localhost:3000", "localhost:8000"),
        ("http://rebound.example:8000", "rebound.example:8000"),
        ("http://localhost.rebound.example", "localhost.rebound.example"),
    ],
)
def test_foreign_pages_are_refused_on_all_of_v1(server, origin, host):
    assert verdicts(server, origin, host) == [403] * 3
    assert_problem(server.http.options("/v1/analyze", headers={"Origin": origin}), 403)


def test_any_name_will_do_with_a_key_or_without_an_origin(server, keyed_server):
    assert verdicts(keyed_server, "https://faces.example", "faces.example", **KEY) == [200, 200, 101]
    assert verdicts(keyed_server, "https://elsewhere.example", "faces.example", **KEY) == [403] * 3
    assert server.http.post("/v1/analyze", content=PHOTO, headers={"Host": "mien:8000"}).is_success


def test_a_star_allows_every_page_on_every_route(analyzer):
    with running_server(MIEN_ALLOWED_ORIGINS="*") as server:
        assert verdicts(server, "https://elsewhere.example") == [200, 200, 101]


def test_it_listens_on_loopback_only(server):
    assert f"Listening on http://127.0.0.1:{server.port}" in server.log.read_text()
