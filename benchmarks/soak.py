"""Mixed requests, streams and disconnects for a long time. It fails on a 500, a lost frame, or memory that grows."""

import asyncio
import base64
import random
import sys
from collections import Counter
from collections.abc import Awaitable, Callable
from statistics import median
from time import perf_counter

import httpx
import orjson
import typer
import uvloop
from footage import clip, cover, gallery, stills
from loopback import Server, http_request, jpeg, serving
from websockets.asyncio.client import connect

MOST_GROWTH, MOST_MEGABYTES = 0.05, 400


class Traffic:
    """Each public method is one visit of one kind of caller."""

    def __init__(self, server: Server, http: httpx.AsyncClient) -> None:
        self._server, self._http, self._random = server, http, random.Random(0)
        portraits = stills(20)
        self._photos = [jpeg(rgb) for rgb in portraits]
        self._any = [*self._photos, jpeg(cover(portraits[0], 4000, 3000)), b"junk", self._photos[0][:4000]]
        webcam = [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-turning.mp4", 200)]
        self._videos = [webcam, [jpeg(rgb) for rgb in gallery(3, 50)], self._photos]  # the last is all strangers
        self.counts = Counter[str]()

    async def request(self) -> None:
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
        reply = await self._http.post(f"{self._server.url}/v1/{route}", **body)
        self.counts[f"HTTP {reply.status_code}"] += 1
        self.counts["500s"] += reply.content.count(b'"status":500')

    async def broken_upload(self) -> None:
        _, writer = await asyncio.open_connection("127.0.0.1", self._server.port)
        writer.write(http_request("/v1/analyze", self._random.choice(self._photos))[:9000])
        await asyncio.sleep(0.5)
        writer.transport.abort()
        self.counts["broken uploads"] += 1

    async def every_frame(self) -> None:
        frames = self._random.choice(self._videos) * self._random.randint(1, 6)
        async with connect(self._server.stream_url("every"), proxy=None) as socket:

            async def send() -> None:
                for frame in frames:
                    await socket.send(frame)

            sending = asyncio.create_task(send())
            for number in range(len(frames)):
                reply = orjson.loads(await asyncio.wait_for(socket.recv(), 60))
                self.counts["frames in every mode"] += 1
                self.counts["lost frames"] += (reply["type"], reply["frame"]) != ("result", number)
            await sending

    async def vanishing_stream(self) -> None:
        socket = await connect(
            self._server.stream_url(self._random.choice(["live", "every"])), proxy=None, max_queue=None
        )
        for frame in self._random.choice(self._videos)[: self._random.randint(1, 60)]:
            await socket.send(frame)
            await asyncio.sleep(1 / 30)
        socket.transport.abort()
        self.counts["broken streams"] += 1


async def soak(server: Server, seconds: float) -> tuple[Counter[str], list[float]]:
    async def repeat(visit: Callable[[], Awaitable[None]]) -> None:
        while perf_counter() < end:
            await visit()

    async def weigh() -> None:
        await asyncio.sleep(min(seconds / 100, 1))
        megabytes.append(server.megabytes())

    megabytes: list[float] = []
    async with httpx.AsyncClient(timeout=60, trust_env=False) as http:
        traffic = Traffic(server, http)
        end = perf_counter() + seconds
        visits = *[traffic.request, traffic.every_frame, traffic.vanishing_stream] * 2, traffic.broken_upload, weigh
        await asyncio.gather(*map(repeat, visits))
        await asyncio.sleep(1)
        metrics = dict(line.rsplit(" ", 1) for line in (await http.get(f"{server.url}/metrics")).text.splitlines())
    traffic.counts["failed jobs"] = int(float(metrics["mien_failed_jobs_total"]))
    traffic.counts["slots still taken"] = int(float(metrics["mien_streams"]) + float(metrics["mien_requests_in_hand"]))
    return traffic.counts, megabytes


def main(minutes: float = 30) -> None:
    with serving() as server:
        counts, megabytes = uvloop.run(soak(server, 60 * minutes))
        peak = server.megabytes("VmHWM")
    tenth = len(megabytes) // 10  # the first is the warm-up
    early, late = median(megabytes[tenth : 2 * tenth]), median(megabytes[-tenth:])
    print(", ".join(f"{name}: {count:,}" for name, count in sorted(counts.items())))
    growth = late / early - 1
    print(f"Memory: {early:.0f} MB after the warm-up, {late:.0f} MB at the end ({growth:+.1%}), peak {peak:.0f} MB.")
    faults = [name for name in ("500s", "lost frames", "failed jobs", "slots still taken") if counts[name]]
    faults += ["memory growth"] * (growth >= MOST_GROWTH) + ["peak memory"] * (peak >= MOST_MEGABYTES)
    if faults:
        sys.exit(f"Failed: {', '.join(faults)}.")


if __name__ == "__main__":
    typer.run(main)
