"""A server on one core that is sent ten times what it can answer, by callers on another that ignore `Retry-After`."""

import asyncio
import os
from collections import Counter
from contextlib import closing
from time import perf_counter

import numpy as np
import typer
import uvloop
from footage import cover, gallery, stills
from loopback import Caller, Server, http_request, jpeg, serving, throughput

MOST_CONNECTIONS = 500


async def flood(server: Server, image: bytes, rate: float, seconds: float) -> Counter[int]:
    """Requests leave on time, whatever became of the earlier ones. Counts the replies that came within the time."""
    request, statuses, sent = http_request("/v1/analyze", image), Counter[int](), 0
    callers, calls = [Caller(server) for _ in range(MOST_CONNECTIONS)], set[asyncio.Task[None]]()
    began = perf_counter()

    async def call(caller: Caller) -> None:
        status = await caller.status(request)
        statuses[status] += 1
        callers.append(caller)

    while (now := perf_counter() - began) < seconds:
        while sent < rate * now and callers:
            calls.add(asyncio.create_task(call(callers.pop())))
            sent += 1
        await asyncio.sleep(0.005)
    in_time = statuses.copy()
    await asyncio.gather(*calls)
    for caller in callers:
        caller.close()
    return in_time


async def health_ms(server: Server, seconds: float) -> list[float]:
    times, end = [], perf_counter() + seconds
    with closing(Caller(server)) as caller:
        while (began := perf_counter()) < end:
            assert await caller.status(http_request("/healthz")) == 200
            times.append(1000 * (perf_counter() - began))
            await asyncio.sleep(0.05)
    return times


async def row(server: Server, title: str, image: bytes, seconds: float, times: float) -> None:
    peak = await throughput(server, image, seconds / 2)
    statuses, health = await asyncio.gather(flood(server, image, times * peak, seconds), health_ms(server, seconds))
    offered, kept = statuses.total() / seconds / peak, statuses[200] / seconds / peak
    probes = f"{np.percentile(health, 99):.0f}, {max(health):.0f}"
    print(f"| {title} | {peak:.0f} | {offered:.1f}× | {sorted(statuses)} | {kept:.0%} | {probes} |")


async def behind_long_jobs(server: Server, small: bytes, large: bytes) -> None:
    """How long small requests take while every worker has a job of many seconds."""
    times, request = [], http_request("/v1/analyze?min_face=8&max_faces=4096", large)
    with closing(Caller(server)) as first, closing(Caller(server)) as second, closing(Caller(server)) as third:
        long_jobs, began = asyncio.gather(first.status(request), second.status(request)), perf_counter()
        while not long_jobs.done():
            await asyncio.sleep(0.05)
            sent = perf_counter()
            assert await third.status(http_request("/v1/analyze", small)) == 200
            times.append(1000 * (perf_counter() - sent))
        assert await long_jobs == [200, 200]
    seconds = perf_counter() - began
    print(f"Behind two jobs of {seconds:.1f} s, the slowest of {len(times)} small ones: {max(times):.0f} ms.\n")


def main(seconds: float = 20, times: float = 10) -> None:
    pictures = {"640×480": jpeg(stills(1)[0]), "720p, 25 faces": jpeg(gallery(5, 2)[0])}
    with serving() as server:
        crowd = np.tile(cover(stills(1)[0], 40, 40), (75, 100, 1))
        uvloop.run(behind_long_jobs(server, pictures["640×480"], jpeg(crowd)))
    print("| JPEG | Peak, a second | Load | Statuses | Throughput kept | `/healthz` ms: 99%, slowest |")
    print("| --- " * 6 + "|")
    first, second, *_ = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {second})
    with serving(workers=1, core=first) as server:
        for title, image in pictures.items():
            uvloop.run(row(server, title, image, seconds, times))


if __name__ == "__main__":
    typer.run(main)
