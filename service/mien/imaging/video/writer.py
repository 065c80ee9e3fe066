"""Writes videos that browsers play."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.audio.stream import AudioStream
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from mien.errors import DamagedImage
from mien.geometry import Array
from mien.imaging.video.reader import Sound
from mien.imaging.video.sound import SoundTrack

_TICK = Fraction(1, 1000)
_BT709 = 1
# Below this, labels cannot be read.
_LEAST_BITS_A_PIXEL = 0.01


class VideoWriter:
    """Writes H.264 in an MP4, at the size of the first frame. If it fails, it leaves no file.

    `bit_rate` is one to stay under. `sound` is the stream whose packets `write_sound` gets. They are encoded anew
    without `copy_sound`, as they must be if their format may change.
    """

    def __init__(
        self,
        path: Path,
        fps: float,
        bit_rate: int | None = None,
        sound: AudioStream | None = None,
        copy_sound: bool = True,
    ) -> None:
        self._path, self._fps, self._bit_rate = path, fps, bit_rate
        # With its protocol, so that no name can be taken for an address.
        self._output = av.open(f"file:{path}", "w", "mp4", container_options={"movflags": "+faststart"})
        self._stream = self._output.add_stream("libx264", Fraction(fps).limit_denominator(1001), time_base=_TICK)
        self._sound = SoundTrack(self._output, sound, copy_sound) if sound else None
        self._reformatter = VideoReformatter()
        self._tick = -1
        self._failure: Exception | None = None

    def write(self, time: float, rgb: Array) -> None:
        with self._whole_or_nothing():
            if self._tick < 0:
                self._set_up(rgb.shape[1], rgb.shape[0])
            frame = av.VideoFrame.from_ndarray(_letterbox(rgb, self._stream.width, self._stream.height), "rgb24")
            frame = self._reformatter.reformat(
                frame, format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG, threads=1
            )
            self._tick = max(round(time / _TICK), self._tick + 1)
            frame.pts, frame.time_base = self._tick, _TICK
            self._encode(frame)

    def write_sound(self, sound: Sound) -> None:
        """After the first frame, which tells the size."""
        with self._whole_or_nothing():
            self._output.mux(self._sound.packets(sound) if self._sound else [])

    def close(self) -> None:
        if self._failure:
            raise self._failure
        with self._whole_or_nothing():
            if self._tick >= 0:
                self._encode(None)
                self._output.mux(self._sound.last_packets() if self._sound else [])
            self._output.close()

    def _set_up(self, width: int, height: int) -> None:
        codec = self._stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range, codec.thread_type = ColorRange.MPEG, av.codec.context.ThreadType.FRAME
        codec.options = {"preset": "veryfast", "crf": "26"}
        if self._bit_rate:
            most = min(round(max(self._bit_rate, _LEAST_BITS_A_PIXEL * width * height * self._fps, 1000)), 10**9)
            codec.options |= {"maxrate": str(most), "bufsize": str(most)}

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = max(round(1 / (self._fps * _TICK)), 1)  # or the last frame would never be shown
            self._output.mux(packet)

    @contextmanager
    def _whole_or_nothing(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            with suppress(av.FFmpegError):
                self._output.close()
            self._path.unlink(missing_ok=True)
            message = f"Cannot write {str(self._path)!r}: {error.strerror}."
            odd_source = DamagedImage(f"{message} The source's size or sound does not fit in an MP4.")
            self._failure = OSError(message) if isinstance(error, OSError) else odd_source
            raise self._failure from error


def _letterbox(rgb: Array, width: int, height: int) -> Array:
    """The picture in the middle of a black one, as large as fits. An odd side is only padded."""
    if not (0 <= width - rgb.shape[1] <= 1 and 0 <= height - rgb.shape[0] <= 1):
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        size = max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1)
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    across, down = width - rgb.shape[1], height - rgb.shape[0]
    margins = (down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)
    return np.pad(rgb, margins) if across or down else rgb
