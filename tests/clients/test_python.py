import asyncio
import inspect
import io
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import aiortc
import av
import cv2
import films
import numpy as np
import pytest
from mien.pipeline.outputs import DEFAULT_FIELDS
from mien_client import AsyncClient, Client, Face, MienError, asynchronous, synchronous
from mien_client.reading import read
from PIL import Image
from support import encode, eventually, free_port, is_running, needs, placed, portrait, running_server

PHOTO = encode(portrait())
FIELDS = *(name for name in DEFAULT_FIELDS if name != "labels"), "eyes", "fit"
FOLDER = Path(__file__).parents[2] / "clients/python"


class Awaited:
    """An async client or stream behind the sync one's interface, so that one test covers both."""

    def __init__(self, inner, runner):
        self._inner, self._runner = inner, runner

    def __getattr__(self, name):
        member = getattr(self._inner, name)
        if inspect.iscoroutinefunction(member):
            return lambda *arguments, **options: self._runner.run(member(*arguments, **options))
        if name == "stream":
            return lambda *arguments, **options: Awaited(member(*arguments, **options), self._runner)
        return member


@pytest.fixture(params=["sync", "async"])
def connect(request):
    def connect(*arguments, **options):
        sync = request.param == "sync"
        clients.append(Client(*arguments, **options) if sync else Awaited(AsyncClient(*arguments, **options), runner))
        return clients[-1]

    clients = []
    with asyncio.Runner() as runner:
        yield connect
        for client in clients:
            client.close()


def test_results_are_typed_and_carry_everything(connect, server, analyzer, tmp_path):
    (tmp_path / "photo").write_bytes(PHOTO)
    result = connect(server.url).analyze(tmp_path / "photo", fields=FIELDS, max_faces=1, cropped=False)
    (expected,) = analyzer.analyze(PHOTO, fields=FIELDS).to_dict()["faces"]
    (face,) = result.faces
    assert (result.image.width, result.truncated) == (320, False)
    parts = {name: part for name, part in vars(face).items() if part is not None}
    assert {name: part._asdict() if isinstance(part, tuple) else part for name, part in parts.items()} == expected


def test_a_users_labels_are_typed_and_unknown_parts_are_skipped():
    face = read(Face, {"labels": {"hat": {"label": "cap", "probability": 0.8, "new": 1}}, "aura": 3})
    assert (face.labels["hat"].label, face.labels["hat"].probability) == ("cap", 0.8)


def test_every_other_route(connect, server):
    client = connect(server.url)
    good, bad = client.analyze_batch([PHOTO, b"junk"], box=(100, 60, 110, 120))
    assert (len(good.faces), bad.code) == (1, "not_an_image")
    assert Image.open(io.BytesIO(client.render(PHOTO, "avatar"))).size == (320, 288)
    assert Image.open(io.BytesIO(client.synthesize(np.float32(good.faces[0].coefficients)))).format == "PNG"
    assert client.compare(PHOTO, PHOTO).same_person
    assert "default" in [model.name for model in client.models()]


def test_errors_carry_the_servers_detail(connect, keyed_server):
    with pytest.raises(MienError, match="cut short") as raised:
        connect(keyed_server.url, "one").analyze(PHOTO[:3000])
    assert (raised.value.status, raised.value.code, bool(raised.value.request_id)) == (422, "damaged_image", True)
    for key, options, hint in ("wrong", {}, "API key"), ("one", {"fps": 0}, "`fps`"):
        with closing(connect(keyed_server.url, key).stream(**options)) as stream, pytest.raises(MienError, match=hint):
            stream.push(PHOTO)


def test_a_stream_goes_on_after_a_bad_frame(connect, server):
    with closing(connect(server.url).stream("every", fps=10)) as stream:
        first = stream.push(PHOTO)
        with pytest.raises(MienError, match="image"):
            stream.push(b"junk")
        later = stream.push(PHOTO, time=0.5)
        assert (first.events[0].type, later.frame, later.time) == ("enter", 2, 0.5)
        assert [person.track for person in stream.summary().people] == [later.faces[0].track]
        stream.reset()
        assert (stream.summary().people, stream.connections) == ([], 1)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_stream_goes_on_after_a_restart_with_its_people_totals_and_clock(connect, analyzer, ending):
    port, other = free_port(), encode(placed(analyzer.synthesize([2, -2]), size=(320, 288)))
    with closing(connect(f"http://127.0.0.1:{port}").stream("every", fps=10)) as stream:
        with running_server(port=port) as first:
            before = [stream.push(frame) for frame in [other] * 20 + [PHOTO] * 23]
            workers = first.workers
            first.process.send_signal(ending)
            eventually(lambda: not any(map(is_running, workers)))
        with running_server(port=port):
            after = [stream.push(frame) for frame in [PHOTO] * 20 + [other] * 10]
            summary = stream.summary()
            stream.close()
    assert [(result.frame, result.faces[0].track) for result in after] == [(43 + n, 2 - n // 20) for n in range(30)]
    assert (after[0].events, after[0].faces[0].gender.label) == ([], before[-1].faces[0].gender.label)
    assert [summary.duration_s, *(each.present_s for each in summary.people)] == pytest.approx(
        [7.2, 2.9, 4.3], abs=0.15
    )
    assert (stream.connections, stream.earlier) == (2, [])


def test_a_stream_goes_on_after_an_idle_close(connect, analyzer):
    with running_server(MIEN_IDLE_SECONDS="0.5") as server, closing(connect(server.url).stream()) as stream:
        first = stream.push(PHOTO)
        eventually(lambda: server.metric("mien_streams") == 0)
        later = stream.push(PHOTO)
        assert (stream.connections, later.frame, later.time - first.time > 0.5) == (2, 1, True)
        assert [person.track for person in stream.summary().people] == [later.faces[0].track] == [1]


def test_frames_that_were_sent_ahead_to_a_process_that_died_are_sent_again(connect, analyzer):
    with running_server("--workers", 1) as server, closing(connect(server.url).stream("every", fps=10)) as stream:
        stream.push(PHOTO)
        (worker,) = server.workers
        worker.suspend()
        for _ in range(10):
            stream.send(PHOTO)
        worker.kill()
        assert stream.end().people[0].present_s == pytest.approx(1)
        assert [result.frame for result in stream.results()] == list(range(1, 11))


def test_retries_wait_as_long_as_the_server_asks(connect, monkeypatch):
    class Full(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(503)
            self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(b"No server is available.")

    async def note(seconds):
        pauses.append(seconds)

    pauses = []
    monkeypatch.setattr(synchronous, "sleep", pauses.append)
    monkeypatch.setattr(asynchronous, "sleep", note)
    with HTTPServer(("127.0.0.1", 0), Full) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(MienError, match="No server is available"):
            connect(f"http://127.0.0.1:{proxy.server_port}", retries=2).models()
        proxy.shutdown()
    assert [int(pause) for pause in pauses] == [7, 7]


def test_a_silent_server_times_out_and_a_missing_one_is_unreachable(connect):
    def codes(client):
        for call in client.analyze, client.stream().push:
            with pytest.raises(MienError) as raised:
                call(PHOTO)
            yield raised.value.code

    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = connect(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout=0.1, retries=0)
        assert list(codes(client)) == ["timeout"] * 2
    assert list(codes(client)) == ["unreachable"] * 2


def test_the_example_prints_a_meetings_summary(server, tmp_path, monkeypatch):
    video = cv2.VideoWriter(str(tmp_path / "meeting.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for step in range(21):
        video.write(placed(portrait(), x=step)[..., ::-1])
    video.release()
    monkeypatch.setenv("PYTHONPATH", str(FOLDER))
    command = [sys.executable, FOLDER / "examples/stream_video.py", tmp_path / "meeting.avi", server.url]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines[0].endswith("#1 enter")
    assert lines[-1].split()[:3] == ["#1", "2.0", "s"]


PICTURES = [placed(portrait(), x=step, size=(352, 288)) for step in range(20)]


@pytest.mark.parametrize("input", ["image", "h264", "container"])
def test_frames_can_be_sent_ahead(connect, server, input):
    messages = {
        "image": map(encode, PICTURES),
        "h264": films.packets(PICTURES, "h264", tune="film"),
        "container": [films.film(PICTURES, "webm", "libvpx", piped=True, bit_rate=10**6)],
    }
    with closing(connect(server.url).stream("every", 10, input)) as stream:
        results = []
        for message in messages[input]:
            stream.send(message)
            results += stream.results()
        (person,) = stream.end().people
        assert [result.frame for result in results + stream.results()] == list(range(20))
    assert person.present_s == pytest.approx(1.9)


def test_a_frame_that_is_too_large_is_refused_at_once_and_the_stream_goes_on(connect, server):
    with closing(connect(server.url).stream()) as stream:
        stream.push(PHOTO)
        with pytest.raises(MienError) as raised:
            stream.push(PHOTO + bytes(25_000_000))
        assert (raised.value.code, stream.push(PHOTO).frame, stream.connections) == ("too_large", 1, 1)


def test_a_recording_gives_its_results_its_summary_and_then_any_damage(server, tmp_path):
    async def collect(video):
        async with AsyncClient(server.url) as client:
            async for message in client.analyze_video(video):
                messages.append(message)

    messages = []
    whole = films.film(PICTURES * 2, "matroska", gop_size=5)
    (tmp_path / "whole.mkv").write_bytes(whole)
    with Client(server.url) as client:
        for run in (
            lambda video: messages.extend(client.analyze_video(video)),
            lambda video: asyncio.run(collect(video)),
        ):
            messages.clear()
            run(tmp_path / "whole.mkv")
            assert ([result.frame for result in messages[:-1]], len(messages[-1].people)) == (list(range(40)), 1)
            for video, code in (whole[: len(whole) // 2], "damaged_image"), (b"junk", "not_an_image"):
                with pytest.raises(MienError) as raised:
                    run(video)
                assert (raised.value.code, len(messages[-1].people)) == (code, 1)


@needs("ffmpeg")
def test_the_example_for_ffmpeg(server, tmp_path, monkeypatch):
    (tmp_path / "meeting.mp4").write_bytes(films.film(PICTURES, sound="aac"))
    monkeypatch.setenv("PYTHONPATH", str(FOLDER))
    sender = ["ffmpeg", "-v", "error", "-i", tmp_path / "meeting.mp4", "-c", "copy", "-f", "mpegts", "-"]
    with subprocess.Popen(sender, stdout=subprocess.PIPE) as ffmpeg:
        command = [sys.executable, FOLDER / "examples/from_ffmpeg.py", server.url]
        assert "Person(track=1, present_s=1.9," in subprocess.check_output(command, stdin=ffmpeg.stdout, text=True)


def test_the_example_for_webrtc(server, monkeypatch):
    class Camera(aiortc.VideoStreamTrack):
        async def recv(self):
            frame = av.VideoFrame.from_ndarray(PICTURES[0], "rgb24")
            frame.pts, frame.time_base = await self.next_timestamp()
            return frame

    async def call():
        caller, callee = (aiortc.RTCPeerConnection(aiortc.RTCConfiguration(iceServers=[])) for _ in range(2))
        caller.addTrack(Camera())
        await caller.setLocalDescription(await caller.createOffer())
        await callee.setRemoteDescription(caller.localDescription)
        await callee.setLocalDescription(await callee.createAnswer())
        await caller.setRemoteDescription(callee.localDescription)
        async with AsyncClient(server.url) as client, asyncio.timeout(60):
            analysis = asyncio.create_task(analyze_track(client, callee.getReceivers()[0].track, results.append))
            while len(results) < 10 and not analysis.done():
                await asyncio.sleep(0.05)
            await asyncio.gather(caller.close(), callee.close())
            return await analysis

    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **versions: ["127.0.0.1"])
    analyze_track, results = runpy.run_path(FOLDER / "examples/from_webrtc.py")["analyze_track"], []
    assert len(asyncio.run(call()).people) == 1
    assert all(len(result.faces) == 1 for result in results)
