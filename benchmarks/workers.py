"""How a server follows its cores: its throughput, the share of the time that each GIL is held, and its memory.

py-spy samples the GILs, so this needs the right to trace other processes.
"""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from time import perf_counter, sleep

import typer
import uvloop
from footage import clip, cover, gallery, stills
from loopback import Server, jpeg, serving, throughput
from websockets.asyncio.client import connect

SAMPLES_A_SECOND = 100

Load = Callable[[Server, float], Awaitable[float]]


async def posting(image: bytes, server: Server, seconds: float) -> float:
    return await throughput(server, image, seconds)


async def streaming(frames: list[bytes], server: Server, seconds: float) -> float:
    async def stream() -> int:
        async with connect(server.stream_url("every"), proxy=None, compression=None) as socket:
            answers = 0
            while perf_counter() - began < seconds:
                await socket.send(frames[answers % len(frames)])
                answers += bool(await socket.recv())
        return answers

    began = perf_counter()
    return sum(await asyncio.gather(*(stream() for _ in range(8)))) / (perf_counter() - began)


def gil_share(load: Load, seconds: int) -> float:
    """Of one worker that has a core to itself, as each has on a large machine. The callers are on another."""
    with serving(workers=1, core=0) as server, NamedTemporaryFile("r") as samples:
        (worker,) = server.workers()
        spy = f"record --gil --nonblocking --format raw --rate {SAMPLES_A_SECOND} --duration {seconds}".split()
        spy = [str(Path(sys.executable).with_name("py-spy")), *spy, "--output", samples.name, "--pid", str(worker.pid)]
        with subprocess.Popen(spy, stdout=subprocess.PIPE, text=True) as sampler:
            uvloop.run(load(server, seconds + 0.5))
            report = sampler.communicate()[0]
        # A sample that failed met a stack in motion, so it counts as one with the GIL.
        held, failed = (int(report.split(word)[1].split()[0]) for word in ("Samples:", "Errors:"))
        return (held + failed) / (SAMPLES_A_SECOND * seconds)


def megabytes(workers: int, loads: list[Load]) -> float:
    with serving(workers) as server, server.weighing() as weights:
        for load in loads:
            uvloop.run(load(server, 1))
        sleep(0.1)
    return max(weights)


def main(seconds: int = 8) -> None:
    (still,), webcam = stills(1), [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-expressions.mp4", 150)]
    tiles = [jpeg(rgb) for rgb in gallery(3, 30)]
    loads: dict[str, Load] = {
        "640×480 stills": partial(posting, jpeg(still)),
        "12-megapixel stills": partial(posting, jpeg(cover(still, 4000, 3000))),
        "640×480 streams": partial(streaming, webcam + webcam[::-1]),
        "720p streams of 9 faces": partial(streaming, tiles + tiles[::-1]),
    }
    print("| JPEG | One worker, a second | Two | Ratio | GIL held |\n" + "| --- " * 5 + "|")
    for title, load in loads.items():
        rates = []
        for workers in 1, 2:
            with serving(workers) as server:
                rates.append(uvloop.run(load(server, seconds)))
        one, two = rates
        print(f"| {title} | {one:.0f} | {two:.0f} | {two / one:.2f}× | {gil_share(load, seconds):.0%} |")
    two, eight = (megabytes(workers, list(loads.values())) for workers in (2, 8))
    print(f"\nPeak memory: {two:.0f} MB for two workers, and {(eight - two) / 6:.0f} MB for each further.")


if __name__ == "__main__":
    typer.run(main)
