"""The sound track of a saved video."""

from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import OutputContainer

from mien.imaging.video.reader import Sound

# What an MP4 can hold, and browsers play. Firefox refuses some MP3.
_PLAYABLE = "aac", "opus"
_RATE = 48_000
_BITS_A_CHANNEL = 48_000
# A codec's first packet comes a little before zero, to warm it up.
_SLACK_S = 0.1
_LONGEST_SILENCE_S = 600


class SoundTrack:
    """Copies a source's sound where it can, and otherwise encodes it as AAC."""

    def __init__(self, output: OutputContainer, source: AudioStream, copy: bool) -> None:
        self._copies = copy and source.codec.canonical_name in _PLAYABLE
        self._time, self._samples = -_SLACK_S, 0
        self._layout = "mono" if source.channels == 1 else "stereo"
        self._resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
        if self._copies:
            self._stream = output.add_stream_from_template(source)
        else:
            bit_rate = _BITS_A_CHANNEL * min(source.channels, 2)
            self._stream = output.add_stream("aac", _RATE, layout=self._layout, bit_rate=bit_rate)

    def packets(self, sound: Sound) -> list[av.Packet]:
        if sound.time < self._time:  # an MP4's times must go forward
            return []
        self._time = sound.time + 0.001
        if self._copies:
            packet = sound.packet
            packet.stream = self._stream
            packet.pts = packet.dts = round(sound.time / packet.time_base)
            return [packet]
        packets = self._silence_until(sound.time)
        with suppress(av.FFmpegError):  # a bad packet becomes silence
            for frame in sound.decoder.decode(sound.packet):
                packets += self._encode(frame)
        return packets

    def last_packets(self) -> list[av.Packet]:
        return [] if self._copies else self._stream.encode(None)

    def _silence_until(self, time: float) -> list[av.Packet]:
        """Browsers play on across a gap in the sound, and so ahead of the picture."""
        packets: list[av.Packet] = []
        self._samples = max(self._samples, round((time - _LONGEST_SILENCE_S) * _RATE))
        missing = round(time * _RATE) - self._samples
        for rest in range(missing if missing > _SLACK_S * _RATE else 0, 0, -_RATE):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, min(rest, _RATE)), np.float32), "fltp", "mono")
            silence.sample_rate = _RATE
            packets += self._encode(silence)
        return packets

    def _encode(self, frame: av.AudioFrame) -> list[av.Packet]:
        # A broadcast may change its channels or its rate, and a resampler takes only one kind.
        kind = frame.format.name, frame.layout.name, frame.sample_rate
        if kind not in self._resamplers:
            self._resamplers[kind] = av.AudioResampler("fltp", self._layout, _RATE)
        frame.pts = None
        packets: list[av.Packet] = []
        for part in self._resamplers[kind].resample(frame):
            part.pts, part.time_base = self._samples, Fraction(1, _RATE)
            self._samples += part.samples
            packets += self._stream.encode(part)
        return packets
