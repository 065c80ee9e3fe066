"""Reading videos and cameras, and writing videos."""

import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import cv2

from mien.errors import DamagedImage, NotAnImage, Unreadable
from mien.geometry import Array

_READ_AHEAD = 4
_USUAL_FPS = 25.0


class VideoFrame(NamedTuple):
    time: float
    rgb: Array


class Video:
    """A file, or a camera by its number. Frames come upright, and are decoded ahead on a thread of their own."""

    def __init__(self, source: Path | int) -> None:
        self._live = isinstance(source, int)
        if isinstance(source, int):
            self._capture = cv2.VideoCapture(source)
        else:  # an absolute path cannot be taken for a URL
            self._capture = cv2.VideoCapture(str(source.resolve()), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            if self._live:
                raise Unreadable(f"Camera {source} cannot be opened. Is it connected, and not in use?")
            raise NotAnImage("This is neither an image nor a video that can be read.")
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps, count = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if 0 < fps <= 1000 else _USUAL_FPS
        self.frame_count = int(count) if count > 0 else None

    def frames(self) -> Generator[VideoFrame, None, None]:
        frames: queue.Queue[VideoFrame | Exception | None] = queue.Queue(_READ_AHEAD)
        stop = threading.Event()

        def read_ahead() -> None:
            try:
                for frame in self._decode():
                    frames.put(frame)
                    if stop.is_set():
                        break
                frames.put(None)
            except Exception as error:
                frames.put(error)

        reader = threading.Thread(target=read_ahead, daemon=True)
        reader.start()
        try:
            while (item := frames.get()) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            stop.set()
            while reader.is_alive():
                with suppress(queue.Empty):
                    frames.get(timeout=0.01)
            self._capture.release()

    def _decode(self) -> Iterator[VideoFrame]:
        time, began = None, monotonic()
        while (read := self._capture.read())[0]:
            stamp = monotonic() - began if self._live else self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # A bare stream has no timestamps.
            time = max(stamp, 0) if time is None else stamp if stamp > time else time + 1 / self.fps
            yield VideoFrame(time, cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB, read[1]))
        if time is None:
            raise DamagedImage("The video has no frame that can be decoded.")


class VideoWriter:
    """Writes an MP4 at a constant rate, repeating or skipping frames to keep them at their times."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps, self._written = path, fps, 0
        self._writer: cv2.VideoWriter | None = None

    def write(self, time: float, rgb: Array) -> None:
        if self._writer is None:
            self._size, self._began = (rgb.shape[1], rgb.shape[0]), time
            self._writer = cv2.VideoWriter(
                str(self._path.resolve()), cv2.VideoWriter.fourcc(*"mp4v"), self._fps, self._size
            )
            if not self._writer.isOpened():
                raise OSError(f"Cannot write {self._path}")
        bgr = cv2.cvtColor(cv2.resize(rgb, self._size), cv2.COLOR_RGB2BGR)
        while self._written <= round((time - self._began) * self._fps):
            self._writer.write(bgr)
            self._written += 1

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()
