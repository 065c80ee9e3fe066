"""Sources that have no end: a camera, and an address that is called again when it drops."""

from collections.abc import Generator
from contextlib import suppress
from time import monotonic, sleep

import av
import cv2

from mien.errors import DamagedImage, Unreadable
from mien.imaging.decode import check_size
from mien.imaging.video import Sound, Video, VideoFrame, usual_fps
from mien.imaging.video_thinning import Thinning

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

    def play(self, thin: bool = False) -> Generator[VideoFrame | Sound, None, None]:
        if not self.live:
            yield from self._first.play(thin)
            return
        video: Video | None = self._first
        time, seen_at = 0.0, monotonic()
        while True:
            for item in video.salvage(thin) if video else ():
                if isinstance(item, VideoFrame):
                    time, seen_at = item.time, monotonic()
                yield item
            if not self._patience:
                return
            # A sender that fell silent has used up some of the patience, but is still called once.
            if not video and monotonic() - seen_at > self._patience:
                raise Unreadable(f"The stream stopped at {time:.1f} s, and was not back within {self._patience:g} s.")
            sleep(_RETRY_S)
            video = self._call_again(time + monotonic() - seen_at)

    def _call_again(self, start: float) -> Video | None:
        with suppress(Unreadable, DamagedImage):
            return Video(self._url, start)
        return None
