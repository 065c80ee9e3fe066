"""The server's cost per picture, and its memory, when a batch, the streams or a stream's length grow tenfold."""

import asyncio
from functools import partial

import httpx
import typer
import uvloop
from footage import clip, cover
from loopback import Server, jpeg, serving
from websockets.asyncio.client import connect


async def batch(server: Server, frames: list[bytes], size: int) -> int:
    async with httpx.AsyncClient(timeout=600, trust_env=False) as http:
        files = [("file", frames[number % len(frames)]) for number in range(size)]
        return len((await http.post(f"{server.url}/v1/analyze/batch", files=files)).json()["results"])


async def stream(server: Server, frames: list[bytes], length: int) -> int:
    async with connect(server.stream_url("every"), proxy=None) as socket:
        for number in range(length):
            await socket.send(frames[number % len(frames)])
            await socket.recv()
    return length


async def streams(server: Server, frames: list[bytes], count: int, length: int) -> int:
    return sum(await asyncio.gather(*(stream(server, frames, length) for _ in range(count))))


def main(length: int = 1000) -> None:
    frames = [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-expressions.mp4", 100)]
    jobs = {
        "Files in a batch": (batch, 25),
        "Streams": (partial(streams, length=length // 10), 10),
        "Frames in a stream": (stream, length),
    }
    print("| Of | Count | Server CPU ms a picture | Peak MB |\n| --- | --- | --- | --- |")
    for title, (job, usual) in jobs.items():
        with serving() as server:
            for count in usual, 10 * usual:
                began = server.cpu_seconds()
                with server.weighing() as megabytes:
                    pictures = uvloop.run(job(server, frames + frames[::-1], count))
                milliseconds = 1000 * (server.cpu_seconds() - began) / pictures
                print(f"| {title} | {count:,} | {milliseconds:.2f} | {max(megabytes):.0f} |")


if __name__ == "__main__":
    typer.run(main)
