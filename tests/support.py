"""Pictures and servers for the tests."""

import io
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from html import unescape
from pathlib import Path
from typing import NamedTuple

import cv2
import httpx
import numpy as np
import psutil
import pytest
from PIL import Image
from skimage.data import astronaut
from websockets.sync.client import connect

SHARED = Path(__file__).parents[2] / "shared"
MIEN = [sys.executable, "-m", "mien"]
COSTLY = "min_face=8&max_faces=4096&model=2.5d&optimizer=sampling"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="weighs and caps memory as Linux does")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the data sets in ../shared")
needs_emoji = pytest.mark.skipif(
    not any(Path("/usr/share/fonts").rglob("NotoColorEmoji.ttf")), reason="needs the font Noto Color Emoji"
)


@cache
def portrait():
    """A 320×288 picture of one smiling woman who faces the camera."""
    pixels = astronaut()[:288, 70:390].copy()
    pixels.flags.writeable = False
    return pixels


def encode(pixels, format="JPEG", **options):
    buffer = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(buffer, format, **({"quality": 95} if format in ("JPEG", "WEBP", "AVIF") else {}) | options)
    return buffer.getvalue()


@cache
def costly_photo():
    """Twelve megapixels of small faces. With the options `COSTLY` they take many seconds."""
    return encode(np.tile(cv2.resize(portrait()[30:190, 80:230], (20, 20)), (150, 200, 1)), quality=50)


def placed(pixels, x=0, y=0, degrees=0, scale=1, size=(640, 480), onto=None):
    """A picture on a grey canvas, turned clockwise about its centre, which lies (x, y) from the canvas's."""
    centre = np.array(pixels.shape[1::-1]) / 2
    matrix = cv2.getRotationMatrix2D(centre, -degrees, scale)
    matrix[:, 2] += np.array(size) / 2 - centre + (x, y)
    canvas = np.full((size[1], size[0], 3), 110, np.uint8) if onto is None else onto.copy()
    return cv2.warpAffine(pixels, matrix, size, canvas, borderMode=cv2.BORDER_TRANSPARENT)


def rough_head(landmarks):
    """A 3D head in the format of `heads3d.npz`: frontal landmarks laid on a rounded surface."""
    points = (landmarks - landmarks.mean(0)) * (14.7, -14.7) / np.ptp(landmarks[:, 0])
    depths = 3.6 + 6.8 * np.sqrt(np.clip(1 - (points[:, 0] / 7.3) ** 2, 0, 1))
    depths[27:36] += 0.5, 1.2, 1.9, 2.6, 0.6, 1, 1.3, 1, 0.6
    jaw_open = np.zeros((1, 68, 3))
    jaw_open[0, np.r_[5:12, 55:60, 65:68], 1] = -2.5
    return {"neutral": np.column_stack([points, depths]), "expression": jaw_open, "expression_names": ["jawOpen"]}


def mien(*arguments, **options):
    return subprocess.run([*MIEN, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


class Server(NamedTuple):
    http: httpx.Client
    port: int
    log: Path
    process: subprocess.Popen

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def workers(self):
        """The processes that serve connections."""
        return psutil.Process(self.process.pid).children()

    def megabytes(self):
        """Of all its processes now, with shared pages counted once."""
        total = 0
        for process in [root := psutil.Process(self.process.pid), *root.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
        return total / 1e6

    def peak_megabytes(self, action):
        """The most that it took while `action` ran."""
        with ThreadPoolExecutor(1) as caller:
            running, peak = caller.submit(action), 0
            while not running.done():
                peak = max(peak, self.megabytes())
            running.result()
        return peak

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    def begin_post(self, path, body, length=None):
        """A connection that has sent a request, or as much of it as `body` is."""
        connection, length = self.connect(), length or len(body)
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {length}\r\n\r\n".encode() + body)
        return connection

    def metric(self, name):
        """A sample's value, by its name and labels as `/metrics` writes them."""
        samples = dict(line.rsplit(" ", 1) for line in self.http.get("/metrics").text.splitlines())
        return float(samples.get(name, 0))

    def stream(self, query="", **options):
        return connect(f"ws://127.0.0.1:{self.port}/v1/stream?{query}", proxy=None, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(*flags, port=None, program=MIEN, until="/readyz", **variables):
    port = port or free_port()
    command = [*program, "serve", "--port", str(port), "--workers", "2", *map(str, flags)]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
    ):
        try:
            eventually(lambda: process.poll() is not None or http.get(until).is_success, seconds=300)
            assert process.poll() is None, Path(log.name).read_text()
            yield Server(http, port, Path(log.name), process)
        finally:
            process.terminate()
        process.wait()
        said = Path(log.name).read_text()
        assert program is not MIEN or "Traceback" not in said, said[-4000:]


def with_crashing_decoders(folder):
    """Variables with which Pillow crashes on any picture that ends in `crash`, in whatever process reads it."""
    (folder / "sitecustomize.py").write_text(
        "import ctypes, PIL.Image\n"
        "def read(file, *arguments, open=PIL.Image.open, **options):\n"
        "    if hasattr(file, 'getvalue') and file.getvalue().endswith(b'crash'):\n"
        "        ctypes.string_at(0)\n"
        "    return open(file, *arguments, **options)\n"
        "PIL.Image.open = read\n"
    )
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if condition():
                return
        time.sleep(0.05)
    raise AssertionError("The condition never held.")


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def words(html):
    """What a report says."""
    return " ".join(unescape(re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", html)).split())


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on the PATH")


def assert_problem(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["status"] == status
    assert reply.json()["code"]
    assert reply.json()["detail"]
