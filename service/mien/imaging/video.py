"""Reading videos and cameras."""

import os
import queue
import threading
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

import cv2

from mien.errors import DamagedImage, Unreadable
from mien.geometry import Array
from mien.imaging.containers import is_cut_short, is_mirrored
from mien.imaging.decode import check_size, read_file

_READ_AHEAD = 4
# A higher rate than this is the tick of the file's clock, as in a browser's recording.
_USUAL_FPS, _HIGHEST_FPS = 25.0, 250
_MOST_BAD_FRAMES = 250


class VideoFrame(NamedTuple):
    time: float
    rgb: Array


class Video:
    """A file, or a camera by its number. Frames come upright, and are decoded ahead on a thread of their own."""

    def __init__(self, source: Path | int) -> None:
        self._live = isinstance(source, int)
        self._cut_short = self._mirrored = False
        if isinstance(source, int):
            self._capture = cv2.VideoCapture(source)
        else:
            read_file(source, 1)  # OpenCV would not say why it cannot be read
            self._cut_short, self._mirrored = is_cut_short(source), is_mirrored(source)
            self._capture = cv2.VideoCapture(opencv_name(source), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            if self._live:
                raise Unreadable(f"Camera {source} cannot be opened. Is it connected, and not in use?")
            raise self._damage(None)
        get = self._capture.get
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        check_size(int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT)))
        fps, count = get(cv2.CAP_PROP_FPS), get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if 0 < fps <= _HIGHEST_FPS else _USUAL_FPS
        self.frame_count = int(count) if count > 0 and fps == self.fps else None
        self._sideways = get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        aspect = get(cv2.CAP_PROP_SAR_NUM) / max(get(cv2.CAP_PROP_SAR_DEN), 1)
        self._pixel_aspect = aspect if 0.25 <= aspect <= 4 else 1

    def frames(self) -> Generator[VideoFrame, None, None]:
        """Every frame that can be decoded. After the last one, raises DamagedImage if some were lost."""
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
        time, began, failures, lost_at = None, monotonic(), 0, None
        while failures <= (0 if self._live else _MOST_BAD_FRAMES):  # a bad frame and the end look alike
            decoded, bgr = self._capture.read()
            if not decoded:
                failures += 1
                continue
            if failures and lost_at is None:
                lost_at = time
            stamp = monotonic() - began if self._live else self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # A bare stream has no timestamps.
            time = max(stamp, 0) if time is None else stamp if stamp > time else time + 1 / self.fps
            failures = 0
            yield VideoFrame(time, self._as_shown(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, bgr)))
        if time is None or lost_at is not None or self._cut_short:
            raise self._damage(time if self._cut_short else lost_at)

    def _as_shown(self, rgb: Array) -> Array:
        if self._mirrored:  # OpenCV has turned the stored rows the right way, which leaves the columns reversed
            rgb = cv2.flip(rgb, int(self._sideways))
        if self._pixel_aspect != 1:  # camcorders and DVDs store pixels that are not square
            across, down = (1, self._pixel_aspect) if self._sideways else (self._pixel_aspect, 1)
            rgb = cv2.resize(rgb, None, fx=across, fy=down)
        return rgb

    def _damage(self, time: float | None) -> DamagedImage:
        fault = "cut short" if self._cut_short else "damaged"
        if time is None:
            cause = fault if self._cut_short else "damaged, or has no picture in a codec that FFmpeg reads"
            return DamagedImage(f"No frame can be decoded: the video is {cause}. Copy or export it again.")
        return DamagedImage(f"The video is {fault}: frames are missing after {time:.1f} s. Copy it again.")


def opencv_name(path: Path) -> Any:
    """Absolute, so that it cannot be taken for a URL, and as bytes, since OpenCV crashes on text that is not UTF-8."""
    return os.fsencode(path.resolve())
