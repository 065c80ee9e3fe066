"""`mien analyze` and senders on loopback."""

import base64
import io
import json
import os
import signal
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np
import pytest
from films import film, play, sound_of
from support import MIEN, free_port, mien, portrait

pytestmark = pytest.mark.usefixtures("analyzer")  # compiles the kernels once for all

FRAMES = 20
LOGIN = "admin:hunter2"
SDP = "v=0\r\ns=Camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


@pytest.fixture(scope="module")
def broadcast():
    return film([portrait()] * FRAMES, "mpegts", sound="aac", options={"tune": "zerolatency"})


@contextmanager
def sender(*calls):
    """Answers each call with the next function and hangs up, and after the last is gone. Yields its port."""

    def serve():
        with listener, suppress(OSError):
            for answer in calls:
                with listener.accept()[0] as connection:
                    answer(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def camera(video, connection):
    """RTSP with a password, and RTP from FFmpeg's own packetiser."""
    requests = connection.makefile(newline="\r\n")
    while request := requests.readline():
        headers = dict(line.strip().split(": ", 1) for line in iter(requests.readline, "\r\n"))
        method, status, more, body = request.split()[0], "200 OK", "Session: 1\r\n", ""
        if headers.get("Authorization") != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            method, status, more = None, "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n'
        elif method == "DESCRIBE":
            more, body = f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n", SDP
        elif method == "SETUP":
            more += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        connection.sendall(f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{more}\r\n{body}".encode())
        if method == "PLAY":
            return send_rtp(video, connection)
    return None


def send_rtp(video, connection):
    class Channel:
        def write(self, packet):
            connection.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)

    options = {"rtpflags": "skip_rtcp", "payload_type": "96"}
    with (
        av.open(io.BytesIO(video)) as source,
        av.open(Channel(), "w", "rtp", container_options=options, buffer_size=1400) as output,
    ):
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_camera_that_drops_is_called_again_and_its_password_is_never_shown(broadcast, tmp_path):
    session = partial(camera, broadcast)
    with sender(session, lambda connection: None, session) as port:
        url = f"rtsp://{LOGIN}@127.0.0.1:{port}/door?token=s3cret"
        run = mien("analyze", url, "--reconnect", 5, "--save", tmp_path)
    *frames, summary, error = lines(run.stdout)
    assert [len(frame["faces"]) for frame in frames] == [1] * 2 * FRAMES
    steps = np.diff([frame["time"] for frame in frames])
    assert np.delete(steps, FRAMES - 1) == pytest.approx(0.1, abs=0.001)
    assert steps[FRAMES - 1] >= 1  # it was away for two pauses between calls
    assert (summary["source"], len(summary["people"])) == (f"rtsp://127.0.0.1:{port}/door", 1)
    assert (error["code"], run.returncode) == ("unreadable", 1)
    assert {path.name for path in tmp_path.iterdir()} == {
        "door.annotated.mp4",
        "door.report.html",
        "door.summary.json",
        "door.timeline.png",
    }
    assert not any(secret in run.stdout + run.stderr for secret in ("admin", "hunter2", "s3cret"))


def test_sound_stays_with_the_picture_across_a_drop_and_a_silent_sender_can_be_stopped(broadcast, tmp_path):
    def send_and_stall(connection):
        connection.sendall(broadcast)
        connection.recv(1)

    with sender(lambda connection: connection.sendall(broadcast), send_and_stall) as port:
        command = [*MIEN, "analyze", f"tcp://127.0.0.1:{port}", "--save", tmp_path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            times = [json.loads(process.stdout.readline())["time"] for _ in range(2 * FRAMES - 3)]
            process.send_signal(signal.SIGTERM)
            assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
    saved = tmp_path / "stream.annotated.mp4"
    assert [frame.time for frame in play(saved)[0]][:35] == pytest.approx(times[:35], abs=0.001)
    loudness = [sound_of(saved)[1][round(8000 * (times[FRAMES] + after)) :][:400].std() for after in (-0.2, 0.2)]
    assert loudness == pytest.approx([0, 0.21], abs=0.03)


def test_without_reconnecting_a_live_stream_simply_ends(broadcast):
    with sender(lambda connection: connection.sendall(broadcast)) as port:
        run = mien("analyze", f"tcp://127.0.0.1:{port}", "--reconnect", 0)
    assert (len(lines(run.stdout)), run.stderr, run.returncode) == (FRAMES + 1, "", 0)


def test_a_recording_on_the_web_is_read_once_and_a_playlist_not_at_all(broadcast, tmp_path):
    (tmp_path / "a.ts").write_bytes(broadcast)
    (tmp_path / "a.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.ts\n#EXT-X-ENDLIST\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{name}" for name in ("a.ts", "a.m3u8")]
        run = mien("analyze", *urls, "--no-frames", env=os.environ | {"no_proxy": "127.0.0.1"})
        server.shutdown()
    assert [line.get("code") or line["duration_s"] for line in lines(run.stdout)] == [1.9, "unreadable"]


def test_no_error_shows_a_secret(broadcast):
    with sender(partial(camera, broadcast)) as port:
        gone = f"127.0.0.1:{free_port()}"
        urls = [
            f"rtsp://admin:s3cret@127.0.0.1:{port}/door",
            f"rtsp://admin:s3cret@s3cret@{gone}/door",
            f"rtsp://{gone}/user=admin&password=s3cret",
            f"rtsp://{gone}/door?mail=admin@s3cret&key=s3cret",
            f"rtsp://{gone}/door#s3cret",
            f"ftp://admin:s3cret/s3cret@{gone}/door",
            f"ftp://admin:s3cret?s3cret@{gone}/door",
        ]
        run = mien("analyze", *urls)
    errors = lines(run.stdout)
    assert [error["code"] for error in errors] == ["unreadable"] * len(urls)
    assert "401" in errors[0]["detail"]
    assert "rtsp://" in errors[-1]["detail"]
    assert not any(secret in run.stdout + run.stderr for secret in ("admin", "s3cret", "Traceback"))
