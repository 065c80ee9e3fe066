"""Sources that have no end: a camera, and an address that is called again when it drops."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from time import monotonic, sleep

import av
import cv2

from mien.errors import DamagedImage, NotAnImage, Unreadable
from mien.imaging.decode import check_size
from mien.imaging.video.reader import Sound, Video, VideoFrame, usual_fps
from mien.imaging.video.thinning import Thinning

_RETRY_S = 0.5


class Camera:
    """A camera by its number. OpenCV reads it, since FFmpeg names cameras differently on each system."""

    frame_count = bit_rate = sound = None
    live = True

    def __init__(self, number: int) -> None:
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise Unreadable(f"Camera {number} cannot be opened. Is it connected, and not in use?")
        get = self._capture.get
        check_size(int(get(cv2.CAP_PROP_FRAME_WIDTH)), int(get(cv2.CAP_PROP_FRAME_HEIGHT)))
        self.fps = usual_fps(get(cv2.CAP_PROP_FPS))

    def play(self, thin: bool = False) -> Generator[VideoFrame | Sound, None, None]:
        thinning, began, time = Thinning(self.fps), monotonic(), None
        try:
            while (read := self._capture.read())[0]:
                time = monotonic() - began
                if not thin or thinning.keeps(time):
                    yield VideoFrame(time, av.VideoFrame.from_ndarray(read[1], "bgr24"))  # type: ignore[arg-type]
        finally:
            self._capture.release()
        if time is None:
            raise Unreadable("The camera gives no picture. Is another program using it?")


class Broadcast:
    """The video at an address. A live one that drops is called again for `patience` seconds, while its clock runs."""

    def __init__(self, url: str, patience: float) -> None:
        self._url, self._patience = url, patience
        self._first = first = Video(url)
        self.fps, self.frame_count, self.bit_rate, self.sound = (
            first.fps,
            first.frame_count,
            first.bit_rate,
            first.sound,
        )
        self.live = first.live
        self._time = self._seen_at = 0.0

    def play(self, thin: bool = False) -> Generator[VideoFrame | Sound, None, None]:
        return self._follow(thin) if self.live else self._first.play(thin)

    def _follow(self, thin: bool) -> Generator[VideoFrame | Sound, None, None]:
        yield from self._on_one_clock(self._first.salvage(thin))
        deadline = monotonic() + self._patience
        while monotonic() < deadline:
            sleep(_RETRY_S)
            for item in self._on_one_clock(self._call_again(thin)):
                yield item
                deadline = math.inf
            deadline = min(deadline, monotonic() + self._patience)
        if self._patience:
            raise Unreadable(f"The stream stopped at {self._time:.1f} s, and was not back within {self._patience:g} s.")

    def _on_one_clock(self, items: Iterable[VideoFrame | Sound]) -> Iterator[VideoFrame | Sound]:
        """Each call's own times begin at zero."""
        start = None
        for item in items:
            if start is None:
                start = self._time + monotonic() - self._seen_at if self._seen_at else 0
            if isinstance(item, Sound):
                yield item._replace(time=start + item.time)
            else:
                item.time = self._time = round(start + item.time, 6)
                self._seen_at = monotonic()
                yield item

    def _call_again(self, thin: bool) -> Iterable[VideoFrame | Sound]:
        with suppress(Unreadable, DamagedImage, NotAnImage):
            return Video(self._url).salvage(thin)
        return ()
