"""Mixed requests, streams and disconnects for a long time, while one of the server's processes is killed every minute.

It fails on a 500, a lost frame, memory that grows, or the loss of a connection that a living process had.
"""

import asyncio
import base64
import random
import socket
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from statistics import median
from time import perf_counter

import cv2
import httpx
import orjson
import typer
import uvloop
from footage import clip, cover, gallery, stills
from loopback import Server, http_request, jpeg, serving
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

MOST_GROWTH, MOST_MEGABYTES = 0.05, 400
FAULTS = "500s", "lost frames", "lost otherwise", "failed jobs", "slots still taken", "other deaths"


class Traffic:
    """Each public method is one visit of one kind of caller, on a connection of its own."""

    def __init__(self, server: Server) -> None:
        self._server, self._random = server, random.Random(0)
        portraits = stills(20)
        self._photos = [jpeg(rgb) for rgb in portraits]
        self._any = [*self._photos, jpeg(cover(portraits[0], 4000, 3000)), b"junk", self._photos[0][:4000]]
        self._any.append(cv2.imencode(".webp", portraits[1])[1].tobytes())
        webcam = [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-turning.mp4", 200)]
        self._videos = [webcam, [jpeg(rgb) for rgb in gallery(3, 50)], self._photos]  # the last is all strangers
        self.counts = Counter[str]()

    async def requests(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection, limit=2**22)
        with closing(writer):
            for _ in range(20):
                writer.write(self._request())
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                self.counts[f"HTTP {int(head[9:12])}"] += 1
                self.counts["500s"] += body.count(b'"status":500')

    def _request(self) -> bytes:
        image, photo = self._random.choice(self._any), self._random.choice(self._photos)
        kinds = [
            *[("analyze", {"content": image})] * 4,
            ("analyze", {"json": {"image": base64.b64encode(image).decode()}}),
            ("analyze/batch", {"files": [("file", each) for each in self._random.sample(self._any, 5)]}),
            (f"render?view={self._random.choice(['overlay', 'synthesis', 'avatar'])}", {"content": photo}),
            ("synthesize", {"json": {"coefficients": [self._random.gauss() for _ in range(9)]}}),
            ("compare", {"files": [("file", photo), ("file", image)]}),
        ]
        route, body = self._random.choice(kinds)
        request = httpx.Request("POST", f"{self._server.url}/v1/{route}", **body)
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        return f"POST /v1/{route} HTTP/1.1\r\n{head}\r\n".encode() + request.read()

    async def broken_upload(self, connection: socket.socket) -> None:
        _, writer = await asyncio.open_connection(sock=connection)
        writer.write(http_request("/v1/analyze", self._random.choice(self._photos))[:9000])
        await asyncio.sleep(0.5)
        writer.transport.abort()
        self.counts["broken uploads"] += 1

    async def every_frame(self, connection: socket.socket) -> None:
        frames = self._random.choice(self._videos) * self._random.randint(1, 6)
        async with connect(self._server.stream_url("every"), sock=connection) as stream:

            async def send() -> None:
                with suppress(WebSocketException):  # the reader reports it
                    for frame in frames:
                        await stream.send(frame)

            sending = asyncio.create_task(send())
            for number in range(len(frames)):
                reply = orjson.loads(await asyncio.wait_for(stream.recv(), 60))
                self.counts["frames in every mode"] += 1
                self.counts["lost frames"] += (reply["type"], reply["frame"]) != ("result", number)
            await sending

    async def vanishing_stream(self, connection: socket.socket) -> None:
        url = self._server.stream_url(self._random.choice(["live", "every"]))
        stream = await connect(url, sock=connection, max_queue=None)
        for frame in self._random.choice(self._videos)[: self._random.randint(1, 60)]:
            await stream.send(frame)
            await asyncio.sleep(1 / 30)
        stream.transport.abort()
        self.counts["broken streams"] += 1


class Killer:
    """Tells the connections that went with a killed process from those that should have lived."""

    def __init__(self, server: Server, counts: Counter[str]) -> None:
        self._server, self._counts = server, counts
        self._doomed_ports: set[int] = set()

    async def kill(self) -> None:
        victim = random.choice(self._server.workers())
        victim.suspend()  # so that its connections stay as they are listed
        self._doomed_ports = {each.raddr.port for each in victim.net_connections("tcp") if each.raddr}
        victim.kill()
        self._counts["processes killed"] += 1

    @contextmanager
    def judging(self, port: int) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, WebSocketException, httpx.TransportError):
            self._counts["lost with their process" if port in self._doomed_ports else "lost otherwise"] += 1


async def soak(server: Server, seconds: float, kill_every: float) -> tuple[Counter[str], list[float]]:
    ports = cycle(range(20_000, 30_000))  # below those that the system hands out

    async def repeat(visit: Callable[[socket.socket], Awaitable[None]]) -> None:
        while perf_counter() < end:
            with socket.socket() as connection:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
                connection.bind(("127.0.0.1", port := next(ports)))
                connection.connect(("127.0.0.1", server.port))
                with killer.judging(port):
                    await visit(connection)

    async def kill() -> None:
        while perf_counter() + kill_every < end:
            await asyncio.sleep(kill_every)
            await killer.kill()

    traffic = Traffic(server)
    killer, end = Killer(server, traffic.counts), perf_counter() + seconds
    visits = *[traffic.requests, traffic.every_frame, traffic.vanishing_stream] * 2, traffic.broken_upload
    with server.weighing(min(seconds / 200, 0.5)) as megabytes:
        await asyncio.gather(kill(), *map(repeat, visits))
    await asyncio.sleep(1)
    metrics = dict(
        line.rsplit(" ", 1) for line in httpx.get(f"{server.url}/metrics", trust_env=False).text.splitlines()
    )
    traffic.counts["failed jobs"] = int(float(metrics["mien_failed_jobs_total"]))
    traffic.counts["slots still taken"] = int(float(metrics["mien_streams"]) + float(metrics["mien_requests_in_hand"]))
    traffic.counts["other deaths"] = int(float(metrics["mien_restarts_total"])) - traffic.counts["processes killed"]
    return traffic.counts, megabytes


def main(minutes: float = 30, kill_every: float = 60) -> None:
    with serving() as server:
        counts, megabytes = uvloop.run(soak(server, 60 * minutes, kill_every))
    tenth, peak = len(megabytes) // 10, max(megabytes)  # the first is the warm-up
    early, late = median(megabytes[tenth : 2 * tenth]), median(megabytes[-tenth:])
    print(", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())))
    growth = late / early - 1
    print(f"Memory: {early:.0f} MB after the warm-up, {late:.0f} MB at the end ({growth:+.1%}), peak {peak:.0f} MB.")
    faults = [name for name in FAULTS if counts[name]]
    faults += ["memory growth"] * (growth >= MOST_GROWTH) + ["peak memory"] * (peak >= MOST_MEGABYTES)
    if faults:
        sys.exit(f"Failed: {', '.join(faults)}.")


if __name__ == "__main__":
    typer.run(main)
