"""A server of the benchmarks' own, on the loopback address, and lean ways to call it. Linux only."""

import asyncio
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import cv2
import numpy as np
import psutil

MIEN = [sys.executable, "-m", "mien"]


def jpeg(rgb: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


class Server:
    def __init__(self, process: subprocess.Popen, port: int) -> None:
        self.process, self.port, self.url = process, port, f"http://127.0.0.1:{port}"
        began = time.perf_counter()
        while not self._is_ready():
            if process.poll() is not None or time.perf_counter() - began > 300:
                raise RuntimeError("The server never got ready.")
            time.sleep(0.02)
        self.seconds_to_ready = time.perf_counter() - began

    def _is_ready(self) -> bool:
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", self.port)) as http:
            http.request("GET", "/readyz")
            return http.getresponse().status == 200
        return False

    def stream_url(self, mode: str) -> str:
        return f"ws://127.0.0.1:{self.port}/v1/stream?mode={mode}"

    def processes(self) -> list[psutil.Process]:
        return [root := psutil.Process(self.process.pid), *root.children(recursive=True)]

    def workers(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children()

    def megabytes(self) -> float:
        """Of all its processes now, with shared pages counted once (PSS)."""
        return self._sum(lambda process: process.memory_full_info().pss / 1e6)

    def cpu_seconds(self) -> float:
        """Of the threads that are alive, to the nanosecond."""

        def seconds(process: psutil.Process) -> float:
            threads = Path(f"/proc/{process.pid}/task").iterdir()
            return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

        return self._sum(seconds)

    @contextmanager
    def weighing(self, period: float = 0.05) -> Iterator[list[float]]:
        """The list gets its megabytes every so often, while the block runs."""
        weights, done = [self.megabytes()], threading.Event()

        def weigh() -> None:
            while not done.wait(period):
                weights.append(self.megabytes())

        threading.Thread(target=weigh, daemon=True).start()
        try:
            yield weights
        finally:
            done.set()

    def _sum(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in self.processes():
            with suppress(psutil.Error, OSError):
                total += measure(process)
        return total


@contextmanager
def serving(workers: int = 2, core: int | None = None, **variables: str) -> Iterator[Server]:
    """With a `core`, it may use no other."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [*MIEN, "serve", "--host", "127.0.0.1", "--port", str(port), "--workers", str(workers), "--device", "cpu"]
    pinned = [] if core is None else ["taskset", "--cpu-list", str(core)]
    with subprocess.Popen(pinned + command, env=os.environ | variables, stderr=subprocess.DEVNULL) as process:
        try:
            yield Server(process, port)
        finally:
            process.terminate()


def http_request(path: str, body: bytes | None = None) -> bytes:
    head = f"{'POST' if body else 'GET'} {path} HTTP/1.1\r\nHost: mien\r\nContent-Length: {len(body or b'')}\r\n\r\n"
    return head.encode() + (body or b"")


class Caller:
    """One HTTP connection. It shares the cores with the server, where a full client would cost as much as the work."""

    def __init__(self, server: Server) -> None:
        self._port, self._pipe = server.port, None

    async def status(self, request: bytes) -> int:
        reader, writer = self._pipe = self._pipe or await asyncio.open_connection("127.0.0.1", self._port)
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        return int(head[9:12])

    def close(self) -> None:
        if self._pipe:
            self._pipe[1].close()


async def throughput(server: Server, image: bytes, seconds: float, callers: int = 8) -> float:
    """Answers a second, with the workers kept busy."""
    request, began = http_request("/v1/analyze", image), time.perf_counter()

    async def call() -> int:
        answers = 0
        with closing(Caller(server)) as caller:
            while time.perf_counter() - began < seconds:
                answers += await caller.status(request) == 200
        return answers

    return sum(await asyncio.gather(*(call() for _ in range(callers)))) / (time.perf_counter() - began)
