"""How loud the sound is at each frame."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import cast

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.audio.stream import AudioStream

HOP_S = 0.02

_RATE = 8000
_HOP = round(HOP_S * _RATE)
# From 300 to 3,000 Hz, where a voice is strong and hum and hiss are weak.
_BAND = slice(round(300 * HOP_S), round(3000 * HOP_S) + 1)
_WINDOW = np.hanning(_HOP) * np.sqrt(2 / (_HOP * np.square(np.hanning(_HOP)).sum()))
_MOST_HOPS = round(120 / HOP_S)

# Sound that trails a frame by less than this is there in time. By more than the second, it is missing.
_IN_TIME_S, _MISSING_S = 0.1, 0.4
# How long frames wait for their sound. A fragment of an MP4 has all its frames first, and arrives as a whole.
_WAIT_S, _FRAGMENT_S = 2.0, 12.0
_MOST_WAITING, _MOST_WAITING_BYTES = 2000, 16 << 20
# A longer step back is a clock that has started again.
_RESTART_S = 1.0


class Loudness:
    """Listens to a sound track, with a decoder of its own. Times are the container's stamps."""

    def __init__(self, track: AudioStream) -> None:
        self._track, source = track, track.codec_context
        self._patience = _FRAGMENT_S if "mp4" in track.container.format.name else _WAIT_S
        self._decoder = decoder = cast(AudioCodecContext, av.CodecContext.create(source.name, "r"))
        decoder.extradata, decoder.sample_rate = source.extradata, source.sample_rate
        with suppress(ValueError):  # most codecs tell it themselves
            decoder.layout = source.layout
        self._kind: tuple[str, str, int] | None = None
        self._samples = np.empty(0, np.float32)
        self._levels: deque[tuple[float, float]] = deque(maxlen=_MOST_HOPS)
        self._arrived = self._heard = -np.inf

    def listen(self, packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """The same packets in the same order, each frame's held back until its sound has been heard."""
        waiting: deque[tuple[float, av.Packet]] = deque()
        size, shown, shown_at_sound = 0, -np.inf, None
        try:
            for packet in packets:
                needs = -np.inf
                if packet.pts is not None and packet.stream is self._track:
                    self._hear(packet, float(packet.pts * packet.time_base))
                    shown_at_sound = None
                elif packet.pts is not None and packet.stream.type == "video":
                    needs = shown = float(packet.pts * packet.time_base)
                    shown_at_sound = shown if shown_at_sound is None else shown_at_sound
                waiting.append((needs, packet))
                size += packet.size
                stopped = shown_at_sound is not None and abs(shown - shown_at_sound) > self._patience
                while waiting:
                    needs, first = waiting[0]
                    full = size > _MOST_WAITING_BYTES or len(waiting) > _MOST_WAITING
                    if (
                        needs > self._arrived + _IN_TIME_S
                        and abs(shown - needs) <= self._patience
                        and not (stopped or full)
                    ):
                        break
                    size -= waiting.popleft()[1].size
                    yield first
        except Exception:  # the frames before a fault are still good
            yield from (packet for _, packet in waiting)
            raise
        yield from (packet for _, packet in waiting)

    def until(self, stamp: float) -> list[float] | None:
        """The levels that have not been asked for yet, in decibels of full scale. None where sound is missing."""
        levels = []
        while self._levels and self._levels[0][0] <= stamp:
            self._heard, level = self._levels.popleft()
            levels.append(level)
        return levels if abs(stamp - self._heard) < _MISSING_S else None

    def _hear(self, packet: av.Packet, stamp: float) -> None:
        if stamp < self._arrived - _RESTART_S:
            self._levels.clear()
        self._arrived = stamp
        start, parts = stamp - len(self._samples) / _RATE, [self._samples]
        with suppress(av.FFmpegError, ValueError):  # a bad packet is missing sound
            for frame in self._decoder.decode(packet):
                # A broadcast may change its channels or its rate, and a resampler takes only one kind.
                if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
                    self._resampler, self._kind = av.AudioResampler("flt", "mono", _RATE), kind
                frame.pts = None
                parts += [part.to_ndarray()[0] for part in self._resampler.resample(frame)]
        samples = np.nan_to_num(np.concatenate(parts)).clip(-1, 1)
        count = len(samples) // _HOP
        hops, self._samples = samples[: count * _HOP].reshape(count, _HOP), samples[count * _HOP :]
        powers = np.square(np.abs(np.fft.rfft(hops * _WINDOW)[:, _BAND])).sum(1)
        levels = (10 * np.log10(powers + 1e-10)).tolist()
        self._levels.extend((start + (index + 0.5) * HOP_S, level) for index, level in enumerate(levels))
        self._arrived = start + count * HOP_S
