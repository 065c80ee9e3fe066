"""The one reader of videos: a file, a pipe or an address in, frames and sound out."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import av
from av.audio.codeccontext import AudioCodecContext

from mien.errors import DamagedImage, Unreadable
from mien.imaging.video.clock import FrameClock
from mien.imaging.video.codec import decode_packet, limit_codec
from mien.imaging.video.container import SOUND_DECODERS, Replay, is_live, open_file, open_url, video_stream
from mien.imaging.video.damage import Packets
from mien.imaging.video.frame import VideoFrame
from mien.imaging.video.loudness import Loudness
from mien.imaging.video.thinning import Thinning

__all__ = ["Sound", "Video", "VideoFrame", "open_path", "usual_fps"]

_USUAL_FPS, _HIGHEST_FPS = 25.0, 250
_MOST_EARLY_SOUNDS = 1000


class Sound(NamedTuple):
    """A packet of sound, still encoded, with its time on the frames' clock."""

    time: float
    packet: av.Packet
    decoder: AudioCodecContext


class Video:
    """Reads a path, a binary file from its start, or an address, once. Only a `str` is taken for an address.

    The first frame is at zero, and times only go forward. A file that is handed in is left open.
    """

    def __init__(self, source: Path | BinaryIO | Replay | str) -> None:
        with ExitStack() as opened, av.logging.Capture() as log:
            if isinstance(source, Path):
                source = opened.enter_context(open_path(source))
            container = opened.enter_context(open_url(source) if isinstance(source, str) else open_file(source))
            self._stream = stream = video_stream(container)
            self._opened = opened.pop_all()
        self._codec, self._packets = limit_codec(stream.codec_context), Packets(container, stream, log)
        self._bad_frames = 0

        # With no average to go by, as on a live stream, FFmpeg's guess is twice the codec's own rate.
        rate = stream.guessed_rate if stream.average_rate else self._codec.framerate or stream.guessed_rate
        self.fps = usual_fps(float(rate or 0))
        self._clock = FrameClock(self.fps)
        self.frame_count = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None
        self.bit_rate = stream.bit_rate or container.bit_rate or None
        self.live = isinstance(source, str) and is_live(source, container)
        readable = (track for track in container.streams.audio if track.codec_context and track.name in SOUND_DECODERS)
        self.sound = next((track for track in readable if track.sample_rate), None)
        self._loudness = Loudness(self.sound) if self.sound else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Reading to the end does this too."""
        self._opened.close()

    @property
    def losses(self) -> int:
        """How many frames or stretches have been lost so far."""
        return self._bad_frames + self._packets.gaps

    def frames(self, thin: bool = False) -> Generator[VideoFrame, None, None]:
        """Every frame that can be decoded. After the last one, raises DamagedImage if some were lost.

        With `thin`, only the 10 to 13 a second that a summary needs.
        """
        return (item for item in self.play(thin) if isinstance(item, VideoFrame))

    def play(self, thin: bool = False) -> Generator[VideoFrame | Sound, None, None]:
        """As `frames`, with the sound between them."""
        whole_until = 0.0
        for item in self.salvage(thin):
            if isinstance(item, VideoFrame) and not self.losses:
                whole_until = item.time
            yield item
        fault = "cut short" if self._packets.cut_short else "damaged"
        if not self._clock.running:
            raise DamagedImage(f"No frame can be decoded: the video is {fault}. Copy or export it again.")
        if self.losses or self._packets.cut_short:
            raise DamagedImage(f"The video is {fault}: frames are missing after {whole_until:.1f} s. Copy it again.")

    def salvage(self, thin: bool = False) -> Generator[VideoFrame | Sound, None, None]:
        """As `play`, but what is lost is only counted, as suits a live stream."""
        thinning, skipped = Thinning(self.fps) if thin else None, None
        with self:
            for item in self._read(thinning):
                if isinstance(item, VideoFrame):
                    skipped = item if thinning and not thinning.keeps(item.time) else None
                if item is not skipped:
                    yield self._with_sound(item) if isinstance(item, VideoFrame) else item
        if skipped:  # the last frame tells how long everybody stayed
            yield self._with_sound(skipped)

    def _with_sound(self, frame: VideoFrame) -> VideoFrame:
        if self._loudness:
            frame.sound = self._loudness.until(frame.time - self._clock.shift)
        return frame

    def _read(self, thinning: Thinning | None) -> Iterator[VideoFrame | Sound]:
        sounds: deque[Sound] = deque(maxlen=_MOST_EARLY_SOUNDS)  # they wait for a frame to start the clock
        for packet in self._loudness.listen(self._packets) if self._loudness else self._packets:
            stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
            if packet.stream is self._stream:
                if thinning and stamp is not None and self._clock.running:
                    self._codec.skip_frame = "DEFAULT" if thinning.may_keep(stamp + self._clock.shift) else "NONREF"
                yield from self._decode(packet)
            elif packet.stream is self.sound and stamp is not None:
                sounds.append(Sound(stamp, packet, self.sound.codec_context))
            yield from self._timed(sounds)
        yield from self._decode(None)
        yield from self._timed(sounds)

    def _timed(self, sounds: deque[Sound]) -> Iterator[Sound]:
        while sounds and self._clock.running:
            sound = sounds.popleft()
            yield sound._replace(time=sound.time + self._clock.shift)

    def _decode(self, packet: av.Packet | None) -> Iterator[VideoFrame]:
        try:
            frames = decode_packet(self._codec, packet)
        except DamagedImage:
            # A recording of a broadcast starts between key frames, and has lost nothing by that.
            self._bad_frames += self._clock.running or (packet is not None and packet.is_keyframe)
            return
        for frame in frames:
            if frame.is_corrupt:
                self._bad_frames += 1
                continue
            ticks, tick = frame.best_effort_timestamp, self._stream.time_base
            time = self._clock.time_of(None if ticks is None or tick is None else float(ticks * tick))
            aspect = self._stream.sample_aspect_ratio or self._codec.sample_aspect_ratio or 1
            yield VideoFrame(time, frame, float(aspect))


def open_path(path: Path) -> BinaryIO:
    """Unbuffered, so that a pipe's bytes are passed on as they come."""
    try:
        return path.open("rb", buffering=0)
    except OSError as error:
        raise Unreadable(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def usual_fps(stated: float) -> float:
    """A very high rate is only the tick of a file's clock, as in a browser's recording."""
    return stated if 0.01 <= stated <= _HIGHEST_FPS else _USUAL_FPS
