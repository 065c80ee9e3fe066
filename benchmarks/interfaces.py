"""What each interface adds to the library's time, and how a server with two workers starts, fills memory and lags.

Linux only. It starts its own server on the loopback address, and stops by itself.
"""

import json
import subprocess
import tempfile
import threading
from http.client import HTTPConnection
from pathlib import Path
from time import perf_counter

import cv2
from footage import cover, gallery, stills
from loopback import MIEN, Server, serving
from loopback import jpeg as encode
from mien import Analyzer
from stopwatch import milliseconds
from websockets.sync.client import ClientConnection, connect

FLOOD = 3000


def analyze(http: HTTPConnection, jpeg: bytes) -> None:
    http.request("POST", "/v1/analyze", jpeg)
    assert b'"faces"' in http.getresponse().read()


def open_stream(server: Server, mode: str) -> ClientConnection:
    return connect(server.stream_url(mode), proxy=None, max_queue=None)


def compare(server: Server, analyzer: Analyzer, title: str, jpeg: bytes, repeats: int) -> None:
    stream, http = analyzer.stream(), HTTPConnection("127.0.0.1", server.port)
    with open_stream(server, "every") as socket:
        jobs = [
            lambda: analyzer.analyze(jpeg),
            lambda: analyze(http, jpeg),
            lambda: stream.push(jpeg),
            lambda: (socket.send(jpeg), socket.recv()),
        ]
        times = " | ".join(f"{milliseconds(job, repeats):.1f}" for job in jobs)
    print(f"| {title} | {len(analyzer.analyze(jpeg).faces)} | {times} |")


def flood(server: Server, jpeg: bytes) -> None:
    """One live client sends as fast as it can, while another caller uses HTTP."""
    sent, http_ms, done = {}, [], threading.Event()
    http = HTTPConnection("127.0.0.1", server.port)

    def call() -> None:
        while not done.wait(0.02):
            http_ms.append(milliseconds(lambda: analyze(http, jpeg), 1))

    def send() -> None:
        for number in range(FLOOD):
            sent[number] = perf_counter()
            socket.send(jpeg)

    with open_stream(server, "live") as socket:
        lags, frame, threads = [], -1, [threading.Thread(target=job) for job in (send, call)]
        for thread in threads:
            thread.start()
        while frame < FLOOD - 1:
            frame = json.loads(socket.recv(timeout=30))["frame"]
            lags.append(1000 * (perf_counter() - sent[frame]))
        done.set()
        for thread in threads:
            thread.join()
    print(f"\nA flood of {FLOOD:,} frames: the last answered in {lags[-1]:.0f} ms, the slowest in {max(lags):.0f} ms.")
    print(f"The slowest HTTP request beside it took {max(http_ms):.0f} ms.")


def main() -> None:
    cv2.setNumThreads(1)
    analyzer, (still,) = Analyzer(device="cpu"), stills(1)
    analyzer.warm_up()
    pictures = {"160×120": cover(still, 160, 120), "640×480": still, "720p gallery": gallery(5, 2)[0]}
    pictures |= {"12 megapixels": cover(still, 4000, 3000), "48 megapixels": cover(still, 8000, 6000)}
    jpegs = {title: encode(rgb) for title, rgb in pictures.items()}
    with serving() as server, server.weighing(0.25) as megabytes:
        print(f"Ready in {server.seconds_to_ready:.1f} s, with {server.megabytes():.0f} MB.\n")
        print(
            "| JPEG | Faces | Library, ms | HTTP | Library stream | WebSocket |\n| --- | --- | --- | --- | --- | --- |"
        )
        for title, jpeg in jpegs.items():
            compare(server, analyzer, title, jpeg, 10 if "mega" in title else 100)
        flood(server, jpegs["640×480"])
        print(f"The server's memory peaked at {max(megabytes):.0f} MB.")
    with tempfile.NamedTemporaryFile(suffix=".jpg") as file:
        Path(file.name).write_bytes(jpegs["640×480"])
        help_ms = milliseconds(lambda: subprocess.check_output([*MIEN, "--help"]), 3)
        answer_ms = milliseconds(lambda: subprocess.check_output([*MIEN, "analyze", file.name]), 3)
    print(f"`mien --help` takes {help_ms / 1000:.2f} s, and `mien analyze` of one photo {answer_ms / 1000:.2f} s.")


if __name__ == "__main__":
    main()
