"""The throughput of two workers against one's: in the pool alone, and over HTTP, whose callers need a core as well."""

import asyncio
from functools import partial
from time import perf_counter

import typer
import uvloop
from footage import cover, gallery, stills
from loopback import jpeg, serving, throughput
from mien import Analyzer
from mien.runtime.metrics import Metrics
from mien.runtime.pool import WorkerPool


async def pool_throughput(analyzer: Analyzer, workers: int, image: bytes, seconds: float) -> float:
    pool, began = WorkerPool(workers, 1, Metrics()), perf_counter()

    async def call() -> int:
        answers = 0
        while perf_counter() - began < seconds:
            await pool.run("analysis", partial(analyzer.analyze, image), [image])
            answers += 1
        return answers

    rate = sum(await asyncio.gather(*(call() for _ in range(8)))) / (perf_counter() - began)
    pool.close()
    return rate


def main(seconds: float = 5) -> None:
    analyzer, (still,) = Analyzer(device="cpu"), stills(1)
    analyzer.warm_up()
    pictures = {"640×480": still, "720p, 9 faces": gallery(3, 2)[0], "12 megapixels": cover(still, 4000, 3000)}
    print("| JPEG | Through | One worker, a second | Two | Ratio |\n" + "| --- " * 5 + "|")
    with serving(workers=1) as single, serving(workers=2) as double:
        for title, rgb in pictures.items():
            image = jpeg(rgb)
            rates = {
                "The pool": [uvloop.run(pool_throughput(analyzer, workers, image, seconds)) for workers in (1, 2)],
                "HTTP": [uvloop.run(throughput(server, image, seconds)) for server in (single, double)],
            }
            for way, (one, two) in rates.items():
                print(f"| {title} | {way} | {one:.0f} | {two:.0f} | {two / one:.2f}× |")


if __name__ == "__main__":
    typer.run(main)
