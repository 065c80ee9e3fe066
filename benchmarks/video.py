"""What video costs: a stream against MediaPipe, a summary against decoding, HDR against SDR, and an hour's memory.

Times are CPU times of the whole process, and each is the least of a few runs.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from itertools import cycle
from pathlib import Path
from time import process_time
from typing import Any

import av
import cv2
import numpy as np
from footage import clip, cover, gallery
from loopback import serving
from mien import Analyzer
from mien.cli.files.job import Job
from mien.geometry import Array
from mien.pipeline.options import Options
from mien.reports.tables import JsonLines
from mien_client import Client, Summary
from websockets.sync.client import connect

FPS, RUNS = 25, 3
TOTALS = "present_s", "facing_s", "talking_s"
HDR = {"pix_fmt": "yuv420p10le", "colorspace": 9, "color_primaries": 9, "color_trc": 18}  # BT.2020 and HLG, as phones


def record(path: Path, frames: list[Array], codec: str = "libx264", **settings: Any) -> Path:
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, FPS, width=frames[0].shape[1], height=frames[0].shape[0], **settings)
        stream.codec_context.thread_type = "FRAME"  # one slice a frame, as is usual
        for rgb in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        output.mux(stream.encode(None))
    return path


def repeated(short: Path, path: Path, minutes: int) -> Path:
    with av.open(str(short)) as source, av.open(str(path), "w") as output:
        stream, length = output.add_stream_from_template(source.streams.video[0]), source.streams.video[0].duration
        for turn in range(round(60 * minutes * av.time_base / source.duration)):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.size:
                    packet.stream, packet.pts, packet.dts = (
                        stream,
                        packet.pts + turn * length,
                        packet.dts + turn * length,
                    )
                    output.mux(packet)
    return path


def cpu_seconds(jobs: Iterable[Callable[[], Any]]) -> list[float]:
    """The jobs take turns, so that a busy spell of the machine meets them all."""
    times: dict[Callable[[], Any], list[float]] = {job: [] for job in jobs}
    for _ in range(RUNS):
        for job, taken in times.items():
            began = process_time()
            job()
            taken.append(process_time() - began)
    return [min(taken) for taken in times.values()]


def decode(path: Path) -> None:
    with av.open(str(path)) as container:
        container.streams.video[0].thread_count = 1
        for _ in container.decode(video=0):
            pass


def analyse(analyzer: Analyzer, path: Path, frames: bool) -> dict[str, Any]:
    """What the command does once it has started. Returns the summary."""
    output = io.StringIO()
    Job(analyzer, Options(), JsonLines(output), None, "overlay", frames, 0).run([path])
    return json.loads(output.getvalue().splitlines()[-1])


def meeting(count: int) -> list[Array]:
    """Nine people who all move, where most of `gallery`'s are swaying portraits."""
    names = [f"speech-{number}" for number in (1, 2, 3)] + [f"mute-{number}" for number in range(1, 7)]
    clips = [
        [cv2.resize(rgb, (240, 240), interpolation=cv2.INTER_AREA) for rgb in clip(f"heads/{name}.mp4", count)]
        for name in names
    ]
    frames = np.full((count, 720, 1280, 3), 32, np.uint8)
    for place, tile in enumerate(clips):
        top, left = 240 * (place // 3), 426 * (place % 3) + 94
        for frame, rgb in zip(frames, cycle(tile + tile[-2:0:-1])):
            frame[top : top + 240, left : left + 240] = rgb
    return list(frames)


def streams(analyzer: Analyzer, folder: Path) -> None:
    """The server against one process that decodes with PyAV and runs Face Mesh, in turns on one core."""
    print("| 360p H.264, CPU ms a frame | Server | PyAV and MediaPipe | Share |\n| --- | --- | --- | --- |")
    core, here = min(os.sched_getaffinity(0)), Path(__file__).parent
    peer = ["taskset", "--cpu-list", str(core), here.parent / ".peers/mediapipe/bin/python", here / "video_peer.py"]
    for name in "webcam-expressions.mp4", "webcam-turning.mp4":
        frames = [cover(rgb, 640, 360) for rgb in clip(name, 750)]
        path = record(folder / "stream.h264", frames, options={"tune": "zerolatency", "b": "500k"})
        with av.open(str(path)) as container:
            packets = [bytes(packet) for packet in container.demux() if packet.size]
        rounds = []
        with serving(workers=1, core=core) as server:
            for _ in range(2 * RUNS - 1):
                began = server.cpu_seconds()
                with connect(server.stream_url("every") + "&input=h264", proxy=None) as socket:
                    for packet in packets:  # each waits for its answer, as frames that come live do
                        socket.send(packet)
                        socket.recv()
                ours = server.cpu_seconds() - began
                rounds.append((ours, float(subprocess.check_output([*peer, path], stderr=subprocess.DEVNULL))))
        ours, theirs = 1000 * np.median(rounds, 0) / len(packets)
        print(f"| `{name}` | {ours:.2f} | {theirs:.2f} | {ours / theirs:.0%} |")
    print()


def summaries(analyzer: Analyzer, folder: Path) -> None:
    print("| 720p gallery of nine, 20 s | Decoding alone | Every frame | `--no-frames` | Times decoding | Totals |")
    print("| --- | --- | --- | --- | --- | --- |")
    for people, scene in ("Three clips, six portraits", partial(gallery, 3)), ("Nine clips", meeting):
        frames = scene(20 * FPS)
        for coding, options in ("x264's defaults", {}), ("no B-frames, 2 Mbit/s", {"bf": "0", "b": "2M"}):
            path = record(folder / "gallery.mp4", frames, options=options)
            runs = [partial(analyse, analyzer, path, every) for every in (True, False)]
            alone, full, thin = cpu_seconds([partial(decode, path), *runs])
            found = [run()["people"] for run in runs]
            sums = {total: [sum(person.get(total, 0) for person in run) for run in found] for total in TOTALS}
            totals = ", ".join(f"{total} {fewer / every - 1:+.1%}" for total, (every, fewer) in sums.items())
            times = f"{alone:.2f} s | {full:.2f} s | {thin:.2f} s | {thin / alone:.1f}"
            print(f"| {people}; {coding} | {times} | {totals} |")


def hdr(analyzer: Analyzer, folder: Path) -> None:
    print("\n| 1080p HEVC at 8 Mbit/s, 4 s | SDR | HDR | Ratio |\n| --- | --- | --- | --- |")
    frames = [cover(rgb, 1920, 1080) for rgb in clip("webcam-expressions.mp4", 4 * FPS)]
    options = {"preset": "ultrafast", "b": "8M", "x265-params": "log-level=none"}
    kinds = {"sdr.mp4": {}, "hdr.mp4": HDR}
    paths = [record(folder / name, frames, "libx265", options=options, **kind) for name, kind in kinds.items()]
    for name, job in ("Decoding alone", decode), ("Every frame analysed", partial(analyse, analyzer, frames=True)):
        plain, deep = cpu_seconds([partial(job, path) for path in paths])
        print(f"| {name} | {plain:.2f} s | {deep:.2f} s | {deep / plain:.2f} |")


def memory(analyzer: Analyzer, folder: Path) -> None:
    short = record(folder / "short.mp4", [cover(rgb, 320, 180) for rgb in clip("webcam-expressions.mp4", 750)])
    print("\n| Peak memory | 6 minutes | 60 minutes |\n| --- | --- | --- |")
    paths = [repeated(short, folder / f"{minutes}.mp4", minutes) for minutes in (6, 60)]
    for name, flags in ("`--no-frames`", ["--no-frames"]), ("`--save`", ["--save", str(folder / "saved")]):
        print(f"| {name} | {' | '.join(f'{peak_megabytes(path, flags):.0f} MB' for path in paths)} |")
    with serving(workers=1) as server:
        peaks = []
        for path in paths:
            with server.weighing(0.25) as megabytes, Client(server.url) as client:
                assert isinstance(deque(client.analyze_video(path), 1)[0], Summary)
            peaks.append(f"{max(megabytes):.0f} MB")
    print(f"| `POST /v1/video` | {' | '.join(peaks)} |")


def peak_megabytes(path: Path, flags: list[str]) -> float:
    """From Linux's own count, since `ru_maxrss` starts at the size of the parent."""
    report = "import atexit, sys; atexit.register(lambda: sys.stderr.write(open('/proc/self/status').read()))"
    command = [sys.executable, "-c", f"{report}; from mien.cli import main; main()", "analyze", str(path), *flags]
    status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=True).stderr
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    cv2.setNumThreads(1)
    analyzer = Analyzer(device="cpu")
    analyzer.warm_up()
    with tempfile.TemporaryDirectory() as folder:
        for measure in streams, summaries, hdr, memory:
            if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
                measure(analyzer, Path(folder))
