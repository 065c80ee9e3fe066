"""What the server adds to decoding and analysis, and what the Python client adds to a request.

Everything runs on one core, in turns. Each figure is from the median round.
"""

import os
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from statistics import median
from time import perf_counter, process_time

import cv2
import httpx
import orjson
import typer
from footage import clip, cover, stills
from loopback import Server, jpeg, serving
from mien import Analyzer
from mien_client import Client
from websockets.sync.client import connect

Job = Callable[[bytes], object]


def in_turns(server: Server, jobs: dict[str, Job], frames: list[bytes], rounds: int) -> dict[str, list[float]]:
    """Milliseconds a frame for each job: on the clock, of this process's CPU, and of the server's."""
    clocks = perf_counter, process_time, server.cpu_seconds
    times: dict[str, list[list[float]]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            began = [clock() for clock in clocks]
            for frame in frames:
                job(frame)
            times[name].append([1000 * (clock() - at) / len(frames) for clock, at in zip(clocks, began, strict=True)])
    return {name: [median(column) for column in zip(*rows, strict=True)] for name, rows in times.items()}


def server_row(server: Server, title: str, library: Job, served: Job, frames: list[bytes], rounds: int) -> None:
    times = in_turns(server, {"library": library, "served": served}, frames, rounds)
    (_, alone, _), (round_trip, _, serving_cpu) = times.values()
    print(f"| {title} | {alone:.2f} | {serving_cpu:.2f} | {serving_cpu / alone - 1:+.0%} | {round_trip:.2f} |")


def main(rounds: int = 15) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    analyzer, photos = Analyzer(device="cpu"), [jpeg(rgb) for rgb in stills(40)]
    analyzer.warm_up()
    video = [jpeg(cover(rgb, 640, 480)) for rgb in clip("webcam-expressions.mp4", 50)]
    with (
        serving(workers=1) as server,
        closing(HTTPConnection("127.0.0.1", server.port)) as http,
        connect(server.stream_url("every"), proxy=None) as socket,
        httpx.Client(trust_env=False) as plain,
        Client(server.url) as client,
    ):

        def post(frame: bytes) -> object:
            http.request("POST", "/v1/analyze", frame)
            return orjson.loads(http.getresponse().read())["faces"]

        def push(frame: bytes) -> object:
            socket.send(frame)
            return orjson.loads(socket.recv())["faces"]

        print("| 640×480 JPEG | Library, CPU ms | Server, CPU ms | Added | Round trip, ms |\n" + "| --- " * 5 + "|")
        server_row(server, "HTTP", analyzer.analyze, post, photos, rounds)
        server_row(server, "WebSocket", analyzer.stream().push, push, video + video[::-1], rounds)

        jobs: dict[str, Job] = {
            "`mien_client`": client.analyze,
            "httpx and `.json()`": lambda frame: plain.post(f"{server.url}/v1/analyze", content=frame).json(),
            "`http.client` and orjson": post,
        }
        times = {name: own + servers for name, (_, own, servers) in in_turns(server, jobs, photos, rounds).items()}
    print("\n| A request by | CPU ms, both ends | `mien_client` adds |\n| --- | --- | --- |")
    for name, milliseconds in times.items():
        print(f"| {name} | {milliseconds:.2f} | {times['`mien_client`'] / milliseconds - 1:+.0%} |")


if __name__ == "__main__":
    typer.run(main)
