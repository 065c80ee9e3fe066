import json
import resource
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from PIL import Image
from support import (
    COSTLY,
    SHARED,
    assert_problem,
    costly_photo,
    encode,
    eventually,
    needs_shared,
    on_linux,
    placed,
    portrait,
    running_server,
    with_crashing_decoders,
)
from websockets.exceptions import ConnectionClosed

PHOTO = encode(portrait())
ANALYSED = 'mien_stage_seconds_count{stage="analysis"}'

# The real server, whose workers raise the built-in exception that a picture names after its end.
FAULTY = """
import builtins
from mien.analyzer import Analyzer
from mien.stream import Stream
from mien.cli import main

def faulty(method):
    def call(self, image, *arguments, **options):
        if isinstance(image, bytes) and b"raise " in image[-30:]:
            raise getattr(builtins, image.split()[-1].decode())("injected")
        return method(self, image, *arguments, **options)
    return call

Analyzer.run, Stream.push = faulty(Analyzer.run), faulty(Stream.push)
main()
"""


def test_a_worker_that_throws_or_exits_fails_only_its_own_job(analyzer):
    with running_server("--workers", 1, program=[sys.executable, "-c", FAULTY]) as server, server.stream() as stream:
        for fault, status in ("ZeroDivisionError", 500), ("SystemExit", 500), ("MemoryError", 503):
            poison = PHOTO + f" raise {fault}".encode()
            reply = server.http.post("/v1/analyze", content=poison, headers={"X-Request-ID": fault})
            assert_problem(reply, status)
            assert "injected" not in reply.text
            bad, good = server.http.post("/v1/analyze/batch", files=[("file", poison), ("file", PHOTO)]).json()[
                "results"
            ]
            assert (bad["status"], len(good["faces"])) == (status, 1)
            for frame, kind in (poison, "error"), (PHOTO, "result"):
                stream.send(frame)
                assert json.loads(stream.recv(30))["type"] == kind
        lines = [json.loads(line) for line in server.log.read_text().splitlines()]
        assert any(line.get("request_id") == "SystemExit" and "injected" in line.get("exception", "") for line in lines)
        assert server.metric("mien_failed_jobs_total") == 9


@on_linux
def test_many_large_pictures_at_once_take_no_more_memory_than_one(analyzer):
    def post(picture):
        return server.http.post("/v1/analyze?min_face=400", content=picture).status_code

    def post_all(count):
        assert set(callers.map(post, [large] * count)) == {200}

    large, huge = encode(Image.new("RGB", (6500, 4000)), "PNG"), encode(Image.new("1", (12_000, 12_000)), "PNG")
    with running_server("--workers", 4) as server, ThreadPoolExecutor(6) as callers:
        at_rest = server.megabytes()
        for_one = server.peak_megabytes(lambda: post_all(1)) - at_rest
        assert server.peak_megabytes(lambda: post_all(6)) - at_rest < 1.7 * for_one

        for process in server.workers:
            cap = process.memory_info().data + 30_000_000
            process.rlimit(resource.RLIMIT_DATA, (cap, cap))
        assert [post(picture) for picture in (huge, bytes(50_000_001), PHOTO)] == [413, 413, 200]
        assert post(encode(Image.new("RGB", (9000, 7000)), "PNG", compress_level=1)) in (413, 503)
        assert post(PHOTO) == 200


@on_linux
def test_a_tall_picture_and_a_huge_webp_take_bounded_memory(analyzer):
    def finds_the_face(query, picture):
        face, *_ = server.http.post(f"/v1/analyze?{query}", content=picture).json()["faces"]
        assert face["box"]["y"] == pytest.approx(8000, abs=400)

    tall, huge = Image.new("L", (390, 32_000)), Image.new("RGB", (12_000, 9000), "grey")
    tall.paste(Image.fromarray(portrait()), (0, 8000))
    huge.paste(Image.fromarray(portrait()).resize((960, 864)), (0, 8000))
    tall, huge = encode(tall), encode(huge, "WEBP", quality=60, method=0)
    with running_server() as server:
        at_rest = server.megabytes()  # which falls with every other process that shares its libraries
        assert server.peak_megabytes(lambda: finds_the_face("min_face=8", tall)) < at_rest + 160
        assert server.peak_megabytes(lambda: finds_the_face("", huge)) < 900


def test_a_decoder_that_crashes_fails_only_its_own_picture(analyzer, tmp_path):
    with running_server("--workers", 1, **with_crashing_decoders(tmp_path)) as server, server.stream() as stream:
        for format in "WEBP", "AVIF", "TIFF", "GIF":
            sound = encode(portrait(), format)
            reply = server.http.post("/v1/analyze", content=sound + b"crash")
            assert_problem(reply, 422)
            assert "crash" in reply.json()["detail"]
            for frame, kind in (sound + b"crash", "error"), (sound, "result"):
                stream.send(frame)
                assert json.loads(stream.recv(30))["type"] == kind
        assert server.metric("mien_restarts_total") == 0


@needs_shared
def test_a_heic_with_an_odd_tag_item_is_read(server):
    picture = (SHARED / "inputs/hard/odd-tag-item.heic").read_bytes()
    assert len(server.http.post("/v1/analyze", content=picture).json()["faces"]) == 1


def test_long_jobs_keep_no_small_one_waiting_and_stop_when_their_callers_leave(server):
    left = 'mien_requests_total{route="/v1/analyze",status="499"}'
    before = server.metric(left)
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(server.begin_post(f"/v1/analyze?{COSTLY}", costly_photo()))
        eventually(lambda: server.metric("mien_long_jobs") == server.metric("mien_long_jobs_in_line") == 2)
        for picture in PHOTO, encode(placed(portrait(), scale=8, size=(4000, 3000))):
            assert server.http.post("/v1/analyze", content=picture).json()["faces"]
        assert server.metric("mien_requests_in_hand") == 4
        finished = server.metric(ANALYSED)
    eventually(lambda: server.metric("mien_busy_workers") == server.metric("mien_queue_depth") == 0)
    assert (server.metric(left) - before, server.metric(ANALYSED)) == (4, finished)


def test_a_batch_stops_when_its_caller_leaves(server):
    slow, before = encode(placed(portrait(), size=(3000, 2000))), server.metric(ANALYSED)
    request = server.http.build_request("POST", "/v1/analyze/batch?min_face=20", files=[("file", slow)] * 50)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with server.connect() as caller:
        caller.sendall(f"POST {request.url.raw_path.decode()} HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        eventually(lambda: server.metric(ANALYSED) > before)
    eventually(lambda: '"route":"/v1/analyze/batch","status":499' in server.log.read_text())
    eventually(lambda: server.metric("mien_busy_workers") == server.metric("mien_queue_depth") == 0)
    assert server.metric(ANALYSED) - before < 25


def test_sigterm_behind_long_jobs_still_ends_every_stream_and_request(analyzer):
    with running_server("--workers", 1) as server, ExitStack() as stack:
        stream = stack.enter_context(server.stream(f"mode=every&{COSTLY}"))
        stream.send(PHOTO)
        assert json.loads(stream.recv(30))["faces"]
        path = f"/v1/analyze?{COSTLY}"
        callers = [stack.enter_context(server.begin_post(path, costly_photo())) for _ in range(24)]
        eventually(lambda: server.metric("mien_requests_in_hand") == 24)
        stream.send(costly_photo())
        eventually(lambda: server.metric("mien_frames_total") == 2)
        server.process.terminate()
        (summary,) = map(json.loads, messages_until_closed(stream))
        assert (summary["type"], stream.close_code) == ("summary", 1012)
        assert summary["people"]
        assert server.process.wait(30) == 0
        assert {caller.recv(12)[-3:] for caller in callers} - {b"200"} == {b"503"}


def messages_until_closed(stream):
    with suppress(ConnectionClosed):
        while True:
            yield stream.recv(30)


def test_sigterm_under_load_drops_no_work(analyzer):
    statuses = []

    def call():
        with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http:
            while http.get("/readyz").is_success:
                statuses.append(http.post("/v1/analyze", content=PHOTO).status_code)

    def flood():
        with suppress(ConnectionClosed):
            while True:
                busy.send(PHOTO)

    with (
        running_server(MIEN_DRAIN_SECONDS="3") as server,
        socket.create_connection(("127.0.0.1", server.port), timeout=30) as upload,
        server.stream("mode=every", max_queue=None) as busy,
        server.stream() as quiet,
        ThreadPoolExecutor(3) as callers,
    ):
        upload.sendall(b"POST /v1/analyze HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % len(PHOTO) + PHOTO[:99])
        calls = [callers.submit(call) for _ in range(3)]
        threading.Thread(target=flood).start()
        eventually(lambda: len(statuses) > 10 and server.metric("mien_frames_total") > 10)
        server.process.terminate()

        eventually(lambda: server.http.get("/readyz").status_code == 503)
        assert [each.result() for each in calls] == [None] * 3
        assert set(statuses) == {200}
        for stream, people in (busy, 1), (quiet, 0):
            *results, summary = map(json.loads, messages_until_closed(stream))
            assert [result["frame"] for result in results] == list(range(len(results)))
            assert (summary["type"], len(summary["people"]), stream.close_code) == ("summary", people, 1012)

        eventually(lambda: not listens(server))
        upload.sendall(PHOTO[99:])
        assert b" 200 " in upload.recv(999)
        assert server.process.wait(60) == 0


def listens(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0
