import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import pytest
from support import COSTLY, assert_problem, costly_photo, encode, eventually, placed, portrait, running_server
from websockets.exceptions import ConnectionClosed

PHOTO = encode(portrait())
MB = 1_000_000
LIMITS = {
    "MIEN_MAX_BYTES": 6 * MB,
    "MIEN_MAX_FRAME_BYTES": 5 * MB,
    "MIEN_MAX_HELD_BYTES": 6 * MB,
    "MIEN_MAX_BATCH": 2,
    "MIEN_MAX_FACES": 1,
    "MIEN_MAX_REQUESTS": 3,
    "MIEN_UPLOAD_SECONDS": 2,
    "MIEN_IDLE_SECONDS": 1.5,
}


@pytest.fixture(scope="module")
def small_server(analyzer):
    with running_server(**{name: str(limit) for name, limit in LIMITS.items()}) as server:
        yield server


@pytest.fixture
def server(small_server):
    yield small_server
    gauges = "mien_requests_in_hand", "mien_streams", "mien_held_bytes", "mien_queue_depth"
    eventually(lambda: not any(map(small_server.metric, gauges)))


def stalled_upload(server, size=0):
    return server.begin_post("/v1/analyze", bytes(size), size + 1)


def test_too_much_is_refused_even_without_a_stated_length(server):
    assert_problem(server.http.post("/v1/analyze", content=bytes(6 * MB + 1)), 413)
    assert_problem(server.http.post("/v1/analyze", content=iter([bytes(MB)] * 7)), 413)
    assert_problem(server.http.post("/v1/analyze/batch", files=[("file", b"x")] * 3), 413)


def test_a_stated_length_is_refused_before_any_byte_is_sent(server):
    with server.connect() as upload:
        upload.sendall(b"POST /v1/analyze HTTP/1.1\r\nHost: x\r\nContent-Length: 9000000000\r\n\r\n")
        assert b" 413 " in upload.recv(999)


def test_the_server_caps_the_faces(server):
    two = encode(placed(portrait(), x=160, onto=placed(portrait(), x=-160)))
    result = server.http.post("/v1/analyze", content=two).json()
    assert (len(result["faces"]), result["truncated"]) == (1, True)
    assert_problem(server.http.post("/v1/analyze?max_faces=2", content=two), 422)


def test_a_full_server_says_so_in_every_process_until_its_callers_leave(analyzer):
    with running_server(MIEN_MAX_REQUESTS="3") as server, ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(server.begin_post(f"/v1/analyze?{COSTLY}", costly_photo()))
        eventually(lambda: server.metric("mien_requests_in_hand") == 3)
        for headers in [{}, {"X-Request-ID": "mine"}] * 2:
            refused = httpx.post(f"{server.url}/v1/analyze", content=PHOTO, headers=headers, trust_env=False)
            assert_problem(refused, 503)
            assert refused.headers["retry-after"] == "1"
            assert headers.get("X-Request-ID", "") in refused.headers["x-request-id"]
        assert_problem(server.http.post("/v1/analyze", content=PHOTO), 503)
        assert server.http.get("/healthz").is_success
        stack.close()
        eventually(lambda: server.http.post("/v1/analyze", content=PHOTO).is_success)


def test_stalled_uploads_keep_nobody_out_and_are_timed_out(server):
    with ExitStack() as stack:
        uploads = [stack.enter_context(stalled_upload(server)) for _ in range(64)]
        assert server.http.post("/v1/analyze", content=PHOTO).is_success
        assert all(b" 408 " in upload.recv(999) for upload in uploads)


def test_when_stalled_uploads_take_too_much_memory_the_slowest_is_turned_out(keyed_server):
    head = b"POST /v1/analyze HTTP/1.1\r\nAuthorization: Bearer one\r\nContent-Length: 2000000\r\n\r\n"
    with ExitStack() as stack:
        uploads = [stack.enter_context(keyed_server.connect()) for _ in range(40)]
        for upload in uploads:
            upload.sendall(head + bytes(1_900_000))
        assert keyed_server.http.post("/v1/analyze", content=PHOTO, headers={"Authorization": "Bearer one"}).is_success
        assert b" 503 " in uploads[0].recv(999)
        uploads[-1].sendall(bytes(100_000))
        assert b" 415 " in uploads[-1].recv(999)


def test_a_reply_that_is_never_read_is_counted_and_timed_out(analyzer):
    noise = encode(np.random.default_rng(0).integers(0, 256, (1800, 1800, 3), np.uint8), quality=30)
    with running_server(MIEN_UPLOAD_SECONDS="2") as server, server.begin_post("/v1/render", noise) as deaf:
        eventually(lambda: server.metric("mien_held_bytes") > 5 * MB)
        eventually(lambda: server.metric("mien_held_bytes") == 0)
        assert not b"".join(iter(lambda: deaf.recv(MB), b"")).endswith(b"IEND\xaeB`\x82")
        assert server.http.post("/v1/render", content=noise).content.endswith(b"IEND\xaeB`\x82")


def test_large_uploads_share_one_budget_and_cannot_shut_out_small_ones(server):
    large = PHOTO + bytes(4 * MB)
    with stalled_upload(server, 5 * MB), stalled_upload(server, 5 * MB), server.stream("mode=every") as stream:
        eventually(lambda: server.metric("mien_held_bytes") == 6 * MB)
        assert_problem(server.http.post("/v1/analyze", content=large), 503)
        assert server.http.post("/v1/analyze", content=PHOTO).is_success
        for frame, expected in (large, "busy"), (PHOTO, None):
            stream.send(frame)
            assert json.loads(stream.recv(30)).get("code") == expected
    eventually(lambda: server.http.post("/v1/analyze", content=large).is_success)


def test_overload_gives_only_answers_and_refusals(server):
    with ThreadPoolExecutor(30) as callers:
        replies = list(callers.map(lambda _: server.http.post("/v1/analyze", content=PHOTO), range(150)))
    assert {reply.status_code for reply in replies} <= {200, 503}
    assert any(reply.is_success for reply in replies)
    assert all(reply.json()["faces"] for reply in replies if reply.is_success)


def test_connections_that_bring_no_request_are_ended(server):
    with server.connect() as silent, server.connect() as halting, server.connect() as endless:
        halting.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        eventually(lambda: b"alive" in halting.recv(999))
        halting.sendall(b"GET /heal")
        with pytest.raises(ConnectionError):
            endless.sendall(b"GET /healthz HTTP/1.1\r\nHost: " + b"x" * 60 * MB)
        for connection in silent, halting:
            with suppress(ConnectionResetError):
                assert connection.recv(999) == b""


def test_an_oversized_frame_closes_its_stream(server):
    with server.stream() as stream, pytest.raises(ConnectionClosed):
        stream.send(PHOTO + bytes(5 * MB))
        stream.recv(30)


def test_an_idle_stream_ends_with_its_summary(server):
    with server.stream() as stream:
        stream.send(PHOTO)
        result, summary = map(json.loads, iter(stream))
    assert [person["track"] for person in summary["people"]] == [result["faces"][0]["track"]]
    assert (stream.close_code, stream.close_reason) == (1001, "idle")


def test_a_client_that_never_reads_loses_its_slot(server):
    with server.connect() as deaf, server.stream("mode=every", sock=deaf, max_queue=1, close_timeout=0) as stream:
        deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        with suppress(ConnectionClosed):
            for _ in range(30_000):  # their errors fill every buffer on the way back
                stream.send("?")
        eventually(lambda: server.metric("mien_streams") == 0)
