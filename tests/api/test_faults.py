import json
import resource
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from PIL import Image
from support import assert_problem, encode, eventually, portrait, running_server
from websockets.exceptions import ConnectionClosed

PHOTO = encode(portrait())

# The real server, whose workers raise the built-in exception that a picture names after its end.
FAULTY = """
import builtins
from mien.analysis.analyzer import Analyzer
from mien.analysis.stream import Stream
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


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_many_large_pictures_at_once_take_no_more_memory_than_one(analyzer):
    def megabytes(name):
        return int(Path(f"/proc/{server.process.pid}/status").read_text().split(f"{name}:")[1].split()[0]) // 1000

    def post(picture):
        return server.http.post("/v1/analyze?min_face=400", content=picture).status_code

    large, huge = encode(Image.new("RGB", (6500, 4000)), "PNG"), encode(Image.new("1", (12_000, 12_000)), "PNG")
    with running_server("--workers", 4) as server, ThreadPoolExecutor(6) as callers:
        at_rest = megabytes("VmRSS")
        assert post(large) == 200
        for_one = megabytes("VmHWM") - at_rest
        assert set(callers.map(post, [large] * 6)) == {200}
        assert megabytes("VmHWM") - at_rest < 1.7 * for_one

        cap = 1024 * 1000 * (megabytes("VmData") + 30)
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (cap, cap))
        assert [post(picture) for picture in (huge, bytes(50_000_001), PHOTO)] == [413, 413, 200]
        assert post(encode(Image.new("RGB", (9000, 7000)), "PNG", compress_level=1)) in (413, 503)
        assert post(PHOTO) == 200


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
            messages = []
            with pytest.raises(ConnectionClosed):
                while True:
                    messages.append(json.loads(stream.recv(30)))
            *results, summary = messages
            assert [result["frame"] for result in results] == list(range(len(results)))
            assert (summary["type"], len(summary["people"]), stream.close_code) == ("summary", people, 1012)

        eventually(lambda: not listens(server))
        upload.sendall(PHOTO[99:])
        assert b" 200 " in upload.recv(999)
        assert server.process.wait(60) == 0


def listens(server):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", server.port)) == 0
