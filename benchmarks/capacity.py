"""How many live 640×480 streams at 30 frames a second two workers hold, with 99% of frames answered within 50 ms.

A dropped frame counts as late. The senders share the server's cores.
"""

import asyncio
from time import perf_counter

import numpy as np
import orjson
import typer
import uvloop
from footage import clip, cover
from loopback import Server, jpeg, serving
from websockets.asyncio.client import connect

FPS, IN_TIME_MS, SHARE = 30, 50, 0.99
SETTLING_FRAMES = 30  # a stream's first frames search the whole picture, and all these streams start at once


async def lags_ms(server: Server, frames: list[bytes], delay: float, seconds: float) -> np.ndarray:
    """From when each frame was due to be sent until its answer."""
    lags = np.full(SETTLING_FRAMES + round(FPS * seconds), np.inf)
    async with connect(server.stream_url("live"), proxy=None, compression=None) as socket:
        due = perf_counter() + delay + np.arange(len(lags)) / FPS

        async def send() -> None:
            for number, time in enumerate(due):
                await asyncio.sleep(time - perf_counter())
                await socket.send(frames[number % len(frames)])

        sending = asyncio.create_task(send())
        while lags[-1] == np.inf:
            number = orjson.loads(await socket.recv())["frame"]
            lags[number] = 1000 * (perf_counter() - due[number])
        await sending
    return lags[SETTLING_FRAMES:]


async def holds(server: Server, frames: list[bytes], count: int, seconds: float) -> bool:
    starts = np.random.default_rng(0).integers(len(frames), size=count)
    streams = [lags_ms(server, frames[at:] + frames[:at], n / count / FPS, seconds) for n, at in enumerate(starts)]
    lags = np.concatenate(await asyncio.gather(*streams))
    share = np.mean(lags <= IN_TIME_MS)
    print(f"| {count} | {share:.1%} | {np.median(lags):.1f} | {np.isinf(lags).mean():.1%} |")
    return bool(share >= SHARE)


def main(seconds: float = 8, first: int = 8, step: int = 2, last: int = 128) -> None:
    frames, held = [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-expressions.mp4", 300)], 0
    print("| Streams | Within 50 ms | Median, ms | Dropped |\n| --- | --- | --- | --- |")
    with serving() as server:
        for count in range(first, last + 1, step):
            if not uvloop.run(holds(server, frames + frames[::-1], count, seconds)):
                break
            held = count
    print(f"\nThe most held: {held}." if held else f"\nNot even {first} were held.")


if __name__ == "__main__":
    typer.run(main)
