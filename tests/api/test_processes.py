import json
import os
import shutil
import time
from contextlib import ExitStack

import httpx
import psutil
import pytest
from mien.kernels.compile import CACHE_FOLDER
from mien.runtime import precompile
from support import assert_problem, encode, eventually, is_running, mien, on_linux, portrait, running_server
from websockets.exceptions import ConnectionClosed

PHOTO = encode(portrait())
ANSWERED = 'mien_requests_total{route="/v1/analyze",status="200"}'


def answer(stream):
    try:
        stream.send(PHOTO)
        return json.loads(stream.recv(30))["type"]
    except ConnectionClosed:
        return "lost"


@on_linux
def test_streams_spread_over_the_processes_and_one_that_dies_takes_only_its_own(analyzer):
    with running_server("--workers", 3, MIEN_MAX_STREAMS="9") as server, ExitStack() as stack:
        server.http.headers["Connection"] = "close"
        assert all(server.http.post("/v1/analyze", content=PHOTO).is_success for _ in range(6))
        streams = [stack.enter_context(server.stream()) for _ in range(9)]
        assert [answer(stream) for stream in streams] == ["result"] * 9
        with server.stream() as one_too_many:
            assert json.loads(one_too_many.recv(30))["code"] == "busy"

        doomed, *_ = server.workers
        doomed.kill()
        assert sorted(answer(stream) for stream in streams) == ["lost"] * 3 + ["result"] * 6
        assert server.http.get("/readyz").is_success
        eventually(lambda: server.metric("mien_restarts_total") == 1 and server.metric("mien_workers") == 3)
        assert (len(server.workers), server.metric("mien_streams"), server.metric(ANSWERED)) == (3, 6, 6)
        assert [answer(stack.enter_context(server.stream())) for _ in range(3)] == ["result"] * 3


def test_no_process_outlives_the_supervisor(analyzer):
    with running_server() as server:
        workers = server.workers
        server.process.kill()
        eventually(lambda: not any(map(is_running, workers)))


def test_a_port_that_is_taken_is_named(server):
    run = mien("serve", "--port", server.port)
    assert (run.returncode, str(server.port) in run.stderr, "Traceback" in run.stderr) == (1, True, False)


def test_during_the_first_compile_it_says_so_refuses_work_and_stops_at_once(tmp_path):
    with running_server("--workers", 1, until="/healthz", NUMBA_CACHE_DIR=str(tmp_path)) as server:
        assert "Compiling" in server.log.read_text()
        for reply in server.http.get("/readyz"), server.http.post("/v1/analyze", content=PHOTO):
            assert_problem(reply, 503)
            assert reply.json()["code"] == "not_ready"
        with server.stream() as stream:
            assert json.loads(stream.recv(30))["code"] == "not_ready"
        children = server.workers
        server.process.terminate()
        assert server.process.wait(10) == 0
        assert not psutil.wait_procs(children, 10)[1]


@pytest.fixture
def cache(tmp_path):
    """A copy of the full cache, and the variable that names it."""
    if not precompile.is_compiled():
        psutil.Popen(precompile.COMMAND).wait()
    return shutil.copytree(CACHE_FOLDER, tmp_path / "mien" / CACHE_FOLDER.name), {"NUMBA_CACHE_DIR": str(tmp_path)}


def spoil(folder):
    (index,) = folder.glob("*/pixels.luma*.nbi")
    index.write_bytes(b"")
    for code in folder.glob("*/pixels.halve*.nbc"):
        code.write_bytes(code.read_bytes()[:2000])


def test_half_written_kernels_heal_for_the_server(cache):
    folder, variables = cache
    spoil(folder)
    for compiles in True, False:
        with running_server(**variables) as server:
            assert httpx.post(f"{server.url}/v1/analyze", content=PHOTO, trust_env=False).json()["faces"]
            assert server.log.read_text().count("Compiling") == compiles


def test_half_written_kernels_heal_on_the_command_line(cache, tmp_path):
    folder, variables = cache
    spoil(folder)
    (tmp_path / "photo.jpg").write_bytes(PHOTO)
    for compiles in True, False:
        run = mien("analyze", tmp_path / "photo.jpg", env=os.environ | variables)
        assert json.loads(run.stdout)["faces"]
        assert run.stderr.count("Compiling") == compiles


def test_another_kind_of_cpu_compiles_outside_the_server(cache):
    with running_server(until="/healthz", NUMBA_CPU_NAME="generic", **cache[1]) as server:
        assert any("mien.runtime.precompile" in child.cmdline() for child in server.workers)


def test_a_connection_that_a_dying_process_never_took_is_served_by_another():
    with running_server("--workers", 1) as server:
        (doomed,) = server.workers
        doomed.suspend()
        with server.connect() as waiting:
            waiting.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
            time.sleep(0.3)  # for the supervisor to hand it over
            doomed.kill()
            assert waiting.recv(100).startswith(b"HTTP/1.1 200")
