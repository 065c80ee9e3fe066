import base64
import json
import threading

import pytest
from support import encode, eventually, placed, portrait, running_server
from websockets.exceptions import ConnectionClosed, InvalidStatus

FRAME = encode(portrait())


def reply(socket):
    return json.loads(socket.recv(timeout=60))


def ask(socket, message):
    socket.send(message if isinstance(message, bytes | str) else json.dumps(message))
    return reply(socket)


def as_json(frame, **more):
    return {"type": "frame", "image": base64.b64encode(frame).decode(), **more}


def test_every_mode_answers_a_fast_sender_in_order_like_the_library(server, analyzer):
    frames, stream = [encode(placed(portrait(), x=2 * step)) for step in range(60)], analyzer.stream(fps=10)
    with server.stream("mode=every&fps=10") as socket:
        threading.Thread(target=lambda: [socket.send(frame) for frame in frames]).start()
        for number, frame in enumerate(frames):
            result = reply(socket)
            assert (result["frame"], result["time"]) == (number, pytest.approx(number / 10))
            assert result == stream.push(frame).to_dict() | {"elapsed_ms": result["elapsed_ms"]}
        assert ask(socket, {"type": "summary"}) == stream.summary().to_dict()


def test_live_mode_skips_to_the_newest_frame_and_counts_the_rest(server):
    slow = encode(placed(portrait(), size=(3000, 2000)))
    with server.stream(max_queue=None) as socket:
        for _ in range(1000):
            socket.send(slow)
        results = [reply(socket)]
        while results[-1]["frame"] < 999:
            results.append(reply(socket))
    assert results[-1]["dropped"] == 1000 - len(results) > 0
    assert [result["time"] for result in results] == sorted(result["time"] for result in results)


def test_bad_messages_get_errors_and_the_stream_goes_on(server):
    with server.stream("mode=every") as socket:
        track = ask(socket, FRAME)["faces"][0]["track"]
        bad = [b"junk", FRAME[:3000], {"type": "frame"}, as_json(FRAME, time="soon"), "not JSON", {"type": ["dance"]}]
        errors = [ask(socket, message) for message in bad]
        assert [(error["type"], error["frame"], error["code"]) for error in errors] == [
            ("error", 1, "not_an_image"),
            ("error", 2, "damaged_image"),
            ("error", 3, "malformed_request"),
            ("error", 4, "bad_option"),
            ("error", None, "malformed_request"),
            ("error", None, "malformed_request"),
        ]
        result = ask(socket, as_json(FRAME, time=0.5))
        assert (result["frame"], result["time"], result["faces"][0]["track"]) == (5, 0.5, track)


def test_reset_forgets_everybody(server):
    with server.stream() as socket:
        ask(socket, FRAME)
        socket.send('{"type": "reset"}')
        assert ask(socket, {"type": "summary"}) == {"type": "summary", "duration_s": 0, "people": []}
        assert [event["type"] for event in ask(socket, FRAME)["events"]] == ["enter"]


@pytest.mark.parametrize(
    ("query", "hint"), [("mode=some", "every"), ("fps=0", "0.01"), ("self=1", "max_faces"), ("input=mpeg", "h264")]
)
def test_a_bad_option_is_explained_before_the_close(server, query, hint):
    with server.stream(query) as socket:
        assert hint in reply(socket)["detail"]
        with pytest.raises(ConnectionClosed):
            socket.recv(timeout=60)


def test_only_the_servers_own_pages_may_connect(server):
    with server.stream(origin=f"http://127.0.0.1:{server.port}") as socket:
        assert ask(socket, FRAME)["faces"]
    with pytest.raises(InvalidStatus, match="403"), server.stream(origin="https://elsewhere.example"):
        pass


@pytest.mark.parametrize("mode", ["live", "every"])
def test_a_client_that_vanishes_frees_its_slot(mode):
    def admitted():
        with server.stream() as socket:
            try:
                return ask(socket, FRAME)["type"] == "result"
            except ConnectionClosed:
                return False

    with running_server(MIEN_MAX_STREAMS="1") as server:
        with server.stream(f"mode={mode}") as socket:
            ask(socket, FRAME)
            with server.stream() as second:
                assert reply(second)["code"] == "busy"
            for _ in range(30):
                socket.send(FRAME)
            socket.close_socket()
        eventually(admitted)


def test_keys_and_disabled_attributes_hold_on_every_route():
    with running_server("--disable", "expression,age", MIEN_API_KEYS="one, two") as server:
        key = {"Authorization": "Bearer two"}
        assert server.http.post("/v1/analyze", content=FRAME).status_code == 401
        assert server.http.get("/v1/models", headers={"Authorization": "Bearer tw"}).status_code == 401
        with pytest.raises(InvalidStatus, match="401"), server.stream():
            pass
        assert server.http.post("/v1/analyze?fields=age", content=FRAME, headers=key).status_code == 422
        assert server.http.get("/v1/models", headers=key).json()["models"][0]["classifiers"] == ["pose", "gender"]
        with server.stream(additional_headers=key) as socket:
            still = server.http.post("/v1/analyze", content=FRAME, headers=key).json()
            for person in (
                still["faces"][0],
                ask(socket, FRAME)["faces"][0],
                ask(socket, {"type": "summary"})["people"][0],
            ):
                assert {"gender", "age", "expression", "expression_s"} & set(person) == {"gender"}
